"""Debian's Chromium, signed in to a stack's console, noting all that goes wrong in it."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.programs import needs_working, require

expect.set_options(timeout=90_000)
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or "chromium"
needs_chromium = needs_working("Chromium", [CHROMIUM, "--version"])
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Only serious and critical faults count, so rules of a lesser impact need not run.
AXE_RUN = """axe.run({
    resultTypes: ["violations"],
    rules: Object.fromEntries(
        axe._audit.rules
            .filter((rule) => ["minor", "moderate"].includes(rule.impact))
            .map((rule) => [rule.id, {enabled: false}])
    ),
}).then((result) => result.violations)"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=[*QUIET, "--disable-gpu"]
        )
        yield browser
        browser.close()


def tab(browser, **options):
    """`faults` gathers its errors, and `requests` every address that it asked for."""
    page = browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options).new_page()
    page.set_default_timeout(90_000)
    page.faults, page.requests = [], []
    page.on("console", lambda said: said.type == "error" and page.faults.append(said.text))
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("request", lambda request: page.requests.append(request.url))
    return page


def install_axe(folder):
    command = [
        "npm",
        "install",
        "--silent",
        "--no-audit",
        "--prefix",
        os.fspath(folder),
        "axe-core@4.14.1",
    ]
    require("npm", *command)
    return (folder / "node_modules/axe-core/axe.min.js").read_text("utf-8")


def violations(page, axe):
    page.evaluate(f"() => {{ {axe} }}")
    found = page.evaluate(AXE_RUN)
    serious = (one for one in found if one["impact"] in ("serious", "critical"))
    return [(one["id"], one["nodes"][0]["html"][:150]) for one in serious]
