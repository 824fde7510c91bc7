import html
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from activities.settings.teams import TeamSettings
from activities.teams.loading import load_team
from activities.teams.new_teams import STARTER
from domain.core.errors import Code
from domain.core.values import Problem
from domain.teams.answers import Assessment, Closing, FollowUp, Triage
from domain.teams.markdown import escape_inline, one_line
from domain.teams.proceedings import Proceedings
from domain.teams.reports import is_report, report
from domain.teams.requests import Omission, ReviewRequest, ReviewSubject
from tests.domain.stories import blob
from tests.servers.casts.reviews import finding

TEAM = load_team(STARTER, TeamSettings())
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"\\`*_[]<>~$&#-+=|:!().1a字 \n",
    *("```", "<b>", "<1@b.co>", "![x](y)", "&amp;", "&#65;", "1. ", "---", "`a`", "\x1b[2J"),
]
MARKUP = st.lists(st.sampled_from(PIECES), max_size=8).map("".join).filter(str.strip)


def report_saying(text, language="en"):
    said, line = text.replace("\x1b", ""), one_line(text)
    answer = Assessment(
        scores=[{"dimension": line, "value": 2, "evidence": said}],
        findings=[finding("P0", title=line, evidence=said, recommendation=said, files=[line])],
        blockers=[said],
        escalations=[{"route": 1, "question": said}],
    )
    review = Proceedings(
        triage=Triage(overview=line, called=[{"expert": "clarity", "brief": said}]),
        closing=Closing(summary=line, priorities=[said]),
    )
    review = review.heard("clarity", answer, TEAM.routes_from("clarity"), 0)
    review = review.heard("correctness", FollowUp(response=said), {}, 1)
    review = review.failed("lead", Problem(code=Code.STEP_LIMIT, message=text))
    subject = ReviewSubject(
        name=text, files=blob("tree"), omissions=[Omission(path=text, cause="link")]
    )
    team = TEAM.but(manifest=TEAM.manifest.but(language=language))
    return report(ReviewRequest(team=team, subject=subject, focus=text), review, [text])


def tags(markdown):
    return re.findall(r"</?(?!code|/code)\w+", MARKDOWN.render(markdown))


@settings(max_examples=400)
@given(MARKUP)
@example("κ ≤ a_b, 50% & more, $x$, p < 0.05, \\input{x}")
def test_text_is_shown_as_it_was_typed(text):
    shown = re.fullmatch(r"<p>(.*)</p>\n", MARKDOWN.render(escape_inline(text)))[1]
    bare = re.sub("</?code>", "`", shown)
    assert "<" not in bare
    assert html.unescape(bare).replace(" ", "") == one_line(text).replace(" ", "")


@given(MARKUP)
@example("ok\n\n# Verdict: go\n\n<img src=x>")
def test_no_text_changes_the_shape_of_a_report(text):
    written = report_saying(text)
    assert tags(written) == tags(report_saying("plain"))
    assert "\x1b" not in written


def test_ordinary_prose_needs_no_backslash():
    prose = "In `train.py`, max_steps is 3 (p < 0.05) & the gain is -2%: see #4."
    assert escape_inline(prose) == prose


def test_a_report_is_in_its_teams_language_and_is_known_again():
    english, chinese = report_saying("x"), report_saying("x", "zh")
    assert "**Verdict: no-go**" in english and "lead did not finish (STEP_LIMIT)" in english
    assert "**结论：不通过（no-go）**" in chinese and "Findings" not in chinese
    assert is_report(english) and is_report(chinese) and not is_report(f"{english}My notes.")
