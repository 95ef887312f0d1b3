import shutil

import pytest


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(viewport={"width": 1280, "height": 800})
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.problems = problems
        page.on(
            "request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "file:")) or problems.append(sent.url)
        )
        yield page
        assert problems == []
