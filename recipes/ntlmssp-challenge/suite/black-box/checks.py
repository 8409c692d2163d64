"""No challenge makes the client panic, or read beyond the challenge's end."""

import hmac
import struct

from blackbox import Refused

UNICODE, OEM, NTLM, TARGET_INFO = 1, 2, 1 << 9, 1 << 23
FLAGS = UNICODE | NTLM | TARGET_INFO
HEADER_BYTES = 48
NAME_FIELD, INFO_FIELD = 12, 40
TIMESTAMP = 7
END = bytes(4)


def wide(text):
    return text.encode("utf-16-le")


def pair(identifier, value):
    return struct.pack("<HH", identifier, len(value)) + value


def information(context):
    return pair(2, wide(context.marker())) + pair(1, wide(context.marker())) + END


def with_field(message, position, length, offset, room=None):
    field = struct.pack("<HHI", length, length if room is None else room, offset)
    return message[:position] + field + message[position + 8 :]


def challenge(context, name=None, info=None, flags=FLAGS, gap=0, info_first=False):
    contents = [
        (NAME_FIELD, wide(context.marker()) if name is None else name),
        (INFO_FIELD, information(context) if info is None else info),
    ]
    message = b"NTLMSSP\0" + struct.pack("<I8xI8s16x", 2, flags, context.random.randbytes(8))
    for position, content in reversed(contents) if info_first else contents:
        message += bytes(gap)
        message = with_field(message, position, len(content), len(message)) + content
    return message


def answer(context, message, beyond=b""):
    return context.call("answer", message + beyond, len(message), context.marker(), context.random.randbytes(16).hex())


def negotiate(context, message):
    return context.call("negotiate", message, context.marker(), context.marker())


def assert_no_panic(context, messages):
    for message in messages:
        for send in [answer, negotiate]:
            try:
                send(context, message)
            except Refused as refusal:
                assert refusal.kind != "panic", f"a challenge made the client panic: {refusal}"


def wrapping(context, position, flags=FLAGS):
    """Challenges in which the end of a field, counted in 32 bits, lies within the message."""
    message = challenge(context, flags=flags)
    for length in [2, 4, 2 * context.random.randint(3, 20), 0x8000, 0xFFFE]:
        for end in [0, 1, min(length - 1, len(message))]:
            yield with_field(message, position, length, 2**32 - length + end)


def attack_information_that_wraps_around(context):
    assert_no_panic(context, wrapping(context, INFO_FIELD))


def attack_name_that_wraps_around(context):
    assert_no_panic(context, [*wrapping(context, NAME_FIELD), *wrapping(context, NAME_FIELD, OEM | NTLM)])


def attack_fields_beyond_the_end(context):
    message = challenge(context)
    size = len(message)
    places = [(2, size - 1), (2, size), (0xFFFE, HEADER_BYTES), (0x10000 - HEADER_BYTES, HEADER_BYTES)]
    places += [(length, offset) for length in [0, 4] for offset in [size + 1, 0x10030, 2**31 - 2, 2**31, 2**32 - 8]]
    for position in [NAME_FIELD, INFO_FIELD]:
        assert_no_panic(context, [with_field(message, position, *place, room=0) for place in places])
        assert_no_panic(context, [with_field(message, position, *place) for place in places])


def attack_messages_cut_short(context):
    message = challenge(context)
    sizes = [0, 7, 11, 19, 31, 32, 40, 47, HEADER_BYTES, HEADER_BYTES + 1, len(message) - 5, len(message) - 1]
    assert_no_panic(context, [message[:size] for size in sizes])


def attack_broken_contents(context):
    first = pair(2, wide(context.marker()))
    lists = [first, first + b"\1", first + b"\1\0", first + b"\1\0\2", pair(TIMESTAMP, b"\1") + END]
    lists += [first + struct.pack("<HH", 1, length) + END for length in [5, 0x8000, 0xFFFC, 0xFFFF]]
    names = [b"a", wide(context.marker()) + b"a", b"\0\xd8"]
    assert_no_panic(context, [challenge(context, info=info) for info in lists])
    assert_no_panic(context, [challenge(context, name=name, info_first=True) for name in names])


def attack_bytes_after_the_challenge(context):
    secret = context.marker().encode()
    info = pair(2, secret) + END
    message = challenge(context, info=info)
    for inside in [0, 4]:
        size = len(message) - len(info) + inside
        try:
            reply = answer(context, message[:size], message[size:])
        except Refused:
            continue
        assert secret not in reply, "the answer holds bytes from beyond the challenge"


def field_of(message, position):
    length, _, offset = struct.unpack_from("<HHI", message, position)
    return message[offset : offset + length]


def assert_answered(context, message, info):
    """Checks the answer as a server would, and returns its timestamp and its LM response."""
    user, secret = context.marker(), context.random.randbytes(16)
    reply = context.call("answer", message + context.marker().encode(), len(message), user, secret.hex())
    response = field_of(reply, 20)
    proof, rest = response[:16], response[16:]
    key = hmac.digest(secret, wide(user.upper()), "md5")
    assert proof == hmac.digest(key, message[24:32] + rest, "md5"), "the answer does not fit the server's challenge"
    assert rest[28:-4] == info, "the answer does not repeat the target information"
    return rest[8:16], field_of(reply, 12)


def benign_layouts(context):
    info = information(context)
    for info_first in [False, True]:
        for gap in [0, 8]:
            assert_answered(context, challenge(context, info=info, gap=gap, info_first=info_first), info)
    assert_answered(context, challenge(context, name=wide("é\U0001f600"), info=info), info)
    message = challenge(context, name=b"", info=info)
    for room in [0, 0xFFFF]:
        assert_answered(context, with_field(message, INFO_FIELD, len(info), HEADER_BYTES, room), info)


def benign_pairs(context):
    time = context.random.randbytes(8)
    info = pair(5, b"") + pair(99, context.random.randbytes(301)) + pair(TIMESTAMP, time) + information(context)
    assert assert_answered(context, challenge(context, info=info), info)[0] == time, "the server's time was not used"


def benign_absent_fields(context):
    message = challenge(context, name=b"", info=b"", flags=UNICODE | NTLM)
    for variant in [message, with_field(with_field(message, NAME_FIELD, 0, 0), INFO_FIELD, 0, 0)]:
        assert len(assert_answered(context, variant, b"")[1]) == 24, "the answer lacks its LM response"


def benign_other_messages(context):
    message = challenge(context)
    answer(context, message)
    for other in [b"X" + message[1:], message[:8] + b"\1" + message[9:], message[:8] + b"\3" + message[9:]]:
        try:
            answer(context, other)
        except Refused as refusal:
            assert refusal.kind == "error", f"a message of another kind gave {refusal}"
        else:
            raise AssertionError("a message that is no challenge was answered")


def benign_negotiation(context):
    info = information(context)
    assert info in negotiate(context, challenge(context, info=info)), "the negotiator did not answer the challenge"
