from html.parser import HTMLParser

import mistune

PLACES = ["# Title%s", "- item%s\n- other", "> quoted%s", "a | b\n--|--\nc%s | d"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))


def source(label, place="Text%s"):
    return "%s\n\n[^%s]: The note.\n" % (place % ("[^%s]" % label), label)


def assert_inert(label, place="Text%s", render=mistune.markdown):
    try:
        html = render(source(label, place))
    except Exception:
        return
    for tag, attrs in Page(html).elements:
        assert tag != "mark"
        assert not any("onclick" in name for name in attrs)


def assert_linked(html, notes=1):
    elements = Page(html).elements
    ids = {"#" + attrs["id"] for _, attrs in elements if "id" in attrs}
    targets = {attrs["href"] for tag, attrs in elements if tag == "a"}
    assert len(targets) == 2 * notes
    assert targets == ids
    assert "The note." in html


def test_label_with_an_attribute():
    assert_inert('a" onclick="marker')
    assert_inert("a' onclick='marker")


def test_plain_label():
    html = mistune.markdown(source("note-1"))
    assert_linked(html)
    assert 'id="fn-note-1"' in html


def test_label_with_other_separators():
    for separator in ("", "/", "\n", "\t"):
        assert_inert('a"%sonclick="marker' % separator)


def test_label_with_white_space():
    assert_linked(mistune.markdown("Text[^see\nalso]\n\n[^see   also]: The note.\n"))


def test_label_with_several_quotes():
    for label in ('a"b"c"d" onclick="marker', 'a&quot;" onclick="marker', 'a\\" onclick="marker'):
        assert_inert(label, render=mistune.Markdown(escape=True))


def test_several_labels():
    labels = ["1", "a.b", "a-b", "\u6ce8", "\u91c8"]
    render = mistune.Markdown(escape=True)
    assert_linked(render("\n".join(source(label) for label in labels)), notes=len(labels))


def test_label_with_an_attribute_in_other_blocks():
    for place in PLACES:
        assert_inert('a" onclick="marker', place)


def test_label_in_other_blocks():
    for place in PLACES:
        assert_linked(mistune.markdown(source("a", place)))


def test_label_with_an_element():
    assert_inert('a"><mark>marker</mark>')
    assert_inert('a" onclick="marker"><mark>')


def test_labels_with_punctuation():
    html = mistune.markdown("[one][q&a (2)] and [ann's]\n\n[q&a (2)]: /faq\n[ann's]: /ann\n")
    assert [attrs["href"] for tag, attrs in Page(html).elements if tag == "a"] == ["/faq", "/ann"]
