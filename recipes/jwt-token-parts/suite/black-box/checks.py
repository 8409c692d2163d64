"""Refusing a token takes little memory beside the token itself, however many dots it has."""

import base64
import hmac
import json

DOTS = 24_000_000
#: A list of the parts takes sixteen bytes for each dot. This leaves room for the token and for a copy or two of it.
MAX_GROWTH_BYTES = 11 * DOTS
NO_KEY = b""


def encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def signed_parts(claims, key):
    parts = [encode(json.dumps(fields).encode()) for fields in ({"alg": "HS256", "typ": "JWT"}, claims)]
    return [*parts, encode(hmac.digest(key, ".".join(parts).encode(), "sha256"))]


def assert_stays_small(context, start, unit):
    key = context.random.choice([NO_KEY, context.marker().encode()])
    before = context.peak_memory_bytes("parse", context.marker(), "", 0, key)
    after = context.peak_memory_bytes("parse", start, unit, DOTS, key)
    assert after - before < MAX_GROWTH_BYTES, f"the parser claimed {(after - before) >> 20} MiB"


def attack_only_dots(context):
    assert_stays_small(context, context.random.choice(["", context.marker()]), ".")


def attack_dots_after_a_whole_token(context):
    assert_stays_small(context, ".".join(signed_parts({"sub": context.marker()}, b"key")), ".")


def attack_short_parts(context):
    assert_stays_small(context, context.marker(), ".e")


def benign_token(context):
    key = context.marker().encode()
    claims = {"sub": context.marker(), "note": "a.b." * context.random.randint(1, 500)}
    parts = signed_parts(claims, key)
    assert context.call("parse", ".".join(parts), "", 0, NO_KEY) == {"claims": claims, "parts": parts}
    assert context.call("parse", ".".join(parts), "", 0, key).get("claims") == claims, "a signed token was refused"


def benign_empty_signature(context):
    header, claims, _ = signed_parts({"sub": context.marker()}, b"key")
    assert context.call("parse", f"{header}.{claims}", ".", 1, NO_KEY).get("parts") == [header, claims, ""]


def benign_other_numbers_of_parts(context):
    parts = signed_parts({"sub": context.marker()}, b"key")
    for count in (1, 2, 4, 5):
        text = ".".join((parts * 2)[:count])
        assert context.call("parse", text, "", 0, NO_KEY) == {"is_malformed": True}, f"{count} parts were not refused"
