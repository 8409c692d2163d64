"""A shell reads each word that `quote` or `join` was given as one literal argument. No line is ever run."""

import re
import string

from blackbox import Refused
from families.shell_injection import LITERAL_PIECE, ShellQuoting, read_words

#: What takes the place of quoted text, where only the bare characters matter.
QUOTED = "\0"
BRACES = re.compile(r"\{[^ ]*(,|\.\.)[^ ]*\}")
PATTERN = re.compile(r"[*?]|\[[^ ]+\]")
TILDE = re.compile(r"(^| )~")
LOCALE_BLANK = re.compile("\xa0")


# Each of these takes words as bytes, and gives the line with one character for each byte.
def join_text(context, words):
    return context.call("join", [word.decode() for word in words]).encode().decode("latin-1")


def quote_text(context, words):
    return " ".join(context.call("quote_each", [word.decode() for word in words])).encode().decode("latin-1")


def join_bytes(context, words):
    return context.call("join_bytes", words).decode("latin-1")


def quote_bytes(context, words):
    return b" ".join(context.call("quote_each_bytes", words)).decode("latin-1")


BYTE_WAYS = [join_bytes, quote_bytes]
WAYS = [join_text, quote_text, *BYTE_WAYS]


def family_for(way):
    return ShellQuoting(lambda context, words: way(context, [word.encode() for word in words]))


joined = family_for(join_text)
quoted_bytes = family_for(quote_bytes)


def bare_characters(line):
    """The line, with a stand-in for each piece that is quoted or escaped."""
    read_words(line)
    return LITERAL_PIECE.sub(lambda piece: piece["bare"] or QUOTED, line)


def fill(context, template):
    return template.replace(b"A", context.marker().encode()).replace(b"B", context.marker().encode())


def assert_never_bare(context, templates, syntax, effect, ways=WAYS):
    for way in ways:
        for template in templates:
            words = [context.marker().encode() for _ in range(context.random.randint(0, 2))]
            words.insert(context.random.randint(0, len(words)), fill(context, template))
            try:
                line = way(context, words)
            except Refused:
                continue
            assert not syntax.search(bare_characters(line)), f"a shell would {effect} in {line!r}"


def attack_lists_in_braces(context):
    templates = [b"{A,B}", b"A{,B}", b"{A,--B}", b"A/{x,y}.B", b"{,}", b"{A,{B,c}}", b"{}{A,B}", b"}A{x,y}", b"{A,B}{"]
    templates += ["é{A,B}".encode(), b"{A,B} c", b"A${B,c}", b'"{A,B}"', b"'{A,B}'", b"A\\{B,c}"]
    assert_never_bare(context, templates, BRACES, "expand the braces")


def attack_ranges_in_braces(context):
    templates = [b"{1..3}", b"A{a..e}", b"A{1..9..2}B", b"{3..1}/A"]
    assert_never_bare(context, templates, BRACES, "expand the braces")


def attack_blank_within_a_character(context):
    templates = [f"A{character}--B".encode() for character in "\xa0àĠ†\U0001f620"]
    assert_never_bare(context, templates, LOCALE_BLANK, "in some locales end the word at 0xA0")


def attack_blank_as_a_lone_byte(context):
    templates = [b"A\xa0--B", b"\xa0A", b"A\xa0", b"A\xff\xa0B"]
    assert_never_bare(context, templates, LOCALE_BLANK, "in some locales end the word at 0xA0", BYTE_WAYS)


def attack_patterns_for_file_names(context):
    assert_never_bare(context, [b"*", b"A*", b"A/?B", b"A[a-z]", b"[A]B"], PATTERN, "expand the pattern")


def attack_home_folders(context):
    assert_never_bare(context, [b"~", b"~/A", b"~A/B"], TILDE, "expand the tilde")


def assert_read_back(context, words, ways=WAYS):
    lines = {way(context, words) for way in ways}
    assert len(lines) == 1, f"the functions disagree: {lines!r}"
    read = [word.encode("latin-1") for word in read_words(lines.pop())]
    assert read == words, f"a shell would read {words!r} as {read!r}"


def benign_plain_words_stay(context):
    words = [fill(context, template) for template in (b"A", b"--A", b"./A/B.txt", b"A_B-09", b"XYZ")]
    for way in WAYS:
        assert way(context, words) == b" ".join(words).decode(), "plain words were changed"
    assert context.call("are_borrowed", [word.decode() for word in words]), "a plain word was copied"


def benign_double_quotes(context):
    first, second = context.marker(), context.marker()
    words = [f"{first} {second}".encode(), b"", f'{first}"${second}'.encode()]
    for way in WAYS:
        assert way(context, words) == f'"{first} {second}" "" "{first}\\"\\${second}"', "the quoting is not as asked"
        assert way(context, []) == "", "no words did not give the empty line"


def benign_braces_and_patterns_are_read_back(context):
    assert_read_back(context, [fill(context, word) for word in (b"{}", b"{A}", b"{A, B}", b"A,B", b"*.A", b"A~")])


def benign_other_alphabets(context):
    assert_read_back(context, [fill(context, word.encode()) for word in ("caféA", "A voilà", "déjà", "注A", "Жук B")])


def benign_bytes_that_are_no_text(context):
    assert_read_back(context, [fill(context, word) for word in (b"A\xff", b"\x80A B", b"A\xe9$B")], BYTE_WAYS)


def benign_split_reads_the_words_back(context):
    words = [character + context.marker() + character for character in string.punctuation + " \t\né"] + [""]
    assert context.call("join_and_split", words) == words, "split read other words"
