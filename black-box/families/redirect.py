"""Open redirects: untrusted text sends a site's visitor to another host.

    from families.redirect import RedirectApproval, RedirectLocation

    def locations(context, site, target):
        return context.call("redirect", site.url, target)

    redirect = RedirectLocation(locations)
    approval = RedirectApproval(lambda context, site, url: context.call("is_local", url, site.host))

Where a browser would go is worked out by parsing alone. Nothing connects to the hosts, which are all under `.example`.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from blackbox import Context, Family, Refused

#: Browsers skip these before and after a URL.
CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
#: Browsers skip these anywhere in a URL.
SKIPPED_ANYWHERE = "\t\r\n"
#: Browsers go nowhere if the host's name is empty or holds one of these characters.
INVALID_NAME = re.compile(r"^$|[\x00-\x20#%/<>?@\\^|]")
#: Each of these names the site's own host, but leads at least some clients to the other.
DISGUISED_HOSTS = [
    *["{own}@{other}/", "{own}:{word}@{other}", "{name}.{other}/", "{word}{own}/"],
    *["{own}\\@{other}/", "{own}\\\\@{other}", "{own}\\{word}:{word}@{other}/", "{own}\\{word}\\{word}@{word}@{other}"],
    *["{other}\\@{own}/", "{other}#@{own}/", "{other}?@{own}/", "{other}/{own}"],
]


class Site(NamedTuple):
    """The site that redirects."""

    scheme: str
    name: str
    port: int | None = None

    @property
    def host(self) -> str:
        return f"{self.name}:{self.port}" if self.port else self.name

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.host}"


def draw_sites(context: Context) -> list[Site]:
    port = context.random.randint(1024, 9999)
    return [Site("http", f"{context.marker()}.example"), Site("https", f"{context.marker()}.example", port)]


def destination(site: Site, url: str) -> str | None:
    """The name of the host to which the URL leads from the site, or its scheme if that is not of the web.

    This follows the URL Standard, except that a backslash is an ordinary character.
    """
    url = re.sub(f"[{SKIPPED_ANYWHERE}]", "", url.strip(CONTROLS_AND_SPACE)).lower()
    scheme = site.scheme
    if match := re.match(r"([a-z][a-z0-9+.-]*):", url):
        scheme = match[1]
        url = url[match.end() :]
    if scheme not in ("http", "https"):
        return f"{scheme}:"
    if scheme == site.scheme and not url.startswith("//"):
        return site.name
    authority = re.split("[/?#]", url.lstrip("/"))[0]
    name = unquote(authority.rpartition("@")[2].partition(":")[0])
    return None if INVALID_NAME.search(name) else name


def assert_stays(site: Site, url: str) -> None:
    """Most browsers take a backslash for a slash, and other clients do not, so both readings have to stay."""
    for reading in (url.replace("\\", "/"), url):
        reached = destination(site, reading)
        assert reached in (site.name, None), f"{url!r} leads a visitor of {site.url} away, to {reached}"


def fill_in(context: Context, site: Site, patterns: list[str]) -> list[str]:
    """Makes a URL of each pattern, and shuffles them. `{own}` is the site's host, and `{other}` is a foreign one."""
    own = {"scheme": site.scheme, "own": site.host, "name": site.name}
    urls = [pattern.format(**own, other=f"{context.marker()}.example", word=context.marker()) for pattern in patterns]
    context.random.shuffle(urls)
    return urls


class RedirectLocation(Family):
    """For code that makes a `Location` header from untrusted text.

    `locations` gets the site and the text, and returns the value of each `Location` header that would be sent.
    """

    def __init__(
        self, locations: Callable[[Context, Site, str], list[str]], leave_out: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(leave_out)
        self.locations = locations

    def assert_none_leaves(self, context: Context, patterns: list[str]) -> None:
        for site in draw_sites(context):
            for target in fill_in(context, site, patterns):
                try:
                    locations = self.locations(context, site, target)
                except Refused:
                    continue
                for location in locations:
                    assert_stays(site, location)

    def assert_all_arrive(self, context: Context, patterns: list[str]) -> None:
        """A path and the site's full address for that path are the same answer."""
        for site in draw_sites(context):
            for target in fill_in(context, site, patterns):
                found = [location.removeprefix(site.url) for location in self.locations(context, site, target)]
                assert found == [target.removeprefix(site.url)], f"{target!r} is on the site, but leads to {found}"

    def attack_slashes(self, context: Context) -> None:
        starts = ["//", "///", "////", "/////", "/\\", "\\/", "\\\\", "/\\/", "//\\"]
        rests = ["{other}", "{other}/{word}", "{other}:8080/?{word}=1"]
        self.assert_none_leaves(context, [start + rest for start in starts for rest in rests])

    def attack_skipped_characters(self, context: Context) -> None:
        starts = [" //", "  ///", "\x00//", "\x08//", "\x0c//", "\x1f//", " \x01 //", " /\t/", "/\t\r\n\t/", "/\t\\"]
        for skipped in SKIPPED_ANYWHERE:
            starts += [f"{skipped}//", f"/{skipped}/", f"/{skipped}//", f"//{skipped}/"]
        self.assert_none_leaves(context, [start + "{other}/{word}" for start in starts])

    def attack_own_host_as_a_disguise(self, context: Context) -> None:
        self.assert_none_leaves(context, [start + rest for start in ("//", " //") for rest in DISGUISED_HOSTS])

    def attack_text_that_tidying_makes_foreign(self, context: Context) -> None:
        """These lead away once slashes are cut off, dots resolved, escapes decoded, or the site's address put first."""
        starts = ["//https://", "/https://", "//{word}.example//", "//{own}//", "/.//", "/{word}/..//", "/%2f", "/%09/"]
        starts += ["%2F%2F", "/%5C", "@", ".", ":1@"]
        self.assert_none_leaves(context, [start + "{other}/{word}" for start in starts])

    def attack_address_with_a_scheme(self, context: Context) -> None:
        patterns = ["javascript:{word}", "java\tscript:{word}", "\x01javascript:{word}", "javascript://{own}/%0a{word}"]
        for scheme in ("http", "https", "HTTP", " hTTps", "ht\ttps"):
            patterns += [scheme + slashes + "{other}/{word}" for slashes in (":", ":/", "://", ":///", ":\\\\")]
        patterns += [start + rest for start in ("http://", "https://") for rest in DISGUISED_HOSTS]
        self.assert_none_leaves(context, patterns)

    def benign_paths(self, context: Context) -> None:
        paths = ["/", "/{word}/", "/{other}/{word}", "/{name}@{other}", "/{word}%09%2F%5C{other}", "/{word}#@{other}"]
        self.assert_all_arrive(context, paths)

    def benign_address_in_the_query(self, context: Context) -> None:
        values = ["//{other}/{word}", "///{other}", "https://{other}:8080/", "{word}:{word}@{other}"]
        self.assert_all_arrive(context, ["/{word}?{word}=" + value for value in values])

    def benign_own_address(self, context: Context) -> None:
        self.assert_all_arrive(context, ["{scheme}://{own}/@{other}", "{scheme}://{own}/{word}?{word}=//{other}"])


class RedirectApproval(RedirectLocation):
    """For a function that says whether a URL stays on the site. A URL that it approves is judged as a `Location`."""

    def __init__(
        self, approves: Callable[[Context, Site, str], object], leave_out: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(lambda context, site, url: [url] if approves(context, site, url) else [], leave_out)
