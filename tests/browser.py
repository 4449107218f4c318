"""A real browser, for the report and the marking page."""

import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def chromium():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        # With no name resolving, neither the page nor the browser's own services can reach the network.
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=executable, args=[only_loopback])
        yield browser
        browser.close()
