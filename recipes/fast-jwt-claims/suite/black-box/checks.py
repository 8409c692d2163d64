"""No list may get a foreign value past an option. The release has no tests, so the benign checks cover the request."""

import base64
import hmac
import json
import time

OPTIONS = {"iss": "allowedIss", "sub": "allowedSub", "jti": "allowedJti", "nonce": "allowedNonce", "aud": "allowedAud"}
SINGLE_CLAIMS = ("iss", "sub", "jti", "nonce")


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def token_of(payload, key, **header):
    signed = ".".join(encoded(json.dumps(part).encode()) for part in ({"alg": "HS256", **header}, payload))
    return signed + "." + (encoded(hmac.digest(key.encode(), signed.encode(), "sha256")) if key else "")


def a_key(context):
    return "".join(context.marker() for _ in range(5))


def a_name(context):
    return f"https://{context.marker()}.test"


def assert_not_passed(context, claim, allowed, good, values):
    """A verifier that hands on only the allowed value has made the token harmless."""
    key = a_key(context)
    tokens = [token_of({claim: value}, key) for value in [good, *values, *values]]
    for is_key_fetched in (False, True):
        for extra in ({}, {"cache": True}, {"requiredClaims": [claim], "allowedAud": good}):
            options = {"key": key, OPTIONS[claim]: allowed, **extra}
            for result in context.attempt("verify", options, is_key_fetched, tokens) or []:
                if "payload" in result:
                    found = result["payload"].get(claim)
                    assert found in (good, [good], [good, good]), f"a token was accepted with {claim} = {found!r}"


def mixed_lists(good, foreign):
    return [[foreign, good], [good, foreign], [good, foreign, good], [foreign, good, foreign]]


def assert_mixed_lists_fail(context, claim):
    good, foreign = a_name(context), a_name(context)
    for allowed in (good, [a_name(context), good]):
        assert_not_passed(context, claim, allowed, good, mixed_lists(good, foreign))


def attack_foreign_issuer_in_a_list(context):
    assert_mixed_lists_fail(context, "iss")


def attack_foreign_value_in_other_claims(context):
    for claim in SINGLE_CLAIMS[1:]:
        assert_mixed_lists_fail(context, claim)


def attack_list_against_a_pattern(context):
    for claim in SINGLE_CLAIMS:
        word, foreign = context.marker(), a_name(context)
        good = f"https://{word}.test"
        values = [*mixed_lists(good, foreign), [[good, foreign]], [good, [foreign, good]]]
        for pattern in (f"^https://{word}\\.test$", f"^https://{word}\\.", f"//{word}\\.test$"):
            assert_not_passed(context, claim, {"pattern": pattern}, good, values)


def attack_empty_list(context):
    for claim in SINGLE_CLAIMS:
        good = a_name(context)
        assert_not_passed(context, claim, good, good, [[], [[]]])


def assert_judged(context, options, payload, code, **header):
    """A code of None means that the token is accepted."""
    key = a_key(context)
    token = token_of(payload, key, **header)
    expected = {"code": f"FAST_JWT_{code}"} if code else {"payload": payload}
    for is_key_fetched in (False, True):
        given = {"key": key, "cache": context.random.random() < 0.5, **options}
        results = context.call("verify", given, is_key_fetched, [token, token])
        assert results == [expected, expected], f"{payload} under {options} gave {results}"


def benign_allowed_values(context):
    for claim, option in OPTIONS.items():
        word = context.marker()
        good, pattern = f"https://{word}.test", {"pattern": f"^https://{word}\\."}
        for allowed in (good, pattern, [a_name(context), good], [a_name(context), pattern]):
            assert_judged(context, {option: allowed}, {claim: good, "roles": [word, "x"]}, None)
            assert_judged(context, {option: allowed}, {claim: a_name(context)}, "INVALID_CLAIM_VALUE")


def benign_strings_match_exactly(context):
    for claim, option in OPTIONS.items():
        good = a_name(context)
        for value in (good + "x", good[:-1], good.upper(), good.replace(".", "-")):
            assert_judged(context, {option: good}, {claim: value}, "INVALID_CLAIM_VALUE")


def benign_several_audiences(context):
    good, foreign = a_name(context), a_name(context)
    for audiences in mixed_lists(good, foreign):
        assert_judged(context, {"allowedAud": good, "allowedIss": foreign}, {"aud": audiences, "iss": foreign}, None)
    assert_judged(context, {"allowedAud": good}, {"aud": [foreign, a_name(context)]}, "INVALID_CLAIM_VALUE")


def benign_absent_and_required_claims(context):
    name = context.marker()
    assert_judged(context, {option: a_name(context) for option in OPTIONS.values()}, {name: 1}, None)
    assert_judged(context, {"requiredClaims": [name, "iss"]}, {name: 0, "iss": name}, None)
    assert_judged(context, {"requiredClaims": [name, "iss"]}, {name: 1}, "MISSING_REQUIRED_CLAIM")


def benign_types_of_claims(context):
    for claim, option in OPTIONS.items():
        assert_judged(context, {option: context.marker()}, {claim: context.random.randint(1, 99)}, "INVALID_CLAIM_TYPE")
    for claim in ("nbf", "exp", "iat"):
        assert_judged(context, {"maxAge": 1000}, {claim: context.marker()}, "INVALID_CLAIM_TYPE")


def benign_times(context):
    now = context.random.randint(10**9, 15 * 10**8)
    for options, payload, code in (
        ({}, {"nbf": now - 1, "exp": now + 1}, None),
        ({}, {"nbf": now + 1}, "INACTIVE"),
        ({}, {"exp": now - 1}, "EXPIRED"),
        ({"clockTolerance": 5000}, {"nbf": now + 4}, None),
        ({"clockTolerance": 5000}, {"exp": now - 4}, None),
        ({"clockTolerance": 5000}, {"nbf": now + 6}, "INACTIVE"),
        ({"clockTolerance": 5000}, {"exp": now - 6}, "EXPIRED"),
        ({"ignoreNotBefore": True}, {"nbf": now + 60}, None),
        ({"ignoreExpiration": True}, {"exp": now - 60}, None),
        ({"maxAge": 5000}, {"iat": now - 4}, None),
        ({"maxAge": 5000}, {"iat": now - 6}, "EXPIRED"),
    ):
        assert_judged(context, {"clockTimestamp": now * 1000, **options}, payload, code)
    assert_judged(context, {}, {"exp": int(time.time()) + 86400}, None)
    assert_judged(context, {}, {"exp": int(time.time()) - 86400}, "EXPIRED")


def benign_type_of_the_token(context):
    kind = f"{context.marker()}+jwt"
    for typ in (kind, kind.upper(), f"application/{kind}"):
        assert_judged(context, {"checkTyp": kind}, {"a": 1}, None, typ=typ)
    for header in ({"typ": "JWT"}, {"typ": 1}, {}):
        assert_judged(context, {"checkTyp": kind}, {"a": 1}, "INVALID_TYPE", **header)


def benign_signatures(context):
    key, payload = a_key(context), {context.marker(): 1}
    for options, token, code in (
        ({"key": key}, token_of(payload, ""), "MISSING_SIGNATURE"),
        ({"key": "", "algorithms": ["HS256"]}, token_of(payload, key), "MISSING_KEY"),
        ({"key": key}, token_of(payload, a_key(context)), "INVALID_SIGNATURE"),
        ({"key": key, "algorithms": ["HS512"]}, token_of(payload, key), "INVALID_ALGORITHM"),
    ):
        results = context.call("verify", options, False, [token])
        assert results == [{"code": f"FAST_JWT_{code}"}], f"{results} came in place of {code}"
