import json

import jwt


def decode(entry_point, token, key, algorithms):
    """Returns the token's claims."""
    if entry_point == "PyJWS":
        return json.loads(jwt.PyJWS().decode(token, key, algorithms=algorithms))
    return jwt.decode(token, key, algorithms=algorithms)
