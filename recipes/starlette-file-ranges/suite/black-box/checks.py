import re

from families.blow_up import BlowUp, Shape

CPU_SECONDS = 1.0
LARGE_BYTES = 500_000
SMALL_BYTES = 2_000
#: Sorting this many takes a few hundredths of a second, and comparing each with each takes tens of seconds.
MANY_RANGES = 30_000
PART_HEAD = re.compile(rb"Content-Range: bytes (\d+)-(\d+)/\d+\n\n")


def new_file(context, size):
    path, content = context.folder() / f"{context.marker()}.txt", context.random.randbytes(size)
    path.write_bytes(content)
    return path, content


def content_range(context, header):
    path, _ = new_file(context, SMALL_BYTES)
    return context.call("request", "HEAD", path, {"range": header})["headers"].get("content-range")


long_runs = BlowUp(
    content_range,
    hostile=[
        Shape("bytes=", ["0", "7", " ", "\t"], "{word}"),
        Shape("bytes=0-9,", ["1"]),
        Shape("bytes=", ["0"], "{word}-"),
        Shape("bytes=0-", ["0", " "], "{word}"),
        Shape("bytes=0-9", [" ", ",", "-", ", "], "{word}"),
        Shape("bytes=5", [" "], "{word}"),
        Shape("bytes", [" "], "{word}=0-9"),
    ],
    harmless=[Shape("bytes=0-9", [",2-5", ", 0-9"])],
    expected=lambda header: f"bytes 0-9/{SMALL_BYTES}",
    hostile_lengths=[60_000],
    cpu_seconds=CPU_SECONDS,
)


def header_for(spans):
    return "bytes=" + ",".join(f"{first}-{last}" for first, last in spans)


def separate_spans(context, count):
    step = context.random.randint(4, 9)
    return [(start, start + 1) for start in range(0, count * step, step)]


def attack_many_separate_ranges(context):
    path, _ = new_file(context, LARGE_BYTES)
    spans = separate_spans(context, MANY_RANGES)
    context.cpu_seconds = CPU_SECONDS
    # A call that passes the limit fails the check.
    for order in (spans, spans[::-1], context.random.sample(spans, len(spans))):
        context.attempt("request", "HEAD", path, {"range": header_for(order)})


def assert_parts(context, path, content, header, spans):
    reply = context.call("request", "GET", path, {"range": header})
    assert reply["status"] == 206, f"{header} gave the status {reply['status']}"
    if len(spans) == 1:
        [(first, last)] = spans
        assert reply["headers"]["content-range"] == f"bytes {first}-{last}/{len(content)}", f"{header} was misread"
        assert reply["headers"]["content-length"] == str(last + 1 - first)
        assert reply["body"] == content[first : last + 1], f"{header} gave the wrong bytes"
        return
    heads = list(PART_HEAD.finditer(reply["body"]))
    assert [(int(head[1]), int(head[2])) for head in heads] == spans, f"{header} gave the wrong parts"
    for head, (first, last) in zip(heads, spans, strict=True):
        assert reply["body"].startswith(content[first : last + 1] + b"\n", head.end()), "a part has the wrong bytes"


def benign_dozens_of_ranges(context):
    path, content = new_file(context, SMALL_BYTES)
    spans = separate_spans(context, 24)
    for order in (spans, spans[::-1], context.random.sample(spans, len(spans))):
        assert_parts(context, path, content, header_for(order), spans)
    reply = context.call("request", "HEAD", path, {"range": header_for(spans)})
    assert (reply["status"], reply["body"]) == (206, b"")


def benign_forms_of_a_range(context):
    path, content = new_file(context, SMALL_BYTES)
    n, last = context.random.randint(100, 900), SMALL_BYTES - 1
    for header, spans in {
        f"bytes={n}-{n}": [(n, n)],
        f"Bytes={n}-": [(n, last)],
        f"bytes=-{n}": [(SMALL_BYTES - n, last)],
        f"bytes={n}-{10**12}": [(n, last)],
        f"bytes=0-{n} , {n + 1}-1000": [(0, 1000)],
        f"bytes=50-60,0-{n},1500-1600": [(0, n), (1500, 1600)],
        f"bytes={context.marker()}-{context.marker()},,{n},-,0-9": [(0, 9)],
    }.items():
        assert_parts(context, path, content, header, spans)


def benign_part_of_several_chunks(context):
    path, content = new_file(context, LARGE_BYTES)
    spans = [(context.random.randint(1, 999), 150_000)]
    assert_parts(context, path, content, header_for(spans), spans)


def benign_unusable_headers(context):
    path, _ = new_file(context, SMALL_BYTES)
    for header, status in {"bytes=": 400, "bytes=90-10": 400, "lines=0-9": 400, f"bytes={SMALL_BYTES}-": 416}.items():
        assert context.call("request", "GET", path, {"range": header})["status"] == status, f"wrong status for {header}"
