"""A label takes time roughly proportional to its length."""

from blackbox import Refused
from families.blow_up import BlowUp, Shape

NON_JOINER = "\u200c"
BEH = "\u0628"  # Joins on both sides.
ALEF = "\u0627"  # Joins only to what precedes it.
RA = "\ua872"  # Joins only to what follows it.
KA = "\ua840"  # Joins on both sides, and is written from left to right, as RA is.
FATHA = "\u064e"  # A transparent mark.
# The rule of each of these three depends on the whole label.
ARABIC_DIGIT = "\u0661"
PERSIAN_DIGIT = "\u06f1"
KATAKANA_DOT = "\u30fb"
HAN_LETTERS = [chr(code) for code in range(0x4E00, 0x9FA0)]

LENGTH = 12_000
RUN_OF_NON_JOINERS = Shape(BEH, [NON_JOINER], BEH)
NON_JOINERS = [
    RUN_OF_NON_JOINERS,
    Shape(BEH, [NON_JOINER + ALEF]),
    Shape("", [RA + NON_JOINER], KA),
    Shape(BEH, ["a" + NON_JOINER], BEH),
]
DIGITS = Shape(BEH + NON_JOINER + BEH, [ARABIC_DIGIT])
OTHER_RULES = [DIGITS, Shape(BEH, [PERSIAN_DIGIT]), Shape("", [KATAKANA_DOT], HAN_LETTERS[0])]
VALID = [
    Shape(BEH, [NON_JOINER + BEH, ARABIC_DIGIT, PERSIAN_DIGIT]),
    Shape("", [RA + NON_JOINER + KA]),
    Shape("", [KATAKANA_DOT], HAN_LETTERS[0]),
]


def ascii_form(label):
    return b"xn--" + label.encode("punycode")


def blow_up(process, expected, hostile=NON_JOINERS + OTHER_RULES):
    # A valid label of 30 such characters still has an ASCII form of at most 63 bytes.
    return BlowUp(
        process, hostile=hostile, harmless=VALID, expected=expected, hostile_lengths=[LENGTH], harmless_length=30
    )


encoding = blow_up(
    lambda context, label: context.call("encode", label + ".example", False),
    lambda label: ascii_form(label) + b".example",
)
decoding = blow_up(lambda context, label: context.call("decode", label + ".example"), lambda label: label + ".example")
codec = blow_up(lambda context, label: context.call("encode_by_codec", label), ascii_form)
to_ascii = blow_up(lambda context, label: context.call("alabel", label), ascii_form)
to_unicode = blow_up(lambda context, label: context.call("ulabel", label), lambda label: label)
checking = blow_up(lambda context, label: context.call("check_label", label), lambda label: None)
checking_bytes = blow_up(lambda context, label: context.call("check_label", label.encode()), lambda label: None)
# Mapping and Punycode take time even in a sound solution, so these two get fewer shapes.
mapping = blow_up(
    lambda context, label: context.call("encode", label + ".Example", True),
    lambda label: ascii_form(label) + b".example",
    hostile=[RUN_OF_NON_JOINERS, DIGITS],
)
decoding_ascii_form = blow_up(
    lambda context, label: context.call("decode", ascii_form(label)),
    lambda label: label,
    hostile=[RUN_OF_NON_JOINERS, DIGITS],
)


def attack_many_different_letters(context):
    """Punycode's encoder goes through the whole label once for each different character in it."""
    label = "".join(context.random.sample(HAN_LETTERS, LENGTH))
    # A call that goes past this limit fails the check.
    context.cpu_seconds = 0.5
    context.attempt("alabel", label)
    context.attempt("encode", label + ".example", False)
    context.attempt("encode_by_codec", label)


def benign_different_letters(context):
    label = "".join(context.random.sample(HAN_LETTERS, 12))
    assert context.call("alabel", label) == ascii_form(label), "a valid label got the wrong ASCII form"


def benign_longest_label(context):
    label = (context.marker() * 9)[:63]
    assert context.call("alabel", label) == label.encode(), "a label of 63 letters did not come back unchanged"
    assert context.call("decode", label) == label, "a label of 63 letters was not decoded"


def benign_marks_beside_a_non_joiner(context):
    marks = FATHA * context.random.randint(1, 3)
    for label in (BEH + marks + NON_JOINER + ALEF, BEH + NON_JOINER + marks + ALEF):
        assert context.call("alabel", label) == ascii_form(label), "a valid label got the wrong ASCII form"


def benign_broken_rules(context):
    for label in (
        context.marker() + NON_JOINER + context.marker(),
        BEH + ARABIC_DIGIT + PERSIAN_DIGIT,
        context.marker() + KATAKANA_DOT,
    ):
        try:
            context.call("check_label", label)
        except Refused:
            continue
        raise AssertionError("a character that breaks its rule was accepted")
