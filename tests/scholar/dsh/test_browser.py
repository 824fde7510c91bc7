"""The tab and the settings card in Chromium, in `dsh web` as `scholar dsh develop` starts it."""

import os
import pty
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
from playwright.sync_api import expect

from scholar.dsh.profiles import DshProfile
from tests.browsers import chromium, needs_chromium, tab
from tests.lab import eventually
from tests.scholar.dsh.hosts import confine
from workers.stack.client import running_stack

MEND = Path(__file__).with_name("mend.cjs")
NAME = "Moths <img src=x> & lamps"


@contextmanager
def developing(studio, model, folder):
    """Yields the address that signs in, and the process."""
    rows = [
        {"id": "directory-picker", "disabled": True},
        {"id": "workspace-controller", "config": {"documentsDirectory": str(folder)}},
        {"id": "ui-plugin-manager", "config": {"registryProbeEnabled": False}},
    ]
    env = studio.env | confine(studio.home.root / "dsh-development", model.url, *rows)
    env |= {"HOME": str(folder), "NODE_OPTIONS": f'--require "{MEND}"'}
    log, terminal = folder / "log", pty.openpty()
    with log.open("w") as out:
        command = studio.command("dsh", "develop")
        process = psutil.Popen(
            command, env=env, cwd=folder, stdin=terminal[1], stdout=out, stderr=subprocess.STDOUT
        )
    try:
        eventually(lambda: "token=" in log.read_text() or process.poll() is not None)
        found = re.search(r"http://\S+token=\S+", log.read_text())
        assert found, log.read_text()
        yield found[0], process
    finally:
        process.kill()
        process.wait()
        for end in terminal:
            os.close(end)


@needs_chromium
def test_the_tab_creates_a_project_and_the_card_moves_its_link(studio, model, tmp_path):
    studio.get("projects")
    console = running_stack(studio.home).replace("127.0.0.1", "localhost")
    with developing(studio, model, tmp_path) as (url, process), chromium() as browser:
        listening = (one for one in process.net_connections() if one.status == "LISTEN")
        assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
        route = url.partition("?")[0] + "api/scholar"
        assert httpx.post(route, json={}, trust_env=False).status_code == 401

        page = tab(browser, reduced_motion="reduce")
        page.goto(url)
        # Without a graphics card, DSH's effects take most of the time.
        still = "animation: none !important; transition: none !important"
        flat = "backdrop-filter: none !important; filter: none !important"
        page.add_style_tag(content=f"*, ::before, ::after {{ {still}; {flat} }}")
        page.get_by_role("button", name="Continue").click()
        page.get_by_role("textbox", name="Describe what").fill("Hello")
        page.get_by_role("button", name="Send message").click()
        page.get_by_role("tab", name="dsh Scholar").click()
        view = page.get_by_role("region", name="dsh Scholar", exact=True)
        view.get_by_label("Project").fill("no such thing")
        view.get_by_role("button", name="Link").click()
        expect(view.get_by_role("alert")).to_contain_text("error[NOT_FOUND]")
        view.get_by_label("Project").fill(NAME)
        view.get_by_role("button", name="Create").click()
        expect(view.get_by_role("heading")).to_have_text(NAME)
        expect(view.locator("[aria-current=step]")).to_have_text("init: current")
        expect(view).to_contain_text("Next: The interview asks")
        [id] = [project["id"] for project in studio.get("projects") if project["name"] == NAME]
        eventually(lambda: any(name.startswith("cordis_") for name in model.offered), 10)

        page.get_by_role("button", name="Plugins").click()
        page.get_by_role("button", name="View dsh-scholar").click()
        card = page.get_by_role("region", name="dsh Scholar settings")
        for address, outcome in (("javascript:alert(1)", "INVALID_SETTINGS"), (console, "Saved.")):
            card.get_by_label("address").fill(address)
            card.get_by_role("button", name="Save").click()
            expect(card.get_by_role("status")).to_contain_text(outcome)
        page.get_by_role("treeitem").last.click()
        expect(view.get_by_role("link")).to_have_attribute("href", f"{console}/projects/{id}")
        with page.context.expect_page() as opened:
            page.keyboard.press("Alt+Shift+S")
        expect(opened.value).to_have_url(f"{console}/")
        assert page.faults == []

    profile = studio.home.root / "dsh-development" / "profiles" / "web"
    saved = (profile / "cordis.patch.yml").read_text()
    DshProfile(profile).remove()
    left = (profile / "cordis.patch.yml").read_text()
    assert console in saved and "scholar" not in left and "ui-settings-general" in left
