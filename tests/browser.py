"""Fixtures that drive Chromium. One module's tests share a page, which is slow to start."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

BROWSERS = "chromium", "google-chrome"


@pytest.fixture(scope="module")
def shared_page():
    """A page, and a list of its errors, its dialogs and its requests to the network."""
    program = next(filter(None, map(shutil.which, BROWSERS)))
    with sync_playwright() as playwright:
        page, trouble = playwright.chromium.launch(executable_path=program).new_page(), []
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        for event in "pageerror", "dialog", "requestfailed":
            page.on(event, lambda what: trouble.append(what))
        page.on(
            "request", lambda to: to.url.startswith(("file:", "data:")) or trouble.append(to.url)
        )
        yield page, trouble


@pytest.fixture
def tab(shared_page):
    """The page as on a desktop, in the light scheme. Any trouble in it fails the test."""
    page, trouble = shared_page
    trouble.clear()
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(color_scheme="light")
    yield page
    page.evaluate("location.protocol === 'file:' && sessionStorage.clear()")
    assert trouble == []
