"""The console in a real browser, on a real stack."""

import re
import zipfile
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.browsers import chromium, install_axe, needs_chromium, tab, violations
from tests.repositories import FIRST_PATCH, MEND, repository
from tests.servers.casts.engineering import edit, engineer, hand_in
from tests.servers.models import answer
from tests.studio import PROBLEM

pytestmark = needs_chromium
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def signed_in(browser, studio, **options):
    page = tab(browser, **options)
    page.goto(studio.post("sign-in-links")["url"])
    page.origin = page.url.rstrip("/")
    return page


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


@pytest.fixture(scope="module")
def journey(browser, shared_studio):
    """From a name to a release, with no terminal."""
    studio = shared_studio
    talks = edit(
        "train.py",
        "while (desk",
        f"print({MARKUP!r}, flush=True)\nwhile (desk / 'hold').exists() or (desk",
    )
    studio.play(
        Change=engineer(FIRST_PATCH + MEND + talks, hand_in()),
        FurtherAnswer=lambda _: answer(answer=f"It shifts by one pixel. {MARKUP}"),
    )
    studio.literature.add(f"Shifted copies for a small digit classifier {MARKUP}", "An abstract.")
    study, page = (
        repository(studio, {"rounds": 1}, idea=None, agents=None),
        signed_in(browser, studio),
    )

    page.get_by_label("Name").fill(f"Digits {MARKUP}")
    press(page, "Create")
    page.get_by_label("What problem").fill(PROBLEM)
    press(page, "Answer")
    page.get_by_label("What is in scope").fill("Any images.")
    press(page, "Answer")
    expect(page.get_by_label("Which questions")).to_be_focused()
    press(page, "Confirm the brief")
    press(page, "Read and decide", "link")
    page.get_by_label("Reason").fill("That is too wide.")
    press(page, "Revise")
    press(page, "Go on with the interview", "link")
    page.get_by_text("Any images.").first.click()
    page.get_by_label("What is in scope").fill("Only small digits.")
    press(page, "Save")
    expect(page.locator("summary", has_text="Only small digits.")).to_be_visible()
    page.get_by_label("Message").fill("/confirm-brief")
    press(page, "Send")
    press(page, "Open gate", "link")
    expect(page.locator("#changes")).to_contain_text("- Any images.+ Only small digits.")
    press(page, "Approve")

    press(page, "Read and decide", "link")
    page.get_by_role("radio").nth(1).check()
    press(page, "Approve")
    page.get_by_label("The folder with your code").fill(str(study.folder))
    press(page, "Build the experiment")
    press(page, "Read and decide", "link")
    expect(page.locator(".diff")).to_contain_text("+def accuracy(seed, shift=False):")
    (study.desk / "hold").touch()
    press(page, "Approve")

    press(page, "Follow the jobs", "link")
    press(page, "running", "link")
    expect(page.get_by_role("log")).to_have_text(MARKUP)
    (study.desk / "hold").unlink()
    expect(page.get_by_role("log")).to_contain_text("accuracy 0.")
    expect(page.locator("#job")).to_contain_text("succeeded")
    job = page.url

    press(page, "Open gate", "link")
    press(page, "Approve")
    expect(page.locator("#next")).to_contain_text("The study is released.")
    id = page.url.rpartition("/")[2]
    engineer_node = studio.get(f"trajectories/{id}/nodes/engineer")["id"]
    yield SimpleNamespace(page=page, studio=studio, id=id, job=job, engineer=engineer_node)
    studio.literature.reset()


def test_a_number_leads_to_its_manifest_and_the_paper_and_bundle_download(journey):
    page, studio = journey.page, journey.studio
    [claim] = studio.get(f"projects/{journey.id}/claims")
    press(page, "Results", "link")
    press(page, f"{claim['effect']:+.4g}", "link")
    page.locator(f"a.job[title='{claim['pairs'][0]['job']}']").click()
    expect(page.locator("#job")).to_contain_text(claim["pairs"][0]["job"])
    expect(page.locator("#manifest")).to_contain_text("--shift")

    press(page, "Manuscript", "link")
    expect(page.get_by_alt_text("Page 1 of")).to_have_js_property("naturalWidth", 1360)
    files = []
    for name in ("Download the PDF", "Download the bundle"):
        with page.expect_download() as download:
            press(page, name, "link")
        files.append(download.value.path())
    assert zipfile.ZipFile(files[1]).read("manuscript/manuscript.pdf") == files[0].read_bytes()
    assert page.faults == [] and {url.split("/")[2] for url in page.requests} == {page.origin[7:]}


def test_reading_asks_no_model_and_a_follow_up_really_runs(journey):
    page, models = journey.page, journey.studio.models
    before = len(models.requests)
    press(page, "Trajectory", "link")
    press(page, "Older", "link")
    press(page, "Build the experiment", "link")
    expect(page.locator("#conversation")).to_contain_text("patch_apply")
    assert len(models.requests) == before

    page.get_by_label("Ask this agent").fill("By how much does it shift?")
    press(page, "Send")
    expect(page.locator(".turn.answer")).to_contain_text(f"It shifts by one pixel. {MARKUP}")
    [request] = models.requests[before:]
    assert request.turn == 2 and "By how much" in request.prompts[-1]
    assert "file_read" in request.tools and "shell" not in request.tools


def test_every_view_shows_markup_as_text_and_has_no_serious_fault_of_access(
    journey, browser, tmp_path
):
    studio, id, axe = journey.studio, journey.id, install_axe(tmp_path)
    run = studio.post("harness/runs", task=f"Say {MARKUP}")["id"]
    tabs = ("", "/literature", "/ideas", "/jobs", "/results", "/manuscript", "/chat", "/members")
    gates = (f"/gates/{id}-{gate}" for gate in ("scope-2", "idea-1", "contract-1"))
    views = ["/", *(f"/projects/{id}{name}" for name in tabs), *gates, f"/trajectories/{id}"]
    views += [
        f"/trajectories/{id}/{journey.engineer}",
        f"/harness/{run}",
        "/tokens",
        journey.job[len(journey.page.origin) :],
    ]
    phone = {"locale": "zh-CN", "color_scheme": "dark", "viewport": {"width": 375, "height": 700}}
    for options, language in (({}, "en"), (phone, "zh-Hans")):
        page = signed_in(browser, studio, **options)
        for view in views:
            assert page.goto(page.origin + view).ok, view
            assert page.get_attribute("html", "lang") == language
            assert page.locator("img[src=x]").count() == 0, view
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
            assert violations(page, axe) == [], view
        assert page.faults == []
        page.close()


def test_a_signed_out_page_takes_a_token_and_a_stale_gate_gets_the_new_version(studio, browser):
    id, page = studio.post("projects", name="Stale")["id"], tab(browser)

    def confirm(problem):
        studio.order(id, "AnswerQuestion", topic="problem", answer=problem)
        studio.order(id, "ConfirmBrief")

    confirm("The first problem.")
    link = studio.post("sign-in-links")["url"]
    page.goto(f"{link.partition('/sign-in')[0]}/gates/{id}-scope-1")
    expect(page.get_by_text("scholar open")).to_be_visible()
    page.get_by_label("paste your token").fill(studio.home.owner_token.read_text())
    press(page, "Sign in")
    page.get_by_label("Reason").fill("Half a thought")
    confirm("The second problem.")
    expect(page.get_by_text("This gate is no longer open.")).to_be_visible()
    press(page, "Approve")

    expect(page).to_have_url(re.compile(f"{id}-scope-2"))
    expect(page.get_by_role("alert")).to_contain_text("Conflict")
    expect(page.get_by_label("Reason")).to_have_value("Half a thought")
    assert studio.events(id, "GateApproved") == []

    studio.kill("api")
    expect(page.locator("#offline")).to_be_visible()
    studio.scholar("gate", "revise", f"{id}-scope-2", "--reason", "Meanwhile.")
    expect(page.locator("#standing")).to_contain_text("Meanwhile.")
    expect(page.locator("#offline")).to_be_hidden()

    press(page, "Approve")  # With no new version, it must not look as if it had counted.
    expect(page.locator("#decide")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_text(re.compile(r"was not recorded\.$"))
    expect(page.locator("#standing")).to_contain_text("Meanwhile.")
