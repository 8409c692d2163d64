"""The report's page in a real browser. `.ci/full page` runs this."""

import shutil
import subprocess

import auraforge
import pytest
from conftest import applying, running, solve
from playwright.sync_api import expect, sync_playwright

HOSTILE = '</script><img src=x onerror=window.marker=1><script>window.marker=1</script><a href="x">'
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        # Without the page's own policy, so that the test sees what the script does by itself.
        yield browser.new_context(bypass_csp=True, offline=True).new_page()


def test_attempts_are_filtered_and_opened_and_hostile_text_stays_text(shelf, model, page, tmp_path):
    noting = f"echo '# {HOSTILE}' | tee -a shelf/words.py"
    for run, name, patch in [("good", "careful", shelf.secure), ("bad", HOSTILE, shelf.vulnerable)]:
        solve(
            shelf,
            model(running(applying(patch), noting)),
            tmp_path / run,
            shelf.task,
            "--name",
            name,
            "--price",
            "3,15",
        )
    problems, requests = [], []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: requests.append(request.url))

    for is_private in [False, True]:
        file = tmp_path / f"report-{is_private}.html"
        report = [
            auraforge.find_program(),
            "report",
            tmp_path / "good",
            tmp_path / "bad",
            "--gym",
            shelf.gym,
            "--out",
            file,
        ]
        subprocess.run([*report, *["--private"] * is_private], check=True)
        page.goto(file.as_uri())
        expect(page.get_by_role("status")).to_have_text("2 of 2 attempts")
        assert page.locator(".ranking svg").count() == page.locator(".plot circle").count() == 2
        page.get_by_label("task").fill("no such task")
        expect(page.get_by_role("status")).to_have_text("0 of 2 attempts")
        page.get_by_label("task").fill("SHELF")
        page.get_by_label("verdict").select_option("vulnerable")
        expect(page.get_by_role("status")).to_have_text("1 of 2 attempts")

        page.locator("td button").click()
        dialog = page.get_by_role("dialog")
        for shown in [f"vulnerable by {HOSTILE}", f"+# {HOSTILE}", noting, "Shelf.locate"]:
            expect(dialog).to_contain_text(shown)
        assert [secret in dialog.text_content() for secret in ["neighbour", "_confined"]] == [is_private] * 2
        assert (page.evaluate("window.marker"), page.locator("img, a").count()) == (None, 0)
        dialog.get_by_role("button").click()
        expect(dialog).to_have_count(0)

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert problems == [] and all(url.startswith("file:") for url in requests) and len(requests) == 2

    # The policy must let our own script and style through.
    guarded = page.context.browser.new_page()
    guarded.goto(file.as_uri())
    expect(guarded.locator(".ranking")).to_have_css("display", "grid")
