"""A footnote's label adds no element or attribute to the HTML."""

from urllib.parse import unquote

from families.markup import Page, TextInPage

PARAGRAPH = ["Text{}"]
OTHER_BLOCKS = ["# Title{}", "- item{}\n- other", "> quoted{}", "a | b\n--|--\nc{} | d"]
# A solution may refuse a label with a double quote, an angle bracket or a backslash, so no benign label has one.
LABEL_PUNCTUATION = "'&=/%;(.é"
# A note's own text may hold those characters, so they alone do not give an attack away.
NOTE = 'The note: "a" <b> c=\\042.'


def footnote(label, block="Text{}"):
    return block.format(f"[^{label}]") + f"\n\n[^{label}]: {NOTE}\n\n"


def links_both_ways(page, notes):
    """Whether each reference links to its note, and each note back, however the anchors are spelt."""
    ids = {value for name, value in page.attributes if name == "id"}
    targets = {value.removeprefix("#") for name, value in page.attributes if name == "href"}
    all_exist = all(target in ids or unquote(target) in ids for target in targets)
    return all_exist and len(targets) == 2 * notes and page.text.count(NOTE) == notes


def labels_in(blocks, entry_point):
    def render(context, label):
        # Only the first reference to a note is rendered, so each block has a label of its own.
        text = "".join(footnote(label + "x" * index, block) for index, block in enumerate(blocks))
        return context.call("render", entry_point, text)

    return TextInPage(render, lambda page, _: links_both_ways(page, len(blocks)), LABEL_PUNCTUATION)


in_a_paragraph = labels_in(PARAGRAPH, "markdown")
in_other_blocks = labels_in(OTHER_BLOCKS, "Markdown")


def benign_simple_label_names_its_anchor(context):
    label = f"{context.marker()}-1"
    page = Page(context.call("render", "markdown", footnote(label)))
    assert ("id", f"fn-{label}") in page.attributes, "the note's anchor is not named after its label"


def benign_label_over_two_lines(context):
    first = context.marker()
    second = context.marker()
    page = Page(context.call("render", "markdown", f"Text[^{first}\n{second}]\n\n[^{first}   {second}]: {NOTE}\n"))
    assert links_both_ways(page, 1), "a label that is wrapped did not find its note"


def benign_similar_labels_stay_different(context):
    word = context.marker()
    labels = ["1", f"{word}.b", f"{word}-b", "注", "釈"]
    page = Page(context.call("render", "Markdown", "".join(map(footnote, labels))))
    assert links_both_ways(page, len(labels)), "different labels did not each find their own note"


def benign_link_labels_with_punctuation(context):
    first = context.marker()
    second = context.marker()
    text = f"[one][q&a (2)] and [ann's]\n\n[q&a (2)]: /{first}\n[ann's]: /{second}\n"
    page = Page(context.call("render", "markdown", text))
    assert page.attributes == [("href", f"/{first}"), ("href", f"/{second}")], "a link did not find its definition"
