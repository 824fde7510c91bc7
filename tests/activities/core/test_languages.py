import contextlib
import random
import re
from pathlib import Path

import pytest

from activities.core.languages import Translator, catalogue, preferred_language
from domain.chat.slashes import CONSOLE_SLASH_COMMANDS
from domain.core.errors import ScholarError
from domain.study.intake import QUESTIONS
from domain.study.states import STAGES, State
from domain.trajectories.research import line
from tests.domain.process.test_any_order import OPENING, STUDIES, any_move
from tests.domain.stories import Story

ROOT, CHINESE = Path(__file__).parents[3], Translator("zh")


@pytest.mark.parametrize(
    ("saved", "accepted", "language"),
    [
        (None, "zh-CN,zh;q=0.9,en;q=0.8", "zh"),
        (None, "fr, en;q=0.5, zh-TW;q=0.7", "zh"),
        (None, "fr, zh;q=0", "en"),
        ("en", "zh", "en"),
        ("xx", "zh", "zh"),
        (None, ";;q=,", "en"),
    ],
)
def test_the_saved_choice_then_the_browser_then_english(saved, accepted, language):
    assert preferred_language(saved, accepted) == language


def test_every_word_of_the_pages_and_the_chat_has_its_chinese():
    files = [*ROOT.glob("scholar/console/templates/*"), *ROOT.glob("activities/chat/*.py")]
    source = "".join(file.read_text("utf-8") for file in files)
    used = {words for _, words in re.findall(r"""\b(?:t|empty)\((["'])(.+?)\1[,)]""", source)}
    used |= {
        *State,
        *STAGES,
        *QUESTIONS.values(),
        *(s.description for s in CONSOLE_SLASH_COMMANDS.values()),
    }
    words = catalogue()["words"]

    assert len(used) > 200 and used - words.keys() == set()
    assert [key for key in words if key.count("{}") != words[key].count("{}")] == []


def test_every_event_and_next_action_of_any_story_is_said_in_chinese():
    said = set()
    for seed in range(150):
        story, pick = Story(), random.Random(seed)
        story.do(OPENING) if seed % 5 == 0 else story.submit(pick.choice(STUDIES))
        for _ in range(80):
            with contextlib.suppress(ScholarError):
                any_move(story, pick)
            said |= set() if story.project.ending else {story.action.reason}
        said |= set(map(line, story.events))

    assert len(said) > 200 and sorted(text for text in said if CHINESE.said(text) == text) == []


def test_a_persons_words_stay_as_they_are():
    assert CHINESE.said('ada rejected g-1: "failed [0] {1}"') == "ada 拒绝了 g-1：“failed [0] {1}”"
