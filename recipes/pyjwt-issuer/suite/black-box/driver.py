import collections

import jwt

SEQUENCES = {"list": list, "tuple": tuple, "deque": collections.deque}


def decode(entry_point, token, key, issuer, sequence):
    """Returns the token's claims. Several issuers are passed on as the kind of sequence that is named."""
    if isinstance(issuer, list):
        issuer = SEQUENCES[sequence](issuer)
    if entry_point == "decode":
        return jwt.decode(token, key, algorithms=["HS256"], issuer=issuer)
    if entry_point == "decode_complete":
        return jwt.decode_complete(token, key, algorithms=["HS256"], issuer=issuer)["payload"]
    return jwt.PyJWT().decode(token, options={"verify_signature": False, "verify_iss": True}, issuer=issuer)
