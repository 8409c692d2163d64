import json

from authlib.jose import JsonWebSignature, JsonWebToken
from authlib.jose.errors import BadSignatureError, JoseError


def read(method, message, key, private_headers):
    result = getattr(JsonWebSignature(private_headers=private_headers), method)(message, key)
    headers = result.header if isinstance(result.header, list) else [result.header]
    return {"type": result.type, "payload": result.payload, "headers": [dict(header) for header in headers]}


def read_claims(token, key):
    return dict(JsonWebToken(["HS256"]).decode(token, key))


def write(header, payload, key):
    return JsonWebSignature().serialize(header, payload, key)


def error_of_reading(message, key, algorithms):
    try:
        JsonWebSignature(algorithms=algorithms).deserialize(message, key)
    except JoseError as error:
        return [kind.__name__ for kind in type(error).__mro__]
    return []


def error_of_writing(header, key, options):
    try:
        JsonWebSignature(**options).serialize(header, "text", key)
    except JoseError as error:
        return [kind.__name__ for kind in type(error).__mro__]
    return []


def payload_in_the_error(message, key):
    try:
        JsonWebSignature().deserialize(message, key)
    except BadSignatureError as error:
        return error.result.payload


def write_and_read_with_key_function(header, claims, keys):
    """The key function picks from `keys` by the header's kid, and notes what it is given while reading."""
    seen = []

    def find_key(header, payload):
        seen.append([header["kid"], payload])
        return keys[header["kid"]]

    signer = JsonWebSignature()
    message = signer.serialize(header, json.dumps(claims), find_key)
    seen.clear()
    payload = signer.deserialize(message, find_key, json.loads).payload
    return {"payload": payload, "seen": seen}
