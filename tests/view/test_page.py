"""The pages in headless Chromium. With SCREENSHOTS set to a folder, pictures of them go there."""

import itertools
import json
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.fakes.anthropic import call, calls, slow
from tests.shop import concern, on_main, raises, rules, ruling, skill

pytestmark = pytest.mark.browser

SCREENSHOTS = os.environ.get("SCREENSHOTS")
MARKUP = "<img src=x onerror=\"document.title='ran'\">"
CALLER = {"path": "report.py", "quote": "print(average([]))", "line": 3}


@pytest.fixture
def review(shop):
    """Returns the JSON report. It runs in a process of its own, because Playwright holds this one's event loop."""
    command = [sys.executable, "-m", "decisis", "review", "-C", shop.path, "--format", "json"]
    return lambda *args: json.loads(subprocess.check_output([*command, *args]))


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


def screenshot(page, name, **options):
    if SCREENSHOTS:
        page.screenshot(path=Path(SCREENSHOTS, f"{name}.png"), **options)


def fits_narrow_and_wide(page, name):
    backgrounds = set()
    for width, scheme in ((1280, "light"), (380, "dark")):
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))
        assert page.locator("html").evaluate("html => html.scrollWidth") <= width
        screenshot(page, f"{name}-{width}", full_page=True)
    assert len(backgrounds) == 2


def open_last_run(page, decisis, shop, address=""):
    page.goto(Path(decisis("view", "-C", shop.path).out.strip()).as_uri() + address)


def marked(page, selector=".marked"):
    return page.locator(f".row{selector} .code").all_text_contents()


def is_in_view(locator):
    return locator.evaluate(
        """node => {
            const box = node.getBoundingClientRect();
            return node.contains(document.elementFromPoint(box.x + 5, box.y + box.height / 2));
        }"""
    )


def test_a_review_is_followed_live_and_takes_a_note(page, model, shop):
    on_main(shop, skill("cart-habits", paths="cart.py"))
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
    assert "/ count" in page.locator(".file .row:has(+ .concern)").inner_text()
    text = page.locator("main").inner_text()
    assert all(part in text for part in ("counted twice · refuted", "cart-habits", "from cache", "$0."))
    assert page.locator(".lane").count() == 4 and page.locator(".stop").is_hidden()
    fits_narrow_and_wide(page, "done")
    page.reload()  # The server is gone by now.
    assert "Review complete: 1 concern" in page.locator("h1").inner_text()


def test_the_stop_button_ends_the_run_with_what_it_has(page, model, shop):
    model.script("correctness", raises(concern()))
    model.script("contract", slow(60, raises()))

    with watching(page, shop) as process:
        page.locator("[data-role=correctness][data-state=done]").wait_for()
        page.get_by_role("button", name="Stop").click()
        page.get_by_text("Review partial: 1 concern").wait_for()

    assert process.returncode == 3 and marked(page) == ["    return total(items) / count"]


def test_a_saved_page_shows_code_and_model_text_as_text(page, decisis, model, shop):
    shop.commit({"<b>.html": f"</script>{MARKUP}\n"})
    raised = concern(path="<b>.html", quote=MARKUP, line=1, title=MARKUP, body=f"`{MARKUP}`", suggestion=MARKUP + "!")
    model.script("correctness", call("read", path="<b>.html"), raises(raised))
    subprocess.run([sys.executable, "-m", "decisis", "review", "-C", shop.path], check=True)

    page.goto(Path(decisis("view").out.strip()).as_uri())

    assert page.locator("main").text_content().count(MARKUP) >= 5
    assert page.title().endswith("decisis") and page.locator("img, form:visible").count() == 0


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

    assert "1 concern" in page.locator("h1").inner_text() and "damaged" in page.locator(".notice:visible").inner_text()


def test_a_live_page_survives_a_reload_lost_polls_a_double_click_and_the_end(page, model, shop):
    noted, lost = threading.Event(), []
    waits = lambda request: (noted.wait(60), call("read", path="report.py"))[1]  # noqa: E731
    model.script("correctness", waits, raises(concern()))

    def lose_the_first_and_the_last(route):
        answer = route.fetch()
        kind = "end" if '"end"' in answer.text() else "other"
        if kind in lost:
            route.fulfill(response=answer)
        else:
            lost.append(kind)
            route.abort()

    with watching(page, shop) as process:
        lane = page.locator("[data-role=correctness]")
        lane.wait_for()
        page.route("**/events/*", lose_the_first_and_the_last)
        page.reload()
        lane.get_by_role("textbox").fill("Who calls it?")
        lane.get_by_role("button").evaluate("button => { button.click(); button.click(); }")
        lane.get_by_text("not read yet").wait_for()
        noted.set()
        command = page.locator(".notice code", has_text="decisis view 2").inner_text()
        page.wait_for_timeout(100)
        page.unroute_all(behavior="ignoreErrors")
        assert command in process.stderr.read()

    assert lost == ["other", "end"] and lane.locator(".note").count() == 1
    assert "1 concern" in page.locator("h1").inner_text()
    page.problems[:] = [problem for problem in page.problems if "ERR_FAILED" not in problem]


def handler(name, edited=False):
    steps = "".join(f"    total += order.{part}_cents\n" for part in ("items", "shipping", "tax", "fee"))
    result = "total / len(order.lines)" if edited else "total // max(len(order.lines), 1)"
    return f"def {name}_share(order):\n    total = 0\n{steps}    return {result}\n"


def test_in_a_large_run_each_concern_is_one_step_from_its_code(page, review, decisis, model, shop):
    names = {f"src/shop/orders/part_{number:02}.py": f"part_{number}" for number in range(59)}
    on_main(shop, {path: handler(name) for path, name in names.items()})
    shop.git("merge", "-q", "--no-edit", "main")
    shop.commit({path: handler(name, edited=True) for path, name in names.items()})
    quote, paths = "    return total / len(order.lines)", list(names)

    def on(number, severity, title):
        body = f"`{names[paths[number]]}_share` now returns a float, and `charge()` sends it on as a number of cents."
        fix = "    return total // max(len(order.lines), 1)"
        return concern(path=paths[number], quote=quote, severity=severity, title=title, body=body, suggestion=fix)

    raised = [on(4 * n, "important", f"Share {4 * n} is no longer whole cents") for n in range(11)]
    raised.append(on(58, "blocker", "An order without lines divides by zero") | {"evidence": [CALLER]})
    raised += [on(1, "important", "Can a refund reach this?"), on(2, "nit", "Name the divisor"), on(3, "nit", "Slow")]
    model.script("correctness", raises(*raised))
    summary = "Simplifies how an order's total is shared among its lines, in 59 modules and in the cart's average."
    model.script("contract", call("submit_concerns", concerns=[], summary=summary))
    verdicts = [*map(ruling, range(1, 13)), ruling(13, "unsure"), ruling(14), ruling(15, "unfounded")]
    model.script("verifier", rules(*verdicts))
    report = review()
    assert (len(report["files"]), len(report["concerns"])) == (60, 12)

    open_last_run(page, decisis, shop)

    assert re.fullmatch(rf"{shop.path.name} · topic · \d+ \w+ 20\d\d.*", page.locator(".place").inner_text())
    assert page.locator("nav h2").all_inner_texts() == ["Concerns", "Questions", "Minor points"]
    assert (page.locator(".file").count(), page.locator(".file[open]").count()) == (60, 13)
    for width, scheme in itertools.product((1280, 380), ("light", "dark")):
        page.set_viewport_size({"width": width, "height": 760})
        page.emulate_media(color_scheme=scheme)
        open_last_run(page, decisis, shop)
        worst = page.locator("nav li a").first
        assert (
            "without lines" in worst.inner_text()
            and is_in_view(worst)
            and is_in_view(page.locator(".overview", has_text=summary))
        )
        assert page.locator("html").evaluate("html => html.scrollWidth") <= width
        screenshot(page, f"large-{width}-{scheme}-top")
        worst.click()
        screenshot(page, f"large-{width}-{scheme}-blocker")
        visited = []
        for _ in range(14):
            assert is_in_view(page.locator(".row.current")) and is_in_view(page.locator(".concern:focus h3"))
            visited.append(page.url.partition("#concern-")[2])
            page.keyboard.press("j")
        assert visited[:13] == [each["id"] for each in (*report["concerns"], *report["questions"])]
        page.get_by_role("link", name="1 dropped").click()
        screenshot(page, f"large-{width}-{scheme}-dropped")
    page.goto("about:blank")
    open_last_run(page, decisis, shop, f"#concern-{visited[-1]}")
    assert "Name the divisor" in page.locator(".concern:focus").inner_text() and is_in_view(
        page.locator(".row.current")
    )


def test_a_concern_shows_its_code_past_a_hunk_outside_the_diff_and_in_a_renamed_file(
    page, review, decisis, model, shop
):
    shop.git("mv", "cart.py", "basket.py")
    past = ["    return total(items) / count", "", "", "SETTING_0 = 0", "SETTING_1 = 1", "SETTING_2 = 2"]
    removed = concern(quote="    if not items:", line=6, title="The guard is gone")
    model.script(
        "correctness", raises(concern(path="basket.py", quote="\n".join(past)), removed, concern(**CALLER, title="Far"))
    )
    review()

    open_last_run(page, decisis, shop)

    renamed = page.locator(".file", has_text="cart.py → basket.py")
    broken_import = "    count = len(items)"  # A static check reports here that `cart` is gone.
    assert marked(renamed) == ["    if not items:", broken_import, *past] and renamed.locator(".concern").count() == 3
    assert renamed.locator(".gap").count() == 1
    assert marked(page.locator(".file", has_text="quoted lines only")) == [CALLER["quote"]]


def test_the_changed_part_of_a_long_line_is_marked_and_every_cut_is_named(page, review, decisis, shop):
    def lines(end):
        return f"A = '{'word ' * 113}{end}'\nB = 1\nC = '{'word ' * 9_000}{end}'\n"

    on_main(shop, {"long.py": lines("old")})
    shop.git("merge", "-q", "--no-edit", "main")
    shop.commit({"long.py": f"{lines('new')}D = '{'x ' * 2_000}'\n"})
    review("--no-model")

    open_last_run(page, decisis, shop)

    file = page.locator(".file", has_text="long.py")
    file.locator("summary").click()
    assert file.locator("mark").all_inner_texts() == ["old", "new", "old", "new"]
    assert file.locator(".cut").count() == 3
    fits_narrow_and_wide(page, "long")


def test_rows_go_to_concerns_first(page, review, decisis, shop):
    shop.write({"a.py": "\n" * 4_990, "long.py": "\n" * 6_000 + "before = 1\nmissing()\n"})
    shop.write({"z.py": "\n" * 100 + "absent()\n"})
    review("--no-model")

    open_last_run(page, decisis, shop)

    assert marked(page) == ["missing()", "absent()"] and page.get_by_text("before = 1").is_visible()
    assert "5,991 rows are left out" in page.locator(".file", has_text="long.py").inner_text()
    assert "4,990 rows are left out" in page.locator(".file", has_text="a.py").text_content()
    assert page.get_by_text("92 more rows").is_visible()


def test_a_concern_says_all_that_the_terminal_says(page, review, decisis, model, shop):
    on_main(shop, {".decisis/DECISIONS.md": "## D-001: An empty cart costs nothing\n"})
    guard = {"path": "cart.py", "quote": "    if not items:", "line": 6}
    model.script("correctness", raises(concern(evidence=[guard], delete_lines=True, decisions=["D-001"])))
    model.script("contract", raises(concern(title="Division by zero")))
    model.script("verifier", rules(ruling(1), ruling(2, duplicate_of="c1")))
    review()

    open_last_run(page, decisis, shop)

    card = page.locator(".file .concern").inner_text()
    assert all(part in card for part in ("cart.py:6 (base", "delete these lines", "decision D-001"))
    assert "Division by zero · the same as another concern" in page.locator("#dropped").inner_text()
    assert marked(page.locator("#dropped")) == [concern()["quote"]]


def test_a_log_of_the_first_release_opens_whole(page, decisis, tmp_path):
    stored = Path(__file__).parents[1] / "stored/v1/run.jsonl"
    *events, diff, last = map(json.loads, stored.read_text().splitlines())
    diff["files"][0]["hunks"][0].append([12, 11, "x" * 400])
    [first] = last["report"]["concerns"]
    last["report"]["dropped"] = [first | {"title": "Small"}, first | {"title": "Twice", "verdict": "duplicate"}]
    (tmp_path / "run.jsonl").write_text("\n".join(map(json.dumps, (*events, diff, last))))
    sample, extended = (Path(decisis("view", log).out.strip()) for log in (stored, tmp_path / "run.jsonl"))

    page.goto(sample.as_uri())

    assert page.title().startswith("shop · 26 Dec 2026") and marked(page) == [first["code"]]
    assert (page.locator(".row").count(), page.locator(".call").count(), page.locator(".notice:visible").count()) == (
        11,
        1,
        0,
    )
    assert first["title"] in page.locator(".row.marked + .concern").inner_text()
    fits_narrow_and_wide(page, "first-release")
    page.goto(extended.as_uri())
    assert "Small" in page.locator("nav section", has_text="Minor points").inner_text()
    assert "Twice" in page.locator("#dropped").inner_text() and page.locator(".cut").count() == 1
