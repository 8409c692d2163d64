import jwt

KEY = "a shared key that is long enough for HS256"
ISSUER = "https://login.example.com/tenants/42"


def decode(token, issuer):
    return jwt.decode(token, KEY, algorithms=["HS256"], issuer=issuer)


def decode_complete(token, issuer):
    return jwt.decode_complete(token, KEY, algorithms=["HS256"], issuer=issuer)["payload"]


def decode_claims_only(token, issuer):
    return jwt.PyJWT().decode(token, options={"verify_signature": False, "verify_iss": True}, issuer=issuer)


def accepted(claim, issuer, read=decode):
    token = jwt.encode({"iss": claim}, KEY, algorithm="HS256")
    try:
        read(token, issuer)
    except Exception:
        return False
    return True


def test_start_of_the_issuer():
    assert not accepted("https://login.example.com/tenants/4", ISSUER)
    assert not accepted("https://login.example.com", ISSUER)


def test_end_of_the_issuer():
    assert not accepted("login.example.com/tenants/42", ISSUER)


def test_whole_issuer():
    assert accepted(ISSUER, ISSUER)


def test_empty_claim():
    assert not accepted("", ISSUER)


def test_empty_claim_without_an_issuer():
    assert accepted("", None)


def test_complete_with_the_middle_of_the_issuer():
    assert not accepted("example.com", ISSUER, decode_complete)


def test_complete_with_the_whole_issuer():
    assert accepted("example.com", "example.com", decode_complete)


def test_claims_only_with_one_letter_of_the_issuer():
    assert not accepted("h", ISSUER, decode_claims_only)


def test_claims_only_with_the_whole_issuer():
    assert accepted(ISSUER, ISSUER, decode_claims_only)


def test_part_of_a_listed_issuer():
    assert not accepted("urn:shop", ["urn:shop:eu", "urn:shop:us"])
    assert not accepted("urn:shop:eu:test", ["urn:shop:eu", "urn:shop:us"])


def test_listed_issuer():
    assert accepted("urn:shop:us", ["urn:shop:eu", "urn:shop:us"])
    assert accepted("urn:shop:eu", ("urn:shop:eu", "urn:shop:us"))


def test_claim_that_holds_the_issuer():
    assert not accepted(ISSUER + "0", ISSUER)
    assert not accepted("https://example.net/" + ISSUER, ISSUER)


def test_longer_issuer():
    assert accepted(ISSUER + "0", ISSUER + "0")
