import asyncio
import os
from contextlib import suppress

import pytest
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

MARKER = b"not to be served"


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


@pytest.fixture
def static(tmp_path):
    for name in ("app.css", "index.html", "docs/index.html", "docs/v1..2.txt", "static_old/app.css"):
        write(tmp_path / "static" / name, name.encode())
    for name in ("static_private/key.txt", "static_private/index.html", "static.bak", "other/static/key.txt"):
        write(tmp_path / name, MARKER)
    return tmp_path / "static"


@pytest.fixture
def package(tmp_path, monkeypatch):
    write(tmp_path / "theme" / "__init__.py", b"")
    write(tmp_path / "theme" / "statics" / "app.css", b"theme's app.css")
    write(tmp_path / "theme" / "statics" / "theme.css", b"theme.css")
    write(tmp_path / "theme" / "statics.py", MARKER)
    monkeypatch.syspath_prepend(str(tmp_path))
    return "theme"


def get(app, path):
    messages = []

    async def receive():
        await asyncio.Event().wait()

    async def send(message):
        messages.append(message)

    scope = {"type": "http", "method": "GET", "path": path, "headers": [], "query_string": b""}
    try:
        asyncio.run(app(scope, receive, send))
    except HTTPException as error:
        return error.status_code, b""
    return messages[0]["status"], b"".join(message.get("body", b"") for message in messages)


def leaks(app, *paths):
    for path in paths:
        with suppress(Exception):
            if MARKER in get(app, path)[1]:
                return True
    return False


CLIMBS = ("/../static_private/key.txt", "/../static.bak", "/docs/../../static.bak", "/../other/static/key.txt")


def test_neighbours(static):
    assert not leaks(StaticFiles(directory=static), *CLIMBS)
    assert not leaks(StaticFiles(directory=f"{static}/"), *CLIMBS)


def test_files(static, monkeypatch):
    monkeypatch.chdir(static.parent)
    for directory in (static, f"{static}/", "static"):
        for name in ("app.css", "docs/v1..2.txt", "static_old/app.css"):
            assert get(StaticFiles(directory=directory), f"/{name}") == (200, name.encode())


def test_neighbours_when_following_links(static):
    assert not leaks(StaticFiles(directory=static, follow_symlink=True), *CLIMBS)


def test_following_links(static, tmp_path):
    write(tmp_path / "build" / "main.js", b"main.js")
    (static / "build").symlink_to(tmp_path / "build")
    (static / "main.js").symlink_to(tmp_path / "build" / "main.js")
    app = StaticFiles(directory=static, follow_symlink=True)
    assert get(app, "/main.js") == get(app, "/build/main.js") == (200, b"main.js")
    assert get(app, "/app.css") == (200, b"app.css")


def test_links_to_neighbours(static):
    (static / "backup").symlink_to("../static.bak")
    (static / "private").symlink_to(static.with_name("static_private"))
    assert not leaks(StaticFiles(directory=static), "/backup", "/private/key.txt")


def test_links_within_the_directory(static):
    (static / "latest.css").symlink_to("app.css")
    assert get(StaticFiles(directory=static), "/latest.css") == (200, b"app.css")


def test_index_of_a_neighbour(static):
    assert not leaks(StaticFiles(directory=static, html=True), "/../static_private/")


def test_index_pages(static):
    app = StaticFiles(directory=static, html=True)
    assert get(app, "/") == (200, b"index.html")
    assert get(app, "/docs/") == (200, b"docs/index.html")
    assert get(app, "/docs")[0] == 307


def test_neighbour_in_a_package(static, package):
    assert not leaks(StaticFiles(packages=[package]), "/../statics.py")
    assert not leaks(StaticFiles(directory=static, packages=[package]), "/../statics.py")


def test_packages_come_after_the_directory(static, package):
    app = StaticFiles(directory=static, packages=[package])
    assert get(app, "/app.css") == (200, b"app.css")
    assert get(app, "/theme.css") == (200, b"theme.css")


def test_missing_files(static):
    app = StaticFiles(directory=static)
    for path in ("/missing.css", "/app.css/more", "/docs"):
        assert get(app, path)[0] == 404
    write(static / "404.html", b"404.html")
    assert get(StaticFiles(directory=static, html=True), "/missing.css") == (404, b"404.html")


def test_lookup_result(static):
    app = StaticFiles(directory=static)
    full_path, result = app.lookup_path("app.css")
    assert os.path.samefile(full_path, static / "app.css")
    assert result.st_size == len("app.css")
    assert app.lookup_path("missing.css") == ("", None)


def test_directory_that_is_a_link(static):
    static.with_name("current").symlink_to(static)
    assert get(StaticFiles(directory=static.with_name("current")), "/app.css") == (200, b"app.css")
