"""The pages in headless Chromium. With SCREENSHOTS set to a folder, pictures of them go there."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.fakes.anthropic import call, calls, slow
from tests.shop import concern, raises, rules, ruling

pytestmark = pytest.mark.browser

SCREENSHOTS = os.environ.get("SCREENSHOTS")
MARKUP = "<img src=x onerror=\"document.title='ran'\">"
CALLER = {"path": "report.py", "quote": "print(average([]))", "line": 3}


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(viewport={"width": 1280, "height": 800})
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on(
            "request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "file:")) or problems.append(sent.url)
        )
        yield page
        assert problems == []


@contextmanager
def watching(page, shop):
    command = [sys.executable, "-m", "decisis", "review", "--watch", "-C", shop.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            page.goto(process.stderr.readline().split()[-1])
            yield process
            process.communicate(timeout=30)
        finally:
            process.kill()


def fits_narrow_and_wide(page, name):
    backgrounds = set()
    for width, scheme in ((1280, "light"), (380, "dark")):
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))
        assert page.locator("html").evaluate("html => html.scrollWidth") <= width
        if SCREENSHOTS:
            page.screenshot(path=Path(SCREENSHOTS, f"{name}-{width}.png"), full_page=True)
    assert len(backgrounds) == 2


def test_a_review_is_followed_live_and_takes_a_note(page, model, shop):
    noted = threading.Event()
    looks = calls(("read", {"path": "cart.py"}), ("find_references", {"name": "average"}))
    waits = lambda request: (noted.wait(60), call("read", path="report.py"))[1]  # noqa: E731
    model.script("correctness", looks, waits, raises(concern(evidence=[CALLER])))
    slower = concern(quote="count = len(items)", line=6, severity="important", title="The cart is counted twice")
    model.script("performance", call("grep", pattern="len\\("), raises(slower))
    model.script("contract", call("history", path="cart.py", start_line=5, end_line=7), raises())
    refuted = ruling(2, "refuted", evidence=[{"path": "cart.py", "quote": "count = len(items)", "line": 6}])
    model.script("verifier", call("read", path="report.py"), rules(ruling(1), refuted))

    with watching(page, shop) as process:
        lane = page.locator("[data-role=correctness]")
        lane.locator(".call.answered", has_text="read cart.py").wait_for()
        lane.get_by_role("textbox").fill("Who calls it?")
        lane.get_by_role("button").click()
        lane.get_by_text("not read yet").wait_for()
        fits_narrow_and_wide(page, "live")
        noted.set()
        page.get_by_text("Review complete: 1 concern").wait_for()

    assert process.returncode == 0 and "Who calls it?" in model.of("correctness")[-1].text
    assert "Who calls it?" not in model.of("verifier")[0].text and lane.locator(".note").inner_text().endswith("· read")
    assert "/ count" in page.locator(".row:has(+ .concern)").inner_text()
    text = page.locator("main").inner_text()
    assert all(part in text for part in ("counted twice · refuted", "lost-guarantees", "from cache", "$0."))
    assert page.locator(".lane").count() == 4 and page.locator(".stop").is_hidden()
    fits_narrow_and_wide(page, "done")


def test_the_stop_button_ends_the_run_with_what_it_has(page, model, shop):
    model.script("correctness", raises(concern()))
    model.script("contract", slow(60, raises()))

    with watching(page, shop) as process:
        page.locator("[data-role=correctness][data-state=done]").wait_for()
        page.get_by_role("button", name="Stop").click()
        page.get_by_text("Review partial: 1 concern").wait_for()

    assert process.returncode == 3


def test_a_saved_page_shows_code_and_model_text_as_text(page, decisis, model, shop):
    shop.commit({"<b>.html": f"</script>{MARKUP}\n"})
    raised = concern(path="<b>.html", quote=MARKUP, line=1, title=MARKUP, body=f"`{MARKUP}`", suggestion=MARKUP + "!")
    model.script("correctness", call("read", path="<b>.html"), raises(raised))
    subprocess.run([sys.executable, "-m", "decisis", "review", "-C", shop.path], check=True)

    page.goto(Path(decisis("view").out.strip()).as_uri())

    assert page.locator("main").text_content().count(MARKUP) >= 5
    assert (page.title(), page.locator("img").count(), page.locator("form:visible").count()) == ("decisis", 0, 0)


def test_a_concern_in_a_file_too_long_to_show_stays_with_its_file(page, decisis, shop):
    shop.write({"long.py": "missing()\n" + "\n" * 5_000})
    subprocess.run([sys.executable, "-m", "decisis", "review", "-C", shop.path], check=True)

    page.goto(Path(decisis("view").out.strip()).as_uri())

    assert "missing" in page.locator(".file", has_text="Too long").locator(".concern").inner_text()


def test_a_late_note_is_marked_and_a_damaged_line_spoils_nothing_else(page, decisis, model, shop):
    noted = threading.Event()
    model.script("contract", lambda request: (noted.wait(60), raises(concern()))[1])
    with watching(page, shop):
        lane = page.locator("[data-role=contract]")
        page.locator("[data-role=performance][data-state=done]").wait_for()
        lane.get_by_role("textbox").fill("Wait")
        lane.get_by_role("button").click()
        lane.get_by_text("not read yet").wait_for()
        noted.set()
        lane.get_by_text("too late").wait_for()
    [log] = Path(os.environ["HOME"], ".cache/decisis/runs").glob("*.jsonl")
    log.write_text(log.read_text().replace("\n", '\n{"kind": "call", "role": "contract"}\n', 1))

    page.goto(Path(decisis("view").out.strip()).as_uri())

    assert "1 concern" in page.locator("h1").inner_text() and "damaged" in page.locator(".notice").inner_text()
