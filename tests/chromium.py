"""A page in Chromium that can reach one origin and nothing else."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.conftest import needs

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextmanager
def chromium_page(origin, width=1400, height=720):
    """The page lists the requests that it was `refused`, and its scripts' `errors`."""
    needs(CHROMIUM, "pages are tested in Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.refused, page.errors = [], []

        def route(asked):
            if asked.request.url.startswith(origin):
                return asked.continue_()
            page.refused.append(asked.request.url)
            return asked.abort()

        page.route("**/*", route)
        page.on("pageerror", lambda error: page.errors.append(error))
        yield page
        browser.close()


def save_picture(page, name):
    if folder := os.environ.get("GRAPHREC_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")
