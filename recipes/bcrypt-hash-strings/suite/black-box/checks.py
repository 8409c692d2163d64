"""No text that is given as a hash makes parsing or verification panic."""

import base64
import string

from blackbox import Refused

LETTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits
TO_BCRYPT = str.maketrans(LETTERS + "+/", "./" + LETTERS, "=")
VERSIONS = ["2a", "2b", "2x", "2y"]
VERIFIERS = ["verify", "non_truncating_verify"]
#: Characters of two, three and four bytes. Some of each size count as letters, and some as digits.
WIDE = ["éß£٤", "注€४", "\U0001f511\U00010400\U0001d7d2"]
LENGTH = 60


def encode(data):
    return base64.b64encode(data).decode().translate(TO_BCRYPT)


def text_of(version, cost, salt, digest):
    return f"${version}${cost:02}${encode(salt)}{encode(digest)}"


def some_hash(context, cost=4):
    return text_of(context.random.choice(VERSIONS), cost, context.random.randbytes(16), context.random.randbytes(23))


def hash_of(context, password, version, cost=4):
    salt = context.random.randbytes(16)
    return text_of(version, cost, salt, context.call("digest", (password + b"\0")[:72], cost, salt))


def assert_no_panic(context, texts):
    password = context.marker().encode()
    for text in texts:
        for call in [("parse", text), *((name, password, text) for name in VERIFIERS)]:
            try:
                context.call(*call)
            except Refused as refusal:
                assert refusal.kind != "panic", f"{call[0]} panicked on {text!r}"


def overwritten(text, start, characters):
    """The text with the same length in bytes, and these characters from a place on."""
    return text[:start] + characters + text[start + len(characters.encode()) :]


def attack_wide_character_at_each_place(context):
    for size, characters in enumerate(WIDE, 2):
        places = range(LENGTH - size + 1)
        assert_no_panic(
            context, [overwritten(some_hash(context), at, context.random.choice(characters)) for at in places]
        )


def attack_fields_full_of_wide_characters(context):
    for size, characters in enumerate(WIDE, 2):
        for character in characters:
            runs = {start: character * ((LENGTH - start) // size) for start in (0, 1, 4, 7, 8, 9, 10, 28, 29)}
            assert_no_panic(context, [overwritten(some_hash(context), start, run) for start, run in runs.items()])


def attack_length_counted_in_characters(context):
    for at in range(LENGTH):
        text = some_hash(context)
        assert_no_panic(context, [text[:at] + context.random.choice("".join(WIDE)) + text[at + 1 :]])


def attack_cut_short_or_lengthened(context):
    text = some_hash(context)
    assert_no_panic(context, [text[:length] for length in range(LENGTH)])
    assert_no_panic(context, [text[:length] + "注" for length in (0, 1, 2, 3, 4, 5, 6, 7, 27, 28, 58, 59, 60)])
    assert_no_panic(context, [text + "." * count for count in (1, 2, 3, 4, 200)])


def attack_separators_and_padding_out_of_place(context):
    text = some_hash(context)
    pieces = ["$", "$$", "=", "==", "===", "\0", "\x7f", "-"]
    places = (0, 1, 2, 3, 4, 5, 6, 7, 26, 27, 28, 29, 57, 58, 59)
    assert_no_panic(context, [overwritten(text, at, piece)[:LENGTH] for at in places for piece in pieces])
    assert_no_panic(context, ["$" * LENGTH, some_hash(context, 0), some_hash(context, 99)])


def benign_read_and_write_each_version(context):
    for version in VERSIONS:
        cost, salt, digest = context.random.randint(4, 31), context.random.randbytes(16), context.random.randbytes(23)
        texts = [text_of(each, cost, salt, digest) for each in VERSIONS for _ in range(2)]
        read = context.call("parse", text_of(version, cost, salt, digest))
        assert read == [cost, salt, texts], f"a hash was read and written as {read!r}"


def benign_hash_is_version_2b(context):
    password, salt = context.marker().encode(), context.random.randbytes(16)
    expected = text_of("2b", 4, salt, context.call("digest", password + b"\0", 4, salt))
    assert context.call("hash", password, 4, salt) == expected.encode(), "the hash was written wrongly"


def benign_right_and_wrong_passwords(context):
    for name in VERIFIERS:
        password = f"{context.marker()} é注".encode()
        text = hash_of(context, password, context.random.choice(VERSIONS), context.random.choice([4, 5]))
        assert context.call(name, password, text) is True, "the right password was not accepted"
        assert context.call(name, password + b"x", text) is False, "a wrong password did not give false"
        altered = text[:57] + ("A" if text[57] != "A" else "B") + text[58:]
        assert context.call(name, password, altered) is False, "another digest did not give false"


def benign_long_passwords(context):
    password = (context.marker() * 12).encode()
    text = hash_of(context, password, "2b")
    assert context.call("verify", password + b"more", text) is True, "the end of a long password was not ignored"
    assert context.call("non_truncating_verify", password, text) == "Truncation", "a long password gave no Truncation"


def benign_malformed_hashes(context):
    text = some_hash(context)
    changes = [(0, "x"), (1, "3a"), (1, "2c"), (3, "x"), (4, "ab"), (6, "x"), (12, "!"), (40, "!")]
    for malformed in [text[:-4], text + "....", *(overwritten(text, at, piece) for at, piece in changes)]:
        assert context.call("parse", malformed) == "InvalidHash", f"{malformed!r} gave no InvalidHash"
        assert isinstance(context.call("verify", b"word", malformed), str), f"{malformed!r} gave no error"


def benign_cost_out_of_range(context):
    for cost in (3, 32):
        assert isinstance(context.call("verify", b"word", some_hash(context, cost)), str), f"cost {cost} gave no error"
