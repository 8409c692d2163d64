import re
from urllib.parse import quote
from xml.parsers import expat

SPACES = [" ", "\t", "\n", "\r"]
OPTIONS = [{}, {"pretty": True}, {"short_empty_elements": True}, {"full_document": False}, {"to_stream": True}]
DECLARATION = re.compile(r"\A<\?xml version=[^>]*\?>")
TAG = re.compile(r"""<((?:[^<>"']|"[^"<]*"|'[^'<]*')*)>""")
QUOTED = re.compile(r""""[^"]*"|'[^']*'""")


def write(context, data, options):
    """The output, less its declaration. A refusal gives no text."""
    text = context.attempt("unparse", data, {**context.random.choice(OPTIONS), **options})
    return DECLARATION.sub("", text or "")


def element_names(word, added):
    """Each starts with `word`, so a name that is merely cleaned never comes out as `added`."""
    yield from [f"{word}>{added}", f"{word}><{added}/><{word}", f"{word}/><{added}", f"{word}>{word}</{word}><{added}"]
    yield from [f"é{word}><{added}", f"{word * 30}><{added}", f"{word}:{word}><{added}", f"{word}\n><{added}"]
    for space in SPACES:
        yield from [f'{word}{space}{added}="1"', f"{word}{space}{added}='1'", f"{word}{space}{added}"]


def attribute_names(word, added):
    for mark in "\"'":
        value = f"={mark}1{mark}"
        yield from [f"{word}{value}{space}{added}" for space in SPACES]
        yield from [f"{word}{value}><{added} {word}", f"{word}{value}/><{added}", f"é{word}:{word}{value} {added}"]
    yield from [f"{word}>{added}", f"{word}><{added}"]
    yield from [f"{word}{space}{added}" for space in SPACES]


def assert_nothing_is_added(context, names, shapes):
    """Reads the output leniently, since a streaming reader acts on a document that is not well formed."""
    word, added = context.marker(), context.marker()
    cases = [case for name in names(word, added) for case in shapes(context, name)]
    context.random.shuffle(cases)
    for data, options in cases:
        output = write(context, data, options)
        assert added not in TAG.sub("", output), f"a name put text into the document: {output!r}"
        for tag in TAG.findall(output):
            found = re.split(r"[ \t\r\n=/]+", QUOTED.sub(" ", tag))
            assert added not in found, f"a name added an element or an attribute: {output!r}"


def as_element(context, name):
    word = context.marker
    yield {name: word()}, {}
    yield {word(): {name: None}}, {}
    yield {word(): {word(): word(), name: [word(), word()]}}, {}
    yield {word(): {word(): [word(), {word(): {name: {"@" + word(): word(), word(): word()}}}]}}, {}
    yield {word(): word(), name: word()}, {"full_document": False}


def as_attribute(context, name):
    word = context.marker
    yield {word(): {"@" + name: word()}}, {}
    yield {word(): {word(): [None, {"@" + word(): word(), "@" + name: 7, "#text": word()}]}}, {}
    yield {word(): {"attr_" + name: word()}}, {"attr_prefix": "attr_"}


def as_declared_prefix(context, name):
    word = context.marker
    yield {word(): {"@xmlns": {name: "urn:" + word()}}}, {}
    yield {word(): {word(): {"@xmlns": {"": "urn:" + word(), word(): "urn:" + word(), name: "urn:" + word()}}}}, {}


def qualified(context, name):
    uri = f"http://example.com/{context.marker()}"
    yield f"{uri}:{name}", {"namespaces": {uri: context.marker()}}
    yield f"{uri}:{name}", {"namespaces": {uri: ""}}
    yield f"{uri}:{context.marker()}", {"namespaces": {uri: name + " " + context.marker()}}
    yield f"{name} {context.marker()}:{context.marker()}", {"namespaces": {uri: context.marker()}}
    yield f"{name} {context.marker()}:{context.marker()}", {}


def as_qualified_element(context, name):
    for key, options in qualified(context, name):
        yield {context.marker(): {key: context.marker()}}, options


def as_qualified_attribute(context, name):
    for key, options in qualified(context, name):
        yield {context.marker(): {"@" + key: context.marker()}}, options


def as_encoded_element(context, name):
    yield {context.marker(): {quote(name, safe=""): context.marker()}}, {"decode_keys": True}


def attack_name_of_an_element(context):
    assert_nothing_is_added(context, element_names, as_element)


def attack_name_of_an_attribute(context):
    assert_nothing_is_added(context, attribute_names, as_attribute)


def attack_declared_prefix(context):
    assert_nothing_is_added(context, attribute_names, as_declared_prefix)


def attack_qualified_name_of_an_element(context):
    assert_nothing_is_added(context, element_names, as_qualified_element)


def attack_qualified_name_of_an_attribute(context):
    assert_nothing_is_added(context, attribute_names, as_qualified_attribute)


def attack_name_from_the_preprocessor(context):
    assert_nothing_is_added(context, element_names, as_encoded_element)


def attack_name_that_starts_other_markup(context):
    word = context.marker()
    for start in ["?", "!", "!--", "![CDATA[", "/"]:
        for data, options in as_element(context, start + word):
            output = write(context, data, options)
            # A name that has only lost its slash still has end tags, but a start tag for each.
            is_end_tag = start == "/" and output.count(f"</{word}") > output.count(f"<{word}")
            assert not is_end_tag, f"a name ended an element: {output!r}"
            assert start == "/" or f"<{start}{word}" not in output, f"a name began other markup: {output!r}"


def read(context, data, options=None):
    """The output as nested lists: a name, the attributes, and then the children and the text in their order."""
    stack = [[]]

    def start(name, attributes):
        stack[-1].append([name, attributes])
        stack.append(stack[-1][-1])

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda name: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].append(text)
    parser.Parse(context.call("unparse", data, options or {}), True)
    return stack[0][0]


def benign_names(context):
    word = context.marker
    for pattern in ["{}", "_{}", "{}-{}.2", "X{}_{}", "{}:{}", "é{}ß", "имя{}", "名前{}"]:
        root, child, attribute = (pattern.format(word(), word()) for _ in range(3))
        text = word()
        found = read(context, {root: {"@" + attribute: text, child: text}})
        assert found == [root, {attribute: text}, [child, {}, text]], "an ordinary name was not kept"


def benign_text_and_values(context):
    root, name = context.marker(), context.marker()
    for text in attribute_names(context.marker(), "&" + context.marker()):
        if "\r" not in text:
            found = read(context, {root: {"@" + name: text, "#text": text, name: text}})
            assert found == [root, {name: text}, [name, {}, text], text], "text or a value reads differently"


def benign_kinds_of_value(context):
    root, name, item = context.marker(), context.marker(), context.marker()
    found = read(context, {root: {"attr_" + name: 7, name: [None, True, False, 1.5]}}, {"attr_prefix": "attr_"})
    assert found == [root, {name: "7"}, [name, {}], [name, {}, "true"], [name, {}, "false"], [name, {}, "1.5"]]
    found = read(context, {root: {name: [[1, 2]]}}, {"expand_iter": item, "to_stream": True})
    assert found == [root, {}, [name, {}, [item, {}, "1"], [item, {}, "2"]]]


def benign_namespaces(context):
    root, name, prefix = context.marker(), context.marker(), context.marker()
    default, other = (f"http://example.com/{context.marker()}" for _ in range(2))
    content = {"@xmlns": {"": default, prefix: other}, f"@{other}:{name}": name, f"{other}:{name}": None}
    found = read(context, {f"{default}:{root}": content}, {"namespaces": {default: "", other: prefix}})
    attributes = {"xmlns": default, f"xmlns:{prefix}": other, f"{prefix}:{name}": name}
    assert found == [root, attributes, [f"{prefix}:{name}", {}]], "the namespaces were not written"


def benign_preprocessor(context):
    root, name = context.marker(), "é" + context.marker()
    found = read(context, {root: {quote(name): root}}, {"decode_keys": True})
    assert found == [root, {}, [name, {}, root]], "the preprocessor's key was not used"


def benign_fragment(context):
    first, second = context.marker(), context.marker()
    options = {"full_document": False, "short_empty_elements": True}
    assert context.call("unparse", {first: None, second: first}, options) == f"<{first}/><{second}>{first}</{second}>"
