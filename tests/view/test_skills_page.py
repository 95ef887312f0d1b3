"""The skills page in a browser, on a ledger that learning wrote."""

from pathlib import Path

import pytest

from tests.team import NAIVE, module, pupil, teaches
from tests.view.test_page import MARKUP, fits_narrow_and_wide

pytestmark = pytest.mark.browser


@pytest.fixture
def learned(team, action, model, decisis):
    """The page's address and the last thread. It comes before `page`, whose event loop would be in the way."""
    team.learn(team.corrected(), learn="commit")
    model.default = lambda request: teaches() if request.role == "learner" else pupil(request)
    for month, name in enumerate("ab", 2):
        pull = team.open({f"billing/{name}.py": module(NAIVE)})
        action(pull)
        pull.reply("maria", pull.review_comments[0], f"Local on purpose. {MARKUP}")
        event = team.merge(pull)
        pull.merged_at = f"2026-0{month}-05T00:00:00Z"
        action.on("push", event)
    return Path(decisis("view", "--skills", "-C", team.repo.path).out.strip()).as_uri(), pull.review_comments[0]


def test_it_has_charts_reasons_and_a_search_by_words(learned, page):
    address, thread = learned

    page.goto(address)

    reviewed = page.locator("figure", has_text="Pull requests reviewed")
    assert reviewed.locator(".column b").all_inner_texts() == ["0", "1", "1"]
    assert page.get_by_role("img", name="2026-03, fixed: 0%, dismissed: 100%, ignored: 0%").count() == 1
    fits_narrow_and_wide(page, "skills")
    page.get_by_role("searchbox").fill("Regions  compared TIMESTAMPS")
    reasons = page.locator(".skill").get_by_role("link", name=MARKUP)
    assert reasons.count() == 2 and reasons.last.get_attribute("href") == thread["html_url"]
    page.get_by_role("searchbox").fill("xylophone")
    assert page.get_by_role("status").inner_text() == 'No match for "xylophone".'
