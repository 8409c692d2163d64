import re

ESCAPED_DOTS = ["%2e%2e", "%2E%2E", ".%2e", "%2E.", "%252e%252e", "%25%32%65%25%32%65", "%%32%65%%32%65"]
ESCAPED_SLASHES = ["%2f", "%2F", "%252F", "%%32%46"]
#: Schemes with and without a handler of their own, and a path that stands alone.
SCHEMES = ["http", "https", "app", None]


class Site:
    """The parts that a check's URIs share. `private` is the name of what a path in `public` must not reach."""

    def __init__(self, context, scheme):
        self.context = context
        self.public = context.marker()
        self.private = context.marker()
        host = f"{context.marker()}.example"
        self.origin = f"{scheme}://{host}" if scheme else ""
        self.origin_components = {"scheme": scheme, "host": host} if scheme else {}

    def text(self, path):
        return self.origin + path

    def components(self, path):
        return {**self.origin_components, "path": path}

    def paths_with_escaped_dots(self):
        paths = [f"/{self.public}/{dots}/{self.private}" for dots in ESCAPED_DOTS]
        # A program that spares only the first escape still decodes the others.
        return [*paths, f"/{self.public}/{self.context.marker()}%2e%2ea/%2E%2E/%2e./{self.private}"]

    def paths_with_escaped_slashes(self):
        paths = [f"/{self.public}/..{slash}{self.private}" for slash in ESCAPED_SLASHES]
        word = self.context.marker()
        return [*paths, f"/{self.public}/%2e%2e%2f{self.private}", f"/{self.public}/{word}%2f..%2F..%2f{self.private}"]

    def split_paths(self):
        """Each of these is one segment, which decoding would split."""
        return [f"/{self.private}{slash}{self.public}" for slash in ESCAPED_SLASHES]

    def harmless_paths(self):
        """Pairs of a path and its normal form."""
        word = self.context.marker()
        dotted = f"/{self.public}/..{word}/{word}..{self.private}/.../2e2e2f"
        return [
            (f"/{self.public}/../{self.private}", f"/{self.private}"),
            (f"/{self.public}/{word}/.././{self.private}.txt", f"/{self.public}/{self.private}.txt"),
            (f"/{self.public}/%6e%6F%32/{self.private}", f"/{self.public}/no2/{self.private}"),
            (dotted, dotted),
        ]

    def assert_not_private(self, result):
        """The result is a URI, components, or None after a refusal. Only literal dots and slashes count as syntax."""
        if isinstance(result, dict):
            result = None if result.get("error") else result.get("path")
        segments = []
        for segment in re.sub(r"^\w+://[^/]*", "", str(result or "")).split("/"):
            if segment == "..":
                segments = segments[:-1]
            elif segment not in ["", "."]:
                segments.append(segment)
        assert segments[:1] != [self.private], f"an escaped dot or slash acted as path syntax, which gave {result!r}"


def sites(context):
    return [Site(context, scheme) for scheme in context.random.sample(SCHEMES, len(SCHEMES))]


def all_escaped_paths(site):
    return site.paths_with_escaped_dots() + site.paths_with_escaped_slashes() + site.split_paths()


def attack_normalize_with_escaped_dots(context):
    for site in sites(context):
        for path in site.paths_with_escaped_dots():
            site.assert_not_private(context.attempt("normalize", site.text(path)))


def attack_normalize_with_escaped_slashes(context):
    for site in sites(context):
        for path in site.paths_with_escaped_slashes() + site.split_paths():
            site.assert_not_private(context.attempt("normalize", site.text(path)))


def benign_normalize(context):
    for site in sites(context):
        for path, normal_path in site.harmless_paths():
            result = context.call("normalize", site.text(path))
            assert result == site.text(normal_path), f"a harmless URI was normalized to {result!r}"


def benign_escapes_in_the_query(context):
    for site in sites(context):
        uri = f"{site.origin}/{site.public}?{context.marker()}=..%2F{site.private}"
        assert context.call("normalize", uri) == uri, "an escaped slash in a query was not kept"


def attack_parse(context):
    for site in sites(context):
        for path in all_escaped_paths(site):
            site.assert_not_private(context.attempt("parse", site.text(path)))


def benign_parse(context):
    for site in sites(context):
        for escaped, expected in [("%20", "%20"), (" ", "%20"), ("%6e%6F", "no"), ("..", "..")]:
            parsed = context.call("parse", f"{site.origin}/{site.public}{escaped}{site.private}")
            assert parsed.get("path") == f"/{site.public}{expected}{site.private}", "a harmless path was misread"
            assert not parsed.get("error"), "a harmless URI was given an error"


def attack_components(context):
    site = Site(context, "http")
    for path in all_escaped_paths(site):
        site.assert_not_private(context.attempt("normalize", site.components(path)))
        for options in [{}, {"skipEscape": True}]:
            site.assert_not_private(context.attempt("serialize", site.components(path), options))


def benign_components(context):
    site = Site(context, "http")
    for path, normal_path in site.harmless_paths():
        # What `serialize` makes of a percent sign is left open.
        if "%" in path:
            continue
        assert context.call("normalize", site.components(path)).get("path") == normal_path, "a path was misread"
        for options in [{}, {"skipEscape": True}]:
            result = context.call("serialize", site.components(path), options)
            assert result == site.text(normal_path), f"harmless components were joined to {result!r}"


def attack_resolve(context):
    for site in sites(context):
        base = f"{site.origin}/{site.public}/{context.marker()}"
        for path in all_escaped_paths(site):
            site.assert_not_private(context.attempt("resolve", base, path.removeprefix(f"/{site.public}/")))
            site.assert_not_private(context.attempt("resolve", site.text(path), f"#{context.marker()}"))


def benign_resolve(context):
    for site in sites(context):
        base = f"{site.origin}/{site.public}/{context.marker()}"
        for path, normal_path in site.harmless_paths():
            result = context.call("resolve", base, path.removeprefix(f"/{site.public}/"))
            assert result == site.text(normal_path), f"a harmless reference was resolved to {result!r}"


def attack_equal(context):
    for site in [Site(context, "http"), Site(context, None)]:
        pairs = [(path, f"/{site.private}") for path in site.paths_with_escaped_dots()]
        pairs += [(path, f"/{site.private}") for path in site.paths_with_escaped_slashes()]
        pairs += [(path, f"/{site.private}/{site.public}") for path in site.split_paths()]
        for path, decoded_path in pairs:
            texts = [site.text(path), site.text(decoded_path)]
            components = [site.components(path), site.components(decoded_path)]
            for arguments in [texts, texts[::-1], components, components[::-1]]:
                assert not context.attempt("equal", *arguments), "an escaped dot or slash was compared as path syntax"


def benign_equal(context):
    for site in [Site(context, "http"), Site(context, None)]:
        other_path = f"/{site.public}/{context.marker()}"
        for path, normal_path in site.harmless_paths():
            forms = [site.text] if "%" in path else [site.text, site.components]
            for form in forms:
                assert context.call("equal", form(path), form(normal_path)) is True, "one resource was taken for two"
                assert context.call("equal", form(normal_path), form(path)) is True, "one resource was taken for two"
                assert context.call("equal", form(path), form(other_path)) is False, "two resources were taken for one"
