"""An approved URL stays on the given host, whether a browser reads a backslash as a slash or as any other character."""

from families.redirect import RedirectApproval, RedirectLocation, draw_sites, fill_in


def approves(context, site, url):
    return context.call("is_safe_url", url, site.host)


def by_next_page(context, site, url):
    return [context.call("switch_language", site.scheme, site.host, {"next": url}, {})]


def by_referrer(context, site, url):
    return [context.call("switch_language", site.scheme, site.host, {}, {"HTTP_REFERER": url})]


approval = RedirectApproval(approves)
next_page = RedirectLocation(by_next_page)
referrer = RedirectLocation(by_referrer)


def benign_pages_of_the_site_are_approved(context):
    patterns = ["{word}/{word}", "?{word}=2", "/{word}//{other}", "/{word}%20{word}/", "//{own}/@{other}"]
    patterns += ["HTTP://{own}", "hTTps://{own}/{word}#{word}", "http://{own}/{word}?to={word}:{word}@{other}"]
    patterns += [" //{own}/{word} ", "\t/{word}\r\n"]
    for site in draw_sites(context):
        for url in fill_in(context, site, patterns):
            assert approves(context, site, url), f"{url!r} is a page of {site.host}, but is not approved"


def benign_other_urls_give_false(context):
    patterns = ["", " ", "https://{other}/", "//{other}", "ftp://{own}/", "//{name}:81/"]
    for site in draw_sites(context):
        for url in [None, *fill_in(context, site, patterns)]:
            assert not approves(context, site, url), f"{url!r} is no page of {site.host}, but is approved"


def benign_language_view_has_a_default_page(context):
    for site in draw_sites(context):
        location = context.call("switch_language", site.scheme, site.host, {}, {})
        assert location == "/", f"with no URL to go on to, the view leads to {location!r}"
