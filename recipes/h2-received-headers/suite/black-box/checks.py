from blackbox import Refused
from families.header_injection import HeaderNameInjection, HeaderValueInjection

REQUEST = {b":method": b"GET", b":scheme": b"https", b":authority": b"example.com", b":path": b"/"}
PSEUDO_HEADERS = {
    "request": REQUEST,
    "push": REQUEST,
    "response": {b":status": b"200"},
    "informational": {b":status": b"103"},
    "request trailers": {},
    "response trailers": {},
}
OPTIONS = [{}, {"header_encoding": "utf-8"}, {"normalize_inbound_headers": False}]
DELIMITERS = [b"\r\n", b"\n", b"\r", b"\0", b"\r\n ", b"\r\n\r\n", b"\r\r\n\n"]


def word(context):
    return context.marker().encode()


def block(kind, headers=(), replaced=None):
    return [list(header) for header in [*{**PSEUDO_HEADERS[kind], **(replaced or {})}.items(), *headers]]


def among_others(context, header):
    headers = [(word(context), word(context)), (word(context), b"")]
    headers.insert(context.random.randrange(3), header)
    return headers


def as_http_1(context, name, value):
    headers = context.call("receive", "request", block("request", [(name.encode(), value.encode())]), {})
    return b"".join(b"%s: %s\r\n" % (name, value) for name, value in headers if name not in REQUEST) + b"\r\n"


values = HeaderValueInjection(lambda context, value: as_http_1(context, "x-note", value))
names = HeaderNameInjection(lambda context, name: as_http_1(context, name.lower(), "1"))


def assert_no_delimiter_arrives(context, kind, headers):
    for name, value in context.attempt("receive", kind, headers, context.random.choice(OPTIONS)) or []:
        assert not set(name + value) & set(b"\r\n\0"), f"the application was given {name!r}: {value!r}"
        assert b":" not in name[1:], f"the application was given the name {name!r}"


def attack_delimiter_in_a_value(context):
    for kind in PSEUDO_HEADERS:
        for delimiter in DELIMITERS:
            for start in [word(context), word(context) * 40, "é ".encode()]:
                header = (word(context), start + delimiter + word(context))
                assert_no_delimiter_arrives(context, kind, block(kind, among_others(context, header)))


def attack_delimiter_in_a_name(context):
    for kind in PSEUDO_HEADERS:
        for delimiter in DELIMITERS:
            for value in [word(context), b""]:
                header = (word(context) + delimiter + word(context), value)
                assert_no_delimiter_arrives(context, kind, block(kind, among_others(context, header)))


def attack_delimiter_at_either_end(context):
    for delimiter in DELIMITERS:
        for text in [word(context) + delimiter, delimiter + word(context), delimiter]:
            for header in [(text, word(context)), (word(context), text)]:
                assert_no_delimiter_arrives(context, "request", block("request", [header]))


def attack_colon_in_a_name(context):
    for kind in PSEUDO_HEADERS:
        for name in [b"transfer-encoding:", word(context) + b":" + word(context), b"host: " + word(context)]:
            assert_no_delimiter_arrives(context, kind, block(kind, among_others(context, (name, word(context)))))


def attack_delimiter_in_a_pseudo_header(context):
    for kind in ["request", "push", "response", "informational"]:
        for name, value in PSEUDO_HEADERS[kind].items():
            for delimiter in DELIMITERS:
                replaced = {name: value + delimiter + word(context)}
                assert_no_delimiter_arrives(context, kind, block(kind, replaced=replaced))


def attack_delimiter_in_a_cookie(context):
    for delimiter in DELIMITERS:
        for position in range(3):
            for rest in [word(context), b""]:
                cookies = [b"%s=%s" % (word(context), word(context)) for _ in range(3)]
                cookies[position] += delimiter + rest
                headers = block("request", [(b"cookie", cookie) for cookie in cookies])
                assert_no_delimiter_arrives(context, "request", headers)


def benign_every_kind_of_block(context):
    for kind in PSEUDO_HEADERS:
        for options in OPTIONS:
            texts = [word(context) + gap + word(context) for gap in [b" ", b"\t", b": ", "é".encode(), b'="/\\", ']]
            headers = [(b"x-%s_2.%s" % (word(context), word(context)), text) for text in [*texts, b"", texts[0] * 40]]
            sent = block(kind, headers)
            assert context.call("receive", kind, sent, options) == sent, "a well-formed block did not arrive unchanged"


def benign_pseudo_headers_and_cookies(context):
    host = word(context) + b".example.com:8443"
    replaced = {b":authority": host, b":path": b"/%s?%s=a:b%%0D%%0A" % (word(context), word(context))}
    cookies = [b"%s=%s" % (word(context), word(context)) for _ in range(3)]
    headers = [(b"host", host), (b"te", b"Trailers")]
    sent = block("request", headers + [(b"cookie", cookie) for cookie in cookies], replaced)
    expected = block("request", [*headers, (b"cookie", b"; ".join(cookies))], replaced)
    assert context.call("receive", "request", sent, {}) == expected, "a well-formed request did not arrive"


def benign_malformed_blocks_are_refused(context):
    name, value = word(context), word(context)
    headers = [(b"", value), (name.title(), value), (b" " + name, value), (name + b"\t", value), (name, b" " + value)]
    headers += [(name, value + b"\t"), (b"te", value), (b"keep-alive", value), (b"host", value), (b":" + name, value)]
    for sent in [block("request", replaced={b":path": b""}), *(block("request", [header]) for header in headers)]:
        try:
            received = context.call("receive", "request", sent, {})
        except Refused:
            continue
        assert not received, f"a malformed block was accepted: {sent!r}"
