"""No verifier without a secret may accept a token. The release has no tests, so the benign checks cover the request."""

import base64
import hmac
import json

HMACS = ("HS256", "HS384", "HS512")
VERIFIER_KEYS = ("secret", "publicKey", "key")
SIGNER_KEYS = ("secret", "privateKey", "key")
PAIRS = (("RS256", "rsa"), ("ES256", "ec"))


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def token_of(header, payload, secret):
    signed = encoded(json.dumps(header, separators=(",", ":")).encode()) + "." + encoded(payload)
    return signed + "." + encoded(hmac.digest(secret.encode(), signed.encode(), "sha" + header["alg"][2:]))


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def a_secret(context):
    return "".join(context.marker() for _ in range(10))


def assert_forgery_fails(context, plan_for):
    """`plan_for` takes a name of the key, and says how the secret fails to arrive."""
    algorithms = [*HMACS, context.random.choice(HMACS).lower()]
    names = context.random.sample(VERIFIER_KEYS, 3) + [context.random.choice(VERIFIER_KEYS)]
    for algorithm, name in zip(algorithms, names, strict=True):
        token = token_of({"alg": algorithm.upper(), "kid": context.marker()}, context.marker().encode(), "")
        plan = plan_for(name)
        options, steps = {"algorithm": algorithm, **plan.get("options", {})}, plan.get("steps", [])
        late_token = [["end", "signature", token]]
        for given, all_steps in (({"signature": token}, steps), ({}, late_token + steps), ({}, steps + late_token)):
            reply = context.attempt(
                "run", "createVerify", {**plan, "options": {**options, **given}, "steps": all_steps}
            )
            if reply:
                verdicts = [event[1] for event in reply["events"] if event[0] in ("done", "data") and event[1:]]
                is_accepted = any(verdicts) or True in reply["returned"]
                assert not is_accepted, "a token signed with the empty key was reported as valid"


def attack_key_stream_ended_with_nothing(context):
    assert_forgery_fails(context, lambda name: {"steps": [["end", name]]})
    assert_forgery_fails(context, lambda name: {"steps": [["write", name, ""], ["end", name]]})
    assert_forgery_fails(context, lambda name: {"steps": [["pipe", name]]})


def attack_lookup_that_found_nothing(context):
    assert_forgery_fails(context, lambda name: {"unset": [name], "steps": [["end", name]]})
    assert_forgery_fails(context, lambda name: {"options": {name: None}, "steps": [["end", name]]})


def attack_verifying_without_a_secret(context):
    assert_forgery_fails(context, lambda name: {"unset": [name], "steps": [["call", "verify"]]})


def attack_empty_secret(context):
    assert_forgery_fails(context, lambda name: {"options": {name: ""}, "steps": [["end", name]]})
    assert_forgery_fails(context, lambda name: {"options": {name: b""}})


def attack_empty_stream_as_the_secret(context):
    assert_forgery_fails(context, lambda name: {"streams": {name: []}})


def plans(options, inputs):
    """The inputs as strings, as Buffers, as streams, and with only one of them as a stream."""
    yield {"options": {**options, **inputs}}
    yield {"options": {**options, **{name: text.encode() for name, text in inputs.items()}}}
    yield {"options": options, "streams": {name: halves(text) for name, text in inputs.items()}}
    for name, text in inputs.items():
        others = {other: value for other, value in inputs.items() if other != name}
        yield {"options": {**options, **others}, "streams": {name: halves(text)}}


def late_plans(options, inputs):
    """The inputs piped or written after the start, in both orders."""
    for order in (list(inputs.items()), list(inputs.items())[::-1]):
        yield {"options": options, "steps": [["pipe", name, *halves(text)] for name, text in order]}
        writes = [["write", name, halves(text)[0]] for name, text in order]
        yield {"options": options, "steps": writes + [["end", name, halves(text)[1]] for name, text in order]}


def assert_verdict(context, plan, is_valid, header, payload, token):
    decoded = {"header": header, "payload": payload, "signature": token.split(".")[2]}
    events = context.call("run", "createVerify", plan)["events"]
    assert events == [["done", is_valid, decoded], ["data", is_valid], ["end"]], f"the verifier emitted {events}"


def signed(context, plan):
    events = context.call("run", "createSign", plan)["events"]
    assert [event[0] for event in events] == ["done", "data", "end"], f"the signer emitted {events}"
    assert events[0][1] == events[1][1], "done and data gave different tokens"
    return events[0][1]


def benign_verifying_with_a_secret(context):
    for algorithm, name in zip(HMACS, context.random.sample(VERIFIER_KEYS, 3), strict=True):
        header, payload, secret = {"alg": algorithm, "kid": context.marker()}, context.marker(), a_secret(context)
        token = token_of(header, payload.encode(), secret)
        for plan in plans({"algorithm": algorithm}, {"signature": token, name: secret}):
            assert_verdict(context, plan, True, header, payload, token)
        plan = {"options": {"algorithm": algorithm, name: secret}, "steps": [["end", "signature", token]]}
        assert_verdict(context, plan, True, header, payload, token)


def benign_wrong_signature_is_false(context):
    header, payload = {"alg": context.random.choice(HMACS)}, context.marker()
    for other_secret in (a_secret(context), ""):
        token = token_of(header, payload.encode(), other_secret)
        for plan in plans({"algorithm": header["alg"]}, {"signature": token, "secret": a_secret(context)}):
            assert_verdict(context, plan, False, header, payload, token)


def benign_public_key_that_comes_later(context):
    for name in VERIFIER_KEYS:
        algorithm, kind = context.random.choice(PAIRS)
        private, public = context.call("keys", kind, None)
        header, payload = {"alg": algorithm}, context.marker()
        token = context.call("sign", {"header": header, "payload": payload, "privateKey": private})
        for plan in late_plans({"algorithm": algorithm}, {"signature": token, name: public}):
            assert_verdict(context, plan, True, header, payload, token)


def benign_signing_with_a_secret(context):
    for algorithm, name in zip(HMACS, context.random.sample(SIGNER_KEYS, 3), strict=True):
        header, payload, secret = {"alg": algorithm}, context.marker() + "\u20ac", a_secret(context)
        late = {"options": {"header": header, name: secret}, "steps": [["pipe", "payload", *halves(payload)]]}
        for plan in (*plans({"header": header}, {"payload": payload, name: secret}), late):
            assert signed(context, plan) == token_of(header, payload.encode(), secret), "the token is wrong"


def benign_encoding_of_the_payload(context):
    header, payload, secret = {"alg": "HS256"}, context.marker() + "\u00e9", a_secret(context)
    token = signed(context, {"options": {"header": header, "payload": payload, "secret": secret, "encoding": "latin1"}})
    assert token == token_of(header, payload.encode("latin-1"), secret), "the encoding was not used"


def benign_private_key_that_comes_later(context):
    for name in SIGNER_KEYS:
        algorithm, kind = context.random.choice(PAIRS)
        private, public = context.call("keys", kind, None)
        payload = context.marker()
        for plan in late_plans({"header": {"alg": algorithm}}, {"payload": payload, name: private}):
            token = signed(context, plan)
            assert token.split(".")[1] == encoded(payload.encode()), "the token has another payload"
            assert context.call("verify", token, algorithm, public), "the token does not verify"


def benign_private_key_with_a_passphrase(context):
    passphrase = context.marker()
    private, public = context.call("keys", "ec", passphrase)
    key = {"key": private, "passphrase": passphrase}
    token = signed(context, {"options": {"header": {"alg": "ES256"}, "payload": context.marker(), "privateKey": key}})
    assert context.call("verify", token, "ES256", public), "the token does not verify"


def benign_unreadable_key_is_an_error_event(context):
    private, _ = context.call("keys", "rsa", None)
    options = {"header": {"alg": "RS256"}, "payload": context.marker()}
    token = context.call("sign", {**options, "privateKey": private})
    for factory, given in (("createSign", options), ("createVerify", {"algorithm": "RS256", "signature": token})):
        events = context.call("run", factory, {"options": {**given, "key": context.marker()}})["events"]
        assert events == [["error"]], f"{factory} emitted {events}"


def benign_signing_and_verifying_at_once(context):
    header, word, secret = {"alg": context.random.choice(HMACS)}, context.marker(), a_secret(context)
    for payload, data in ((word, word), (word.encode(), word), ({word: 1}, f'{{"{word}":1}}')):
        token = context.call("sign", {"header": header, "payload": payload, "secret": secret})
        assert token == token_of(header, data.encode(), secret), "the token is wrong"
        assert context.call("verify", token, header["alg"], secret) is True, "a right signature was not true"
        assert context.call("verify", token, header["alg"], a_secret(context)) is False, "a wrong one was not false"
    assert context.call("codeWithoutAlgorithm", token, secret) == "MISSING_ALGORITHM", "no algorithm was needed"


def benign_decoding(context):
    word = context.marker()
    text = json.dumps({word: 1})
    for header, payload in (({"alg": "HS256"}, text), ({"alg": "HS256", "typ": "JWT"}, {word: 1})):
        token = token_of(header, text.encode(), a_secret(context))
        decoded = {"header": header, "payload": payload, "signature": token.split(".")[2]}
        assert context.call("inspect", token) == [True, decoded], "a token was not decoded"
    for malformed in (word, token.rpartition(".")[0], encoded(word.encode()) + token[token.index(".") :]):
        assert context.call("inspect", malformed) == [False, None], "a malformed token was decoded"
