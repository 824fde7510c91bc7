"""Another user of the machine can use neither the sign-in link nor the cookie."""

import os
import socket
import stat
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
import pytest

from activities.installation.installation import Installation
from activities.settings.work import WorkSettings
from domain.core.people import OWNER, Actor
from domain.installation.registry import IssueToken, Token
from scholar.api.accounts import UNKNOWN, account_of, owner_among_processes
from tests.browsers import chromium, expect, needs_chromium, tab
from tests.lab import eventually

ME = str(os.geteuid())


@pytest.mark.parametrize("find", [account_of, owner_among_processes])
def test_the_system_names_the_account_of_an_open_connection_and_of_no_other(find):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = listener.getsockname()
        with socket.create_connection(server) as connection:
            accepted, client = listener.accept()
            with accepted:
                assert find(client, server) == ME
                assert find(client, (server[0], server[1] ^ 1)) == UNKNOWN
                assert find(("192.0.2.1", client[1]), server) == UNKNOWN
                connection.close()
                assert find(client, server) == UNKNOWN


@pytest.mark.parametrize(
    ("account", "status"),
    [(ME, 200), (UNKNOWN, 200), (str(os.geteuid() + 1), 401), (None, 401)],
    ids=["mine", "another machine's", "another user's", "an earlier release's"],
)
def test_a_cookie_is_good_only_for_the_account_that_signed_in(shared_studio, account, status):
    origin = urlsplit(shared_studio.post("sign-in-links")["url"])
    secret = f"secret-of-{account}"
    token = Token(
        id=secret,
        sha256=sha256(secret.encode()).hexdigest(),
        holder=Actor(kind="person", name=OWNER),
        use="cookie",
        expires_at=datetime.now(UTC) + timedelta(hours=1),
        account=account,
    )
    Installation(shared_studio.home, WorkSettings()).tell_registry(IssueToken(token=token))

    with httpx.Client(cookies={f"scholar_session_{origin.port}": secret}, trust_env=False) as web:
        for path in ("/", "/v2/projects"):
            assert web.get(f"http://{origin.netloc}{path}").status_code == status


def test_the_printed_link_needs_no_script_and_ties_its_session_to_this_account(shared_studio):
    link = shared_studio.scholar("open", "--no-browser").stdout.strip()

    with httpx.Client(follow_redirects=True, trust_env=False) as web:
        assert "Sign out" in web.get(link).text
        [secret] = web.cookies.values()

    tokens = Installation(shared_studio.home, WorkSettings()).registry.tokens
    assert tokens[sha256(secret.encode()).hexdigest()].account == ME


@needs_chromium
def test_the_browser_gets_a_private_file_that_signs_it_in(shared_studio, tmp_path):
    studio, browser_program = shared_studio, tmp_path / "browser"
    id = studio.post("projects", name="Private")["id"]
    browser_program.write_text('#!/bin/sh\nprintf %s "$*" > "$0.arguments"\n')
    browser_program.chmod(0o700)

    studio.scholar("open", id, env={"BROWSER": str(browser_program)})

    arguments = eventually((tmp_path / "browser.arguments").read_text)
    file = Path(url2pathname(urlsplit(arguments).path))
    assert arguments == file.as_uri() and stat.S_IMODE(file.stat().st_mode) == 0o600
    with chromium() as browser:
        page = tab(browser, java_script_enabled=False)
        page.goto(arguments, wait_until="commit")
        page.wait_for_url(f"**/projects/{id}")
        expect(page.get_by_role("heading", level=1)).to_have_text("Private")


@needs_chromium
def test_a_member_signs_in_by_token_and_creates_a_project_once_the_owner_allows_it(shared_studio):
    link = shared_studio.post("sign-in-links")["url"]
    with chromium() as browser:
        owner, member = tab(browser), tab(browser)
        member.goto(link.partition("/sign-in")[0])
        member.get_by_label("paste").fill(shared_studio.post("tokens", person="mia")["token"])
        member.get_by_role("button", name="Sign in").click()
        expect(member.locator("#new")).to_contain_text("scholar spend allow mia")

        owner.goto(f"{link}&next=/spend")
        owner.get_by_role("textbox", name="Person").fill("mia")
        owner.get_by_role("button", name="Allow").click()
        expect(owner.locator("#spender-mia")).to_be_visible()
        member.reload()
        member.get_by_role("textbox", name="Name").fill("Mia’s own")
        member.get_by_role("button", name="Create").click()
        member.wait_for_url("**/chat")

        owner.reload()
        expect(owner.get_by_role("row", name="Mia’s own")).to_contain_text("0 tokens")
        assert owner.faults == []
