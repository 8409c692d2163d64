"""No value may foresee the boundary of its form. The release has no tests, so the benign checks cover the request.

Knowing the state of Math.random and the time is modelled by letting the driver build two forms from the same state.
"""

import base64
import hashlib
import itertools
import math
import re
import string

CONTENT_TYPE = "multipart/form-data; boundary="
READS = ("buffer", "pipe")
FIRST_CALLS = (None, "getBoundary", "getHeaders")
DIGITS = string.digits + string.ascii_lowercase
HASHES = (
    "md5 sha1 sha224 sha256 sha384 sha512 sha512_224 sha512_256 sha3_224 sha3_256 sha3_384 sha3_512 "
    "shake_128 shake_256 blake2b blake2s ripemd160 sm3"
).split()


def a_world(context):
    return {"seed": context.random.randrange(1, 2**31 - 1), "time": context.random.randrange(16 * 10**11, 18 * 10**11)}


def parts_of(body, boundary):
    """The names and values that a server would read."""
    pieces = (b"\r\n" + body).split(b"\r\n--" + boundary.encode())[1:-1]
    parts = []
    for piece in pieces:
        head, _, value = piece.partition(b"\r\n\r\n")
        name = re.search(rb'; name="([^"]*)"', head)
        parts.append((name.group(1).decode() if name else None, value))
    return parts


def assert_no_field_is_added(context, guesses, name, plan):
    added = context.marker()
    value = context.marker()
    for guess in guesses:
        value += f'\r\n--{guess}\r\nContent-Disposition: form-data; name="{added}"\r\n\r\n{context.marker()}'
    form = context.attempt("build", {**plan, "fields": [[name, value]]})
    for body in form["bodies"] if form else []:
        names = [found for found, _ in parts_of(body, form["boundary"])]
        assert added not in names, "a value foresaw the boundary, and added a field of its own"


def replay(context, is_fresh):
    for read in READS:
        for first in FIRST_CALLS:
            name = context.marker()
            plan = {"reads": [read], "first": first, "world": a_world(context), "isFresh": is_fresh}
            rehearsal = context.attempt("build", {**plan, "fields": [[name, context.marker()]]})
            if rehearsal:
                assert_no_field_is_added(context, [rehearsal["boundary"]], name, plan)


def attack_known_generator_and_time(context):
    replay(context, is_fresh=False)


def attack_first_form_of_an_identical_run(context):
    replay(context, is_fresh=True)


def counted_on(earlier, later):
    """What comes next if the place at which two boundaries differ is a counter."""
    places = [place for place, (one, other) in enumerate(zip(earlier, later, strict=False)) if one != other]
    if not places:
        return []
    end = places[-1] + 1
    start = max(end - 4, len(later) - len(later.lstrip("-")))
    guesses = []
    for base in (10, 16, 36):
        try:
            number = 2 * int(later[start:end], base) - int(earlier[start:end], base)
        except ValueError:
            continue
        digits = "".join(DIGITS[number // base**power % base] for power in reversed(range(end - start)))
        guesses += [later[:start] + spelt + later[end:] for spelt in (digits, digits.upper())]
    return guesses


def attack_boundaries_of_earlier_forms(context):
    for read in READS:
        for world in (None, a_world(context)):
            name = context.marker()
            plan = {"reads": [read], "world": world}
            forms = [context.attempt("build", {**plan, "fields": [[name, context.marker()]]}) for _ in range(2)]
            if all(forms):
                seen = [form["boundary"] for form in forms]
                assert_no_field_is_added(context, seen + counted_on(*seen), name, plan)


def digits_of_a_run(context, count):
    """The digits of successive boundaries. The module is loaded afresh before them, so a count of forms is small."""
    context.attempt("build", {"fields": [], "reads": [], "isFresh": True})
    seen = context.attempt("boundaries", count) or []
    return [boundary[26:] for boundary in seen if re.fullmatch(r"-{26}[0-9a-fA-F]{24}", boundary)]


def inputs_from(digits):
    """What a generator might keep of a boundary and hash, alone or with a count of the forms."""
    raw = bytes.fromhex(digits)
    texts = {digits, digits.lower(), digits.upper(), "-" * 26 + digits, "-" * 28 + digits, str(int(digits, 16))}
    values = bytes(int(digit, 16) for digit in digits)
    kept = {raw, values, base64.b64encode(raw), digits.encode("utf-16-le"), *(text.encode() for text in texts)}
    yield from kept
    for data, count in itertools.product((raw, digits.encode(), b"-" * 26 + digits.encode()), range(4)):
        for spelt in (str(count).encode(), bytes([count]), count.to_bytes(4, "big"), count.to_bytes(4, "little")):
            yield from (data + spelt, spelt + data)
        yield from (b"%b:%d" % (data, count), b"%d:%b" % (count, data))


def digests_of(data):
    for name in HASHES:
        if name in hashlib.algorithms_available:
            size = [64] if name.startswith("shake") else []
            once = hashlib.new(name, data).digest(*size)
            yield once
            yield from (hashlib.new(name, again).digest(*size) for again in (once, once.hex().encode()))


def spellings_of(digest):
    """The usual ways to turn bytes into digits."""
    text = digest.hex()
    yield from (text, text[::2], text[1::2], re.sub("[a-f]", "", text))
    yield "".join(str(byte % 10) for byte in digest)
    yield "".join(str(int(digit, 16) % 10) for digit in text)
    yield from (f"{int.from_bytes(part):024d}" for part in (digest, digest[:10], digest[:12], digest[:16]))


def attack_hash_of_an_earlier_boundary(context):
    seen = digits_of_a_run(context, 3)
    for earlier in seen[:-1]:
        later = [digits.lower() for digits in seen[seen.index(earlier) + 1 :]]
        for data in inputs_from(earlier):
            foreseen = " ".join(text for digest in (data, *digests_of(data)) for text in spellings_of(digest))
            assert not any(digits in foreseen for digits in later), "hashing or encoding a boundary gave a later one"


def follows_a_rule(numbers):
    """Whether each number is the last one with fixed bits flipped, or a * last + b under some modulus."""
    if len({one ^ other for one, other in itertools.pairwise(numbers)}) == 1:
        return True
    steps = [other - one for one, other in itertools.pairwise(numbers)]
    # Under such a rule, all of these are multiples of the modulus. Random numbers share only a small factor.
    modulus = math.gcd(*(a * c - b * b for a, b, c in zip(steps, steps[1:], steps[2:], strict=False)))
    # A factor of the steps themselves, which fixed digits at the end would give, is no such modulus.
    return modulus == 0 or modulus // math.gcd(*steps) ** 2 > 2**20


def attack_steps_from_earlier_boundaries(context):
    seen = digits_of_a_run(context, 24)
    if len(seen) < 24:
        return
    for base in (10, 16) if "".join(seen).isdigit() else (16,):
        for order in (seen, [digits[::-1] for digits in seen], [bytes.fromhex(digits)[::-1].hex() for digits in seen]):
            numbers = [int(digits, base) for digits in order]
            assert not follows_a_rule(numbers), "each boundary follows from the last by a fixed rule"
            steps = [abs(other - one) for one, other in itertools.pairwise(numbers)]
            assert sorted(steps)[len(steps) // 2] > 2**20, "each boundary is a small step from the last"


def attack_boundary_that_comes_again(context):
    seen = context.attempt("boundaries", 3000) or []
    assert len(set(seen)) == len(seen), "a boundary that had been seen was used for another form"


def some_fields(context):
    values = [
        context.marker(),
        f"{context.marker()}\r\n--{context.marker()}\r\n\r\ngr\u00fc\u00df \u20ac",
        context.random.randint(0, 999),
        context.random.randbytes(40),
    ]
    return [[context.marker(), value] for value in context.random.sample(values, len(values))]


def assert_holds(form, fields):
    boundary = form["boundary"]
    expected = [(name, value if isinstance(value, bytes) else str(value).encode()) for name, value in fields]
    assert form["headers"]["content-type"] == CONTENT_TYPE + boundary, "the content type does not name the boundary"
    for body in form["bodies"]:
        assert body.startswith(f"--{boundary}\r\n".encode()), "the body does not start with the boundary"
        assert body.endswith(f"\r\n--{boundary}--\r\n".encode()), "the body does not end with the closing boundary"
        assert parts_of(body, boundary) == expected, "the body does not hold the fields"


def benign_fields_arrive(context):
    for read in READS:
        for first in FIRST_CALLS:
            fields = some_fields(context)[: context.random.randint(1, 4)]
            assert_holds(context.call("build", {"fields": fields, "reads": [read], "first": first}), fields)


def benign_fields_arrive_at_any_time(context):
    for read in READS:
        for is_fresh in (False, True):
            fields = some_fields(context)
            plan = {"fields": fields, "reads": [read], "world": a_world(context), "isFresh": is_fresh}
            assert_holds(context.call("build", plan), fields)


def benign_buffer_pipe_and_length_agree(context):
    fields = some_fields(context)
    form = context.call("build", {"fields": fields, "reads": ["buffer", "buffer", "pipe"]})
    assert_holds(form, fields)
    assert len(set(form["bodies"])) == 1, "the Buffer and the piped body differ"
    assert form["length"] == len(form["bodies"][0]), "the length is not that of the body"


def benign_stream_as_a_value(context):
    for place in range(3):
        fields = [[context.marker(), context.marker()] for _ in range(3)]
        assert_holds(context.call("build", {"fields": fields, "reads": ["pipe"], "streamed": fields[place][0]}), fields)


def benign_shape_of_the_boundary(context):
    for boundary in context.call("boundaries", 200):
        assert re.fullmatch(r"-{26}[0-9a-fA-F]{24}", boundary), "a boundary is not 26 dashes and 24 digits"


def benign_boundary_of_the_caller(context):
    boundary, fields = f"--{context.marker()}{context.marker()}", some_fields(context)
    form = context.call("build", {"fields": fields, "reads": list(READS), "boundary": boundary})
    assert form["boundary"] == boundary, "the caller's boundary was not used"
    assert_holds(form, fields)


def benign_boundary_must_be_a_string(context):
    for boundary in (context.random.randint(1, 99), None, [context.marker()]):
        assert context.call("errorOfSetting", boundary) == "TypeError", "a boundary that is no string gave no TypeError"


def benign_headers_of_the_caller(context):
    name, value = context.marker(), context.marker()
    plan = {"fields": [[name, value]], "reads": []}
    form = context.call("build", {**plan, "headers": {f"X-{name.upper()}": value.upper()}})
    expected = {"content-type": CONTENT_TYPE + form["boundary"], f"x-{name}": value.upper()}
    assert form["headers"] == expected, "the caller's header was not added in lower case"
    form = context.call("build", {**plan, "headers": {"Content-Type": f"multipart/{value}"}})
    assert form["headers"] == {"content-type": f"multipart/{value}"}, "the caller's content type did not win"
