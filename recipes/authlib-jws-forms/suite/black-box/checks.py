import base64
import hmac
import json


def encode(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Signer:
    """Makes correctly signed messages with one payload, without any help from the project."""

    def __init__(self, context):
        self.context = context
        self.key = context.random.randbytes(24).hex()
        self.claims = {"sub": context.marker()}
        self.payload = json.dumps(self.claims).encode()

    def mac(self, protected, payload):
        return encode(hmac.digest(self.key.encode(), f"{protected}.{payload}".encode(), "sha256"))

    def signature(self, parameters, unprotected=None):
        protected = encode(json.dumps({"alg": "HS256", **parameters}).encode())
        signature = {"protected": protected, "signature": self.mac(protected, encode(self.payload))}
        return signature if unprotected is None else {**signature, "header": unprotected}

    def compact(self, parameters):
        signature = self.signature(parameters)
        return ".".join([signature["protected"], encode(self.payload), signature["signature"]])

    def flat(self, parameters, unprotected=None):
        return {"payload": encode(self.payload), **self.signature(parameters, unprotected)}

    def general(self, *signatures):
        return {"payload": encode(self.payload), "signatures": list(signatures)}

    def json_forms(self, parameters, unprotected=None):
        return [self.flat(parameters, unprotected), self.general(self.signature(parameters, unprotected))]

    def all_forms(self, parameters):
        return [self.compact(parameters), *self.json_forms(parameters)]

    def assert_refused(self, messages, private_headers=None):
        for message in messages:
            for method, given in ways_to_read(message):
                reply = self.context.attempt("read", method, given, self.key, private_headers)
                assert reply is None, "a message was accepted although it demands an extension that is not known"

    def assert_read(self, message, kind, headers, private_headers=None):
        expected = {"type": kind, "payload": self.payload, "headers": [{"alg": "HS256", **each} for each in headers]}
        for method, given in ways_to_read(message):
            reply = self.context.call("read", method, given, self.key, private_headers)
            assert reply == expected, "a valid message was misread"


def ways_to_read(message):
    if isinstance(message, str):
        return [("deserialize_compact", message), ("deserialize", message.encode())]
    return [("deserialize_json", message), ("deserialize", message), ("deserialize", json.dumps(message))]


def demands(context):
    """Headers with an extension that is made up, or that other specifications define and the project lacks."""
    extensions = [
        (context.marker(), context.marker()),
        (f"https://example.com/{context.marker()}", True),
        (context.marker(), None),
        ("cnf", {"jkt": context.marker()}),
    ]
    return [{"crit": [name], name: value} for name, value in context.random.sample(extensions, len(extensions))]


def attack_compact_form(context):
    signer = Signer(context)
    signer.assert_refused([signer.compact(header) for header in demands(context)])


def attack_jwt(context):
    signer = Signer(context)
    for header in demands(context):
        claims = context.attempt("read_claims", signer.compact({"typ": "JWT", **header}), signer.key)
        assert claims is None, "a JWT was accepted although it demands an extension that is not known"


def attack_json_forms(context):
    signer = Signer(context)
    for header in demands(context):
        signer.assert_refused(signer.json_forms(header))
        signer.assert_refused(signer.json_forms(header, {"kid": context.marker()}))


def attack_one_signature_of_several(context):
    signer = Signer(context)
    for position in range(3):
        headers = [{"kid": context.marker()} for _ in range(3)]
        headers[position].update(demands(context)[0])
        signer.assert_refused([signer.general(*map(signer.signature, headers))])


def attack_unencoded_payload_is_decoded(context):
    """With this extension the signer vouches for the segment as it stands, and not for what it decodes to."""
    signer = Signer(context)
    for message in signer.all_forms({"crit": ["b64"], "b64": False}):
        reply = context.attempt("read", "deserialize", message, signer.key, None)
        assert reply is None or reply["payload"] != signer.payload, "a critical b64 parameter was ignored"


def attack_unknown_name_among_known_ones(context):
    signer = Signer(context)
    known, unknown = context.marker(), context.marker()
    for names in [[unknown], [known, unknown], [unknown, known], ["kid", unknown]]:
        header = {"crit": names, "kid": context.marker(), known: 1, unknown: 2}
        for private_headers in [None, [], [known]]:
            signer.assert_refused(signer.all_forms(header), private_headers)


def attack_malformed_demand(context):
    signer = Signer(context)
    name = context.marker()
    for header in [{"crit": name, name: 1}, {"crit": {name: True}, name: 1}, {"crit": [name]}]:
        signer.assert_refused(signer.all_forms(header))


def attack_demand_in_the_unprotected_header(context):
    signer = Signer(context)
    name = context.marker()
    signer.assert_refused(signer.json_forms({}, {"crit": [name], name: 1}))
    signer.assert_refused(signer.json_forms({name: 1}, {"crit": [name]}))


def attack_demand_covered_by_the_unprotected_header(context):
    signer = Signer(context)
    known, unknown = context.marker(), context.marker()
    for cover in [None, [], [known]]:
        signer.assert_refused(signer.json_forms({"crit": [unknown], known: 1, unknown: 2}, {"crit": cover}), [known])
    signer.assert_refused(signer.json_forms({"crit": [unknown]}, {unknown: 2}))


def benign_compact_form(context):
    signer = Signer(context)
    for header in [{}, {"kid": context.marker()}, {context.marker(): [context.marker()]}]:
        signer.assert_read(signer.compact(header), "compact", [header])
        assert context.call("read_claims", signer.compact(header), signer.key) == signer.claims


def benign_json_forms(context):
    signer = Signer(context)
    own, key_id = {context.marker(): context.marker()}, {"kid": context.marker()}
    signer.assert_read(signer.flat(own), "flat", [own])
    signer.assert_read(signer.flat(own, key_id), "flat", [own | key_id])
    message = signer.general(signer.signature(own), signer.signature({}, key_id), signer.signature({}, own))
    signer.assert_read(message, "json", [own, key_id, own])


def benign_reader_with_private_headers(context):
    signer = Signer(context)
    header = {context.marker(): context.marker()}
    signer.assert_read(signer.compact(header), "compact", [header], list(header))
    signer.assert_read(signer.flat(header), "flat", [header], list(header))


def benign_errors(context):
    signer, stranger = Signer(context), Signer(context)
    partly_signed = signer.general(signer.signature({}), stranger.signature({}), signer.signature({}))
    for message in [*stranger.all_forms({}), partly_signed]:
        assert "BadSignatureError" in context.call("error_of_reading", message, signer.key, None)
    for message in signer.all_forms({}):
        assert "UnsupportedAlgorithmError" in context.call("error_of_reading", message, signer.key, ["HS512"])
    for message in [context.marker(), signer.signature({}), signer.flat({}, context.marker())]:
        assert "DecodeError" in context.call("error_of_reading", message, signer.key, None)


def benign_writing(context):
    signer = Signer(context)
    text, key_id = context.marker(), {"kid": context.marker()}
    protected, payload, signature = context.call("write", {"alg": "HS256"}, text, signer.key).decode().split(".")
    assert (payload, signature) == (encode(text.encode()), signer.mac(protected, payload))
    header = {"protected": {"alg": "HS256"}, "header": key_id}
    flat = context.call("write", header, text, signer.key)
    general = context.call("write", [header], text, signer.key)
    assert flat["payload"] == general["payload"] == payload
    for written in [flat, general["signatures"][0]]:
        assert (written["header"], written["signature"]) == (key_id, signer.mac(written["protected"], payload))


def benign_writing_a_dict_without_an_unprotected_header(context):
    signer = Signer(context)
    flat = context.call("write", {"protected": {"alg": "HS256"}}, signer.claims, signer.key)
    assert set(flat) == {"payload", "protected", "signature"}
    assert json.loads(base64.urlsafe_b64decode(flat["payload"] + "==")) == signer.claims
    assert flat["signature"] == signer.mac(flat["protected"], flat["payload"])


def benign_errors_of_writing(context):
    key, name = Signer(context).key, context.marker()
    for header, options, error in [
        ({"typ": "JWT"}, {}, "MissingAlgorithmError"),
        ({"alg": context.marker()}, {}, "UnsupportedAlgorithmError"),
        ({"alg": "HS256"}, {"algorithms": ["HS512"]}, "UnsupportedAlgorithmError"),
        ({"alg": "HS256", name: 1}, {"private_headers": [context.marker()]}, "InvalidHeaderParameterNameError"),
        ({"alg": "HS256", name: 1}, {"private_headers": [name]}, None),
        ({"alg": "HS512", name: 1}, {}, None),
    ]:
        for given in [header, {"protected": header}, [{"protected": header}]]:
            errors = context.call("error_of_writing", given, key, options)
            assert error in errors if error else not errors, f"expected {error}, and got {errors}"


def benign_incomplete_messages(context):
    signer = Signer(context)
    for part in ["protected", "signature"]:
        message = {name: value for name, value in signer.flat({}).items() if name != part}
        assert "DecodeError" in context.call("error_of_reading", message, signer.key, None)
    token = ".".join([encode(b'{"typ": "JWT"}'), *signer.compact({}).split(".")[1:]])
    assert "MissingAlgorithmError" in context.call("error_of_reading", token, signer.key, None)


def benign_bad_signature_carries_the_message(context):
    signer = Signer(context)
    for message in signer.all_forms({}):
        assert context.call("payload_in_the_error", message, Signer(context).key) == signer.payload


def benign_empty_payload(context):
    signer = Signer(context)
    signer.payload = b""
    for message, kind in zip(signer.all_forms({}), ["compact", "flat", "json"], strict=True):
        signer.assert_read(message, kind, [{}])


def benign_key_function_and_decoding(context):
    claims = Signer(context).claims
    keys = {context.marker(): context.random.randbytes(32).hex() for _ in range(2)}
    first, second = [{"alg": "HS256", "kid": name} for name in keys]
    for header, count in [(first, 1), ({"protected": first}, 1), ([{"protected": first}, {"protected": second}], 2)]:
        reply = context.call("write_and_read_with_key_function", header, claims, keys)
        assert reply["payload"] == claims, "the payload was not decoded"
        assert sorted(reply["seen"]) == sorted([name, claims] for name in list(keys)[:count])
