import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.agents.tools.files import FILE_TOOLS, ReadArguments, excerpt
from activities.agents.tools.tool import ToolContext
from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.teams import TeamSettings
from activities.settings.work import WorkSettings
from activities.teams.texts import SubjectBuilder
from domain.core.errors import Code, ScholarError


@pytest.fixture(scope="module")
def use(tmp_path_factory):
    settings = WorkSettings(teams=TeamSettings(page_size=1024))
    installation = Installation(Home(tmp_path_factory.mktemp("home")), settings)
    texts = SubjectBuilder(installation.blobs, settings.teams)
    texts.add("src/app.py", "import os\n\x0c\nPassword = None\n")
    texts.add("src-old/app.py", "password\n")
    for number in range(300):
        texts.add(f"pages/{number:03}.md", "needle\n")
    context = ToolContext(installation, None, "review-1", files=texts.subject("app", ()).files)
    tools = {tool.name: tool for tool in FILE_TOOLS}
    return lambda name, **arguments: tools[name].call(context, arguments)


def every_page(use, tool, **arguments):
    page = use(tool, **arguments)
    lines = page.text.split("\n")
    while page.more:
        assert len(page.text.encode()) <= 1024
        page = use(tool, **arguments, skip=int(re.search(r"\d+", page.more)[0]))
        lines += page.text.split("\n")
    return lines


def test_a_large_folder_is_listed_by_level_and_by_page(use):
    assert use("file_list").text == "pages/ (300 files)\nsrc-old/ (1 file)\nsrc/ (1 file)"
    assert use("file_list", folder="./src/").text == "src/app.py (28 B)"
    listed = every_page(use, "file_list", folder="pages")
    assert listed == [f"pages/{number:03}.md (7 B)" for number in range(300)]


def test_reading_and_searching_agree_on_line_numbers(use):
    assert use("file_search", pattern="pass(word)?", path="src").text == (
        "src/app.py:3: Password = None"
    )
    assert use("file_read", path="src/app.py", line=3).text == "3: Password = None"
    assert len(set(every_page(use, "file_search", pattern="needle"))) == 300
    assert use("file_search", pattern="absent").text == "No match in 302 files."


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "said"),
    [
        ("file_read", {"path": "../../owner-token"}, Code.NOT_FOUND, "no file"),
        ("file_read", {"path": "source/app.py"}, Code.NOT_FOUND, "`src/app.py`"),
        ("file_read", {"path": "src/app.py", "line": 4}, Code.INVALID_REQUEST, "3 lines"),
        ("file_list", {"folder": "sr"}, Code.NOT_FOUND, "nothing"),
        ("file_list", {"project_id": "another"}, Code.FORBIDDEN, "bound"),
        ("file_search", {"pattern": "open("}, Code.INVALID_REQUEST, "Escape"),
        ("file_search", {"pattern": "(a{9999}){9999}"}, Code.INVALID_REQUEST, "repeats"),
    ],
)
def test_a_bad_call_says_how_to_mend_it(use, tool, arguments, code, said):
    with pytest.raises(ScholarError) as caught:
        use(tool, **arguments)
    assert caught.value.code is code and said in caught.value.message


@given(st.lists(st.text("ab 字", max_size=30), min_size=1, max_size=12), st.integers(4, 40))
def test_following_the_pages_reads_every_character_once(lines, room):
    read, place = {}, {}
    while True:
        page = excerpt(lines, ReadArguments(path="a", **place), room)
        for number, text in (line.split(": ", 1) for line in page.text.split("\n")):
            read[number] = read.get(number, "") + text
        if not page.more:
            break
        place = {key: int(n) for key, n in re.findall(r"`(line|column)` (\d+)", page.more)}
    assert list(read.values()) == lines
