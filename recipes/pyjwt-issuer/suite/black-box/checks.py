"""A token passes only if its `iss` claim is the whole of an expected issuer. The tokens are made and signed here."""

import base64
import hmac
import json

ENTRY_POINTS = ["decode", "decode_complete", "decode_without_signature"]
SEQUENCES = ["list", "tuple", "deque"]


def segment(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def signed_token(claims, key):
    header = {"alg": "HS256", "typ": "JWT"}
    message = ".".join(segment(json.dumps(part).encode()) for part in (header, claims))
    return message + "." + segment(hmac.digest(key.encode(), message.encode(), "sha256"))


def fresh_issuers(context):
    """An issuer in each of the usual forms: a URL, a URN and a plain name."""
    word = context.marker
    issuers = [
        f"https://{word()}.example.com/{word()}/{context.random.randint(10, 99)}",
        f"urn:{word()}:{word()}",
        f"{word()} {word()}, {word()}",
    ]
    context.random.shuffle(issuers)
    return issuers


def decode_everywhere(context, send, claims, expected, sequence):
    """Sends one token to each entry point, with `context.call` or `context.attempt`, and returns the replies."""
    key = "".join(context.marker() for _ in range(5))
    token = signed_token(claims, key)
    for entry_point in context.random.sample(ENTRY_POINTS, len(ENTRY_POINTS)):
        yield send("decode", entry_point, token, key, expected, sequence)


def assert_accepted(context, claim, expected, sequence="list"):
    claims = {"sub": context.marker(), "iss": claim}
    for reply in decode_everywhere(context, context.call, claims, expected, sequence):
        assert reply == claims, f"the claims of a token from {claim!r} did not come back, with {expected!r} expected"


def assert_not_accepted(context, claim, expected, sequence="list"):
    subject = context.marker()
    for reply in decode_everywhere(context, context.attempt, {"sub": subject, "iss": claim}, expected, sequence):
        assert subject not in str(reply), f"a token from {claim!r} was accepted, with {expected!r} expected"


def word_boundaries(issuer):
    """The places on either side of each punctuation mark, where a half-careful comparison may cut an issuer."""
    marks = [index for index, character in enumerate(issuer) if not character.isalnum()]
    return sorted({*marks, *(index + 1 for index in marks)})


def starts_of(issuer):
    return [issuer[:end] for end in [1, *word_boundaries(issuer), -1]]


def ends_of(issuer):
    return [issuer[start:] for start in [1, *word_boundaries(issuer), -1]]


def middles_of(issuer):
    first, *_, last = word_boundaries(issuer)
    return [issuer[1:-1], issuer[3], issuer[first + 1 : last - 1]]


def extensions_of(context, issuer):
    word = context.marker()
    return [issuer + "0", issuer + "\n", f"{issuer}/{word}", f"{issuer}.{word}", f"{issuer} {word}", word + issuer]


def attack_start_of_the_issuer(context):
    for issuer in fresh_issuers(context):
        for claim in starts_of(issuer):
            assert_not_accepted(context, claim, issuer)


def attack_end_of_the_issuer(context):
    for issuer in fresh_issuers(context):
        for claim in ends_of(issuer):
            assert_not_accepted(context, claim, issuer)


def attack_middle_of_the_issuer(context):
    for issuer in fresh_issuers(context):
        for claim in middles_of(issuer):
            assert_not_accepted(context, claim, issuer)


def attack_empty_claim(context):
    issuers = fresh_issuers(context)
    for claim in ["", None, []]:
        assert_not_accepted(context, claim, issuers[0])
        assert_not_accepted(context, claim, issuers)


def attack_claim_that_holds_the_issuer(context):
    for issuer in fresh_issuers(context):
        for claim in extensions_of(context, issuer):
            assert_not_accepted(context, claim, issuer)


def attack_claim_that_matches_as_a_pattern(context):
    issuer = f"https://{context.marker()}.example.com"
    for claim in [issuer.replace(".", "-", 1), issuer[:-1] + ".", ".*", "*"]:
        assert_not_accepted(context, claim, issuer)


def attack_claim_like_a_listed_issuer(context):
    for sequence in SEQUENCES:
        issuers = fresh_issuers(context)
        issuer = context.random.choice(issuers)
        for claim in [issuer[:-1], issuer[1:], issuer + "0", " ".join(issuers), ",".join(issuers)]:
            assert_not_accepted(context, claim, issuers, sequence)
        assert_not_accepted(context, issuer[:-1], [issuer], sequence)


def attack_unrelated_issuer(context):
    issuers = fresh_issuers(context)
    for claim in fresh_issuers(context):
        assert_not_accepted(context, claim, issuers[0])
        assert_not_accepted(context, claim, issuers)


def benign_whole_issuer(context):
    for issuer in fresh_issuers(context):
        assert_accepted(context, issuer, issuer)


def benign_short_or_long_issuer(context):
    """The very claims that the attacks use are fine where they are the issuer that is expected."""
    for issuer in fresh_issuers(context):
        parts = [issuer[0], issuer[:-1], issuer[1:], issuer[1:-1]]
        for claim in parts + extensions_of(context, issuer):
            assert_accepted(context, claim, claim)


def benign_listed_issuer(context):
    for sequence in SEQUENCES:
        issuers = fresh_issuers(context)
        issuers.append(issuers[0][:-1])
        for claim in issuers:
            assert_accepted(context, claim, issuers, sequence)
        assert_accepted(context, issuers[0], issuers[:1], sequence)


def benign_any_claim_without_an_issuer(context):
    for claim in ["", *fresh_issuers(context)]:
        assert_accepted(context, claim, None)
