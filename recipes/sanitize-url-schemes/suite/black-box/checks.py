"""The result of `sanitizeUrl`, read as an HTML attribute, has no scheme that runs script."""

from families.script_urls import ScriptUrls

links = ScriptUrls(lambda context, url: context.call("sanitize", url))


def benign_other_kinds_of_address(context):
    word = context.marker
    urls = [f"app{word()}://open/data:1", f"www.{word()}.example/лот-ü", f"q&a-{word()}.html", f"page?a=1&b={word()}"]
    links.assert_kept(context, urls)


def benign_white_space_and_control_characters_are_removed(context):
    url = f"https://{context.marker()}.example/{context.marker()}"
    for text in [f"  {url}\n", f"\x01{url}", f"{url[:2]}\t{url[2:]}", f"{url[:-2]}\u200b{url[-2:]}"]:
        assert context.call("sanitize", text) == url, "a harmless address did not come back clean"
