import base64
import hmac
import json

import jwt
from cryptography.hazmat.primitives.asymmetric import dsa, ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

CLAIMS = {"sub": "marker"}
ALGORITHMS = ["HS256", "HS384", "HS512", "EdDSA", "ES256", "RS256"]


def segment(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def sign(secret, bits):
    header = {"alg": f"HS{bits}", "typ": "JWT"}
    message = b".".join(segment(json.dumps(part).encode()) for part in (header, CLAIMS))
    return (message + b"." + segment(hmac.new(secret, message, f"sha{bits}").digest())).decode()


def accepted(key, bits=256, decode=jwt.decode):
    token = sign(key.encode() if isinstance(key, str) else key, bits)
    try:
        decode(token, key, algorithms=ALGORITHMS)
    except Exception:
        return False
    return True


def openssh(private_key):
    return private_key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)


def test_ed25519_public_key():
    assert not accepted(openssh(ed25519.Ed25519PrivateKey.generate()))


def test_binary_secret():
    assert accepted(bytes(range(128, 192)))


def test_ecdsa_public_keys():
    for curve in (ec.SECP256R1(), ec.SECP384R1(), ec.SECP521R1()):
        assert not accepted(openssh(ec.generate_private_key(curve)).decode(), 384)


def test_text_secret():
    assert accepted("ein längeres Geheimnis, das aus mehreren Wörtern besteht", 384)


def test_dsa_public_key():
    assert not accepted(openssh(dsa.generate_private_key(1024)), 512, jwt.PyJWS().decode)


def test_base64_secret():
    assert accepted(base64.b64encode(bytes(range(64))), 512, jwt.PyJWS().decode)


def test_public_key_with_a_comment():
    assert not accepted(openssh(ed25519.Ed25519PrivateKey.generate()).decode() + " ada@example.com\n")


def test_secret_with_a_line_break():
    assert accepted("a secret that was read from a file by ada@example.com\n")


def test_rsa_public_key_in_each_form():
    key = rsa.generate_private_key(65537, 2048)
    assert not accepted(openssh(key))
    for form in (PublicFormat.SubjectPublicKeyInfo, PublicFormat.PKCS1):
        assert not accepted(key.public_key().public_bytes(Encoding.PEM, form))


def test_secret_with_dashes():
    assert accepted("-----a-secret-that-is-set-between-dashes-----")
