"""Each item that `xmlattr` is given makes at most one attribute, whatever characters its key and its value hold."""

from families.markup import AttributeNames, Page, TextInPage

WITH_SPACE = "<p{{ mapping|xmlattr }}>"
WITHOUT_SPACE = "<p {{ mapping|xmlattr(false) }}>"


def element(source, autoescape):
    return lambda context, mapping: context.call("render", source, autoescape, mapping)


def element_with_title(autoescape):
    return lambda context, text: context.call("render", WITH_SPACE, autoescape, {"title": text})


keys = AttributeNames(element(WITH_SPACE, autoescape=False))
autoescaped_keys = AttributeNames(element(WITH_SPACE, autoescape=True))
keys_without_the_leading_space = AttributeNames(element(WITHOUT_SPACE, autoescape=False))
values = TextInPage(element_with_title(autoescape=False))
autoescaped_values = TextInPage(element_with_title(autoescape=True))


def attack_key_after_an_item_that_is_left_out(context):
    word = context.marker
    for gap in " \f/":
        mapping = {word(): word(), word(): None, word() + gap + word(): word()}
        page = Page(context.attempt("render", WITH_SPACE, False, mapping) or "")
        assert len(page.attributes) <= 2, "one key became several attributes"


def benign_none_is_left_out_and_zero_is_not(context):
    first, second, third = (context.marker() for _ in range(3))
    page = Page(context.call("render", WITH_SPACE, False, {first: third, second: None, third: 0}))
    assert page.attributes == [(first, third), (third, "0")], "the element lacks the attributes that were given"
