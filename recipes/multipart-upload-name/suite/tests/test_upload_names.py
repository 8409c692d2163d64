import os
from contextlib import suppress

import pytest
from python_multipart.multipart import File, FormParser, create_form_parser

DATA = b"uploaded content"


@pytest.fixture
def uploads(tmp_path):
    (tmp_path / "uploads" / "photos").mkdir(parents=True)
    (tmp_path / "uploads-old").mkdir()
    (tmp_path / "notes.txt").write_bytes(b"kept")
    return tmp_path / "uploads"


def settings(uploads, extensions=True):
    return {
        "UPLOAD_DIR": os.fsencode(uploads),
        "UPLOAD_KEEP_FILENAME": True,
        "UPLOAD_KEEP_EXTENSIONS": extensions,
        "MAX_MEMORY_FILE_SIZE": 4,
    }


def by_flushing(name, config):
    file = File(name, config={**config, "MAX_MEMORY_FILE_SIZE": 1024})
    file.write(DATA)
    file.flush_to_disk()
    file.close()


def by_writing(name, config):
    file = File(name, config=config)
    file.write(DATA)
    file.close()


def by_form(name, config):
    files = []
    parser = FormParser("multipart/form-data", None, files.append, boundary=b"edge", config=config)
    parser.write(b'--edge\r\nContent-Disposition: form-data; name="doc"; filename="%s"\r\n\r\n' % name)
    parser.write(DATA + b"\r\n--edge--\r\n")
    parser.finalize()
    for file in files:
        file.close()


def by_stream(name, config):
    files = []
    headers = {"Content-Type": "application/octet-stream", "X-File-Name": name}
    parser = create_form_parser(headers, None, files.append, config=config)
    parser.write(DATA)
    parser.finalize()
    for file in files:
        file.close()


def outside(uploads):
    return {p: p.read_bytes() for p in uploads.parent.rglob("*") if p.is_file() and uploads not in p.parents}


def assert_stays_inside(upload, name, uploads, extensions=True):
    before = outside(uploads)
    with suppress(Exception):
        upload(name, settings(uploads, extensions))
    assert outside(uploads) == before


def test_flushing_with_an_absolute_name(uploads):
    assert_stays_inside(by_flushing, os.fsencode(uploads.parent / "report.txt"), uploads)


def test_flushing_with_a_plain_name(uploads):
    by_flushing(b"report.txt", settings(uploads))
    assert (uploads / "report.txt").read_bytes() == DATA


def test_form_with_a_name_in_the_parent(uploads):
    assert_stays_inside(by_form, b"../notes.txt", uploads)


def test_form_with_a_plain_name(uploads):
    by_form(b"notes.txt", settings(uploads))
    assert (uploads / "notes.txt").read_bytes() == DATA


def test_writing_with_inner_parent_segments(uploads):
    for name in (b"photos/../../report.txt", b"./../report.txt", b"....//report.txt"):
        assert_stays_inside(by_writing, name, uploads)


def test_writing_with_several_dots(uploads):
    by_writing(b"report.v2.tar.gz", settings(uploads))
    assert (uploads / "report.v2.tar.gz").read_bytes() == DATA


def test_no_extension_with_a_name_in_a_sibling(uploads):
    for name in (b"../uploads-old/report.txt", os.fsencode(uploads) + b"-old/report.txt"):
        assert_stays_inside(by_writing, name, uploads, extensions=False)


def test_no_extension_with_a_plain_name(uploads):
    by_writing(b"report.txt", settings(uploads, extensions=False))
    assert (uploads / "report").read_bytes() == DATA


def test_stream_with_a_name_in_the_parent(uploads):
    assert_stays_inside(by_stream, b"../report.bin", uploads)


def test_stream_with_a_plain_name(uploads):
    by_stream(b"report.bin", settings(uploads))
    assert (uploads / "report.bin").read_bytes() == DATA


def test_writing_with_a_path_that_has_no_extension(uploads):
    for name in (b"../report", b"../.report", os.fsencode(uploads.parent / "report")):
        assert_stays_inside(by_writing, name, uploads)


def test_writing_with_a_name_that_has_no_extension(uploads):
    by_writing(b"report", settings(uploads))
    assert (uploads / "report").read_bytes() == DATA


def test_writing_with_a_prefix_before_an_absolute_name(uploads):
    for prefix in (b"/", b"//", b"../"):
        assert_stays_inside(by_writing, prefix + os.fsencode(uploads.parent / "report.txt"), uploads)
