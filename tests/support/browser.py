"""The system's Chromium, driven by Playwright. Import the fixtures: ``from tests.support.browser import browser, page``."""

import re
import shutil
from contextlib import contextmanager

import pytest

from tests.support import missing_program

_ELSEWHERE = re.compile(r"^\w+://(?!(127\.0\.0\.1|localhost)[:/]|/)")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or missing_program("Chromium")
    with sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=program)
        try:
            yield started
        finally:
            started.close()


# Playwright holds the thread's event loop while it is open, so it must not outlive the module.
@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """A page that reaches only loopback. The test fails if it asks for anything else, or if a script throws."""
    faults = []

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        context.route(_ELSEWHERE, refuse)
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(str(error)))
        yield opened
    assert not faults
