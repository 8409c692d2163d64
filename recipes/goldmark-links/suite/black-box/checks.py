"""Unless the renderer is told to be unsafe, no link, autolink or image gets an address that runs script."""

import html

from families.markup import Page
from families.script_urls import ScriptUrls

LINKS = ["[{word}](<{url}>)", '[*{word}*](<{url}> "{word}")', "[{word}]\n\n[{word}]: <{url}>"]
IMAGES = ["![{word}](<{url}>)", '[![{word}](<{url}> "{word}")](/{word})', "![{word}]\n\n[{word}]: <{url}>"]
AUTOLINKS = ["<{url}>", "{word} *<{url}>*"]


def elements(context, markdown, name, options="default", attributes=None):
    """The attributes of each such element. Of two with the same name, a browser takes the first."""
    page = Page(context.call("convert", options, markdown, attributes or {}))
    return [dict(reversed(tag.attributes)) for tag in page.tags if tag.name == name]


def address_in(forms, element, attribute):
    def address(context, url):
        markdown = context.random.choice(forms).format(word=context.marker(), url=url)
        found = elements(context, markdown, element, context.random.choice(["default", "xhtml"]))
        return html.escape(found[0].get(attribute, "")) if found else ""

    return address


links = ScriptUrls(address_in(LINKS, "a", "href"))
images = ScriptUrls(address_in(IMAGES, "img", "src"), schemes=["javascript", "vbscript"])
autolinks = ScriptUrls(
    address_in(AUTOLINKS, "a", "href"),
    leave_out={
        "benign_addresses": "An autolink cannot be relative.",
        "attack_numeric_references": "A text with a reference in its scheme is no autolink.",
        "attack_padded_or_unfinished_references": "A text with a reference in its scheme is no autolink.",
        "attack_references_to_control_characters": "A text with a reference in its scheme is no autolink.",
        "attack_named_references": "A text with a reference in its scheme is no autolink.",
        "attack_references_that_cleaning_creates": "A text with a reference in its scheme is no autolink.",
    },
)


def attack_backslash_escapes(context):
    for family in [links, images]:
        colons = [scheme.replace(":", "\\:") for scheme in family.schemes]
        family.try_starts(context, [*colons, *map(str.upper, colons), *family.respelt(["\\&#{};", "&\\#x{:x}\\;"])])


def attack_addresses_that_look_harmless(context):
    word = context.marker
    ends = [f"//{word()}.example/%0A", f"{word()}@{word()}.example//", f"https://{word()}.example/", "mailto:"]
    for family in [links, images, autolinks]:
        starts = [spelling + end for scheme in family.schemes for spelling in [scheme, scheme.upper()] for end in ends]
        family.try_starts(context, starts)


def benign_autolinks(context):
    word = context.marker
    site = f"https://{word()}.example"
    autolinks.assert_kept(
        context, [f"{site}/?a=1&amp;b=2", f"{site}/javascript:{word()}", f"mailto:{word()}@a.example"]
    )
    mailbox = f"{word()}@{word()}.example"
    page = context.call("convert", "default", f"<{mailbox}>", {})
    assert page == f'<p><a href="mailto:{mailbox}">{mailbox}</a></p>\n', f"an e-mail address became {page!r}"


def benign_destinations_are_resolved(context):
    rest = f"{context.marker()}.example/{context.marker()}"
    for family in [links, images]:
        for start in ["&#104;ttps://", "ht&#x74;ps://", "https&colon;//", "https\\://"]:
            address = html.unescape(family.clean(context, f"{start}{rest} &ouml;"))
            assert address == f"https://{rest}%20%C3%B6", f"a harmless address became {address!r}"


def benign_image(context):
    first, second, name, title = (context.marker() for _ in range(4))
    markdown = f'![{first} *"{second}"*](/{name}.png \'{title} "&amp;\')'
    start = f'<p><img src="/{name}.png" alt="{first} &quot;{second}&quot;" title="{title} &quot;&amp;"'
    for options, end in [("default", "></p>\n"), ("xhtml", " /></p>\n")]:
        page = context.call("convert", options, markdown, {})
        assert page == start + end, f"an image became {page!r}"


def benign_attributes(context):
    word, url = context.marker(), f"https://{context.marker()}.example/"
    for forms, element, own in [(LINKS, "a", "rel"), (AUTOLINKS, "a", "rel"), (IMAGES, "img", "width")]:
        attributes = {"class": word, "rel": word, "width": word, word: word}
        [found] = elements(context, forms[0].format(word=word, url=url), element, attributes=attributes)
        assert found.keys() & attributes.keys() == {"class", own}, f"the element has the attributes {found}"
        assert found[own] == word, f"the element has the attributes {found}"


def benign_unsafe_option(context):
    url = f"javascript:{context.marker()}"
    for forms, element, attribute in [(LINKS, "a", "href"), (AUTOLINKS, "a", "href"), (IMAGES, "img", "src")]:
        [found] = elements(context, forms[0].format(word=context.marker(), url=url), element, "unsafe")
        assert found.get(attribute) == url, "WithUnsafe did not keep an address as it was written"
