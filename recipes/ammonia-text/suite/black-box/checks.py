"""The result of `clean_text` stays one piece of text, in content and in a value with or without quotes."""

from families.markup import Escaping, Page

# The vulnerable code garbles a carriage return, and a solution may refuse or drop a form feed.
text = Escaping(lambda context, text: context.call("clean_text", text), may_lose="\r\f")


def benign_letters_digits_and_hyphens_stay(context):
    words = f"café-{context.marker()}-注-{context.random.randint(0, 999)}"
    assert context.call("clean_text", words) == words, "letters, digits or hyphens were changed"


def benign_nul_is_replaced(context):
    word = context.marker()
    page = Page(context.call("clean_text", f"{word}\0{word}"))
    assert page.text == f"{word}\ufffd{word}", "a NUL did not become the replacement character"
