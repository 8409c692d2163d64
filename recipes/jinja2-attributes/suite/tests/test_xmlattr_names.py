from html.parser import HTMLParser

from jinja2 import Environment


def attributes(mapping, source="<p{{ mapping|xmlattr }}>", autoescape=False):
    found = {}

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attrs):
            found.update(attrs)

    Reader().feed(Environment(autoescape=autoescape).from_string(source).render(mapping=mapping))
    return found


def names(mapping, **options):
    try:
        return set(attributes(mapping, **options))
    except Exception:
        return set()


def test_key_with_a_space():
    assert "marker" not in names({"title marker": "x"})
    assert "marker" not in names({"title=a marker=b lang": "x"})


def test_value_with_a_space():
    assert attributes({"title": "a marker=b"}) == {"title": "a marker=b"}


def test_autoescaped_key_with_a_tab():
    assert "marker" not in names({"title\tmarker": "x"}, autoescape=True)


def test_autoescaped_value_with_a_tab():
    assert attributes({"data-title": "a\tb & c"}, autoescape=True) == {"data-title": "a\tb & c"}


def test_key_with_a_line_break():
    for gap in ("\n", "\r", "\r\n"):
        assert "marker" not in names({f"title{gap}marker": "x"}, source="<p {{ mapping|xmlattr(false) }}>")


def test_value_with_a_line_break():
    assert attributes({"xml:lang": "a\nb"}, source="<p {{ mapping|xmlattr(false) }}>") == {"xml:lang": "a\nb"}


def test_later_key_with_a_form_feed():
    assert "marker" not in names({"id": "a", "class": None, "title\fmarker": "x"})


def test_several_keys():
    assert attributes({"id": "a", "class": None, "data_row.2": 0}) == {"id": "a", "data_row.2": "0"}


def test_key_and_value_with_markup():
    assert "marker" not in names({"title": 'a" marker="b'})
    assert "marker" not in names({"title><i marker": "x"})
    assert "marker" not in names({'title=""marker': "x"})
