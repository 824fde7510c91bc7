import pytest

from activities.portable.home import Home
from domain.core.errors import Code
from tests.activities.workspaces.hands import Hands

FILES = {
    "src/m.py": "\ufeffdef f():\r\n\treturn 1\r\n\r\ndef g():\r\n\treturn 1\r\n",
    "run.sh": ("x", "echo\n"),
    "logo.png": b"\x89PNG\0return",
    "latest": ("link", "src"),
    "score.py": ("link", "impl/score.py"),
    "impl/score.py": "1\n",
    "eval/test.py": "1\n",
    "logs/tracked.log": "1\n",
    ".gitignore": "*.log\n",
}


@pytest.fixture
def hands(tmp_path):
    limits = {"snapshot": {"max_file_size": 9000, "max_files": 11, "max_total_size": 12_000}}
    settings = limits | {"workspace": {"max_output": 1024}}
    return Hands.over(Home(tmp_path), FILES, settings, protected=["./eval/", "/score.py", "held/"])


def making(path, mode="100644", content="x"):
    return f"diff --git a/{path} b/{path}\nnew file mode {mode}\n@@ -0,0 +1 @@\n+{content}\n"


def test_reading_follows_links_and_passes_over_what_is_not_text(hands):
    assert hands("file_read", path="latest/m.py", lines=2).text == "1: def f():\n2: \treturn 1"
    found = hands("file_search", pattern="return( 1)?$").text
    assert found == "src/m.py:2: return 1\nsrc/m.py:5: return 1"
    hands.is_refused(Code.FILE_UNUSABLE, "file_read", "binary", path="logo.png")
    hands.is_refused(Code.NOT_FOUND, "file_read", "`src/m.py`", path="m.py")
    hands.is_refused(Code.NOT_FOUND, "file_read", "folder", path="src")
    hands.is_refused(Code.PATH_ESCAPES, "file_read", path="../src/m.py")


def test_an_empty_workspace_can_be_looked_at_and_filled(tmp_path):
    hands = Hands.over(Home(tmp_path), {}, drops_ignored=False)
    assert hands("workspace_snapshot").files.text == ""
    hands.is_refused(Code.NOT_FOUND, "file_read", path="a")
    assert hands("file_write", path="./a//.env", content="").changed == ("added a/.env (+0 -0)",)


def test_writing_and_editing_keep_mode_line_endings_and_mark(hands):
    edited = hands("file_edit", path="src/m.py", old="g():\n\treturn 1", new="g():\n\treturn 2")
    assert edited.now == "1: def f():\n2: \treturn 1\n3: \n4: def g():\n5: \treturn 2"
    hands("file_edit", path="src/m.py", old="\n\n", new="\n#\n")
    hands("file_edit", path="src/m.py", old="return", new="yield", every=True)
    wanted = "\ufeffdef f():\r\n\tyield 1\r\n#\r\ndef g():\r\n\tyield 2\r\n"
    assert hands["src/m.py"] == wanted.encode()
    hands("file_write", path="src/m.py", content="研究\n")
    assert hands["src/m.py"] == "\ufeff研究\r\n".encode()
    hands("file_write", path="run.sh", content="true\n")
    assert [file.path for file in hands.tree.files if file.executable] == ["run.sh"]


@pytest.mark.parametrize(
    ("code", "old", "words"),
    [
        (Code.AMBIGUOUS, "return 1", "lines 2, 5"),
        (Code.EDIT_MISMATCH, "def g():\n    return 1", "Line 5 differs only in spaces or tabs"),
        (Code.EDIT_MISMATCH, "4: def g():", "Leave out the line numbers"),
        (Code.EDIT_MISMATCH, "def g(x):", "4: def g():"),
        (Code.EDIT_MISMATCH, "import numpy", "Nothing in the file"),
    ],
)
def test_an_edit_that_misses_says_why(hands, code, old, words):
    hands.is_refused(code, "file_edit", words, path="src/m.py", old=old, new="")


def test_a_snapshot_shows_the_diff_in_pages(hands):
    hands("file_write", path="new.txt", content="".join(f"line {n}\n" for n in range(300)))
    hands("patch_apply", patch="--- a/run.sh\n+++ /dev/null\n")
    seen = hands("workspace_snapshot")
    assert seen.changed == ("added new.txt (+300 -0)", "deleted run.sh (+0 -1)")
    assert "eval/test.py (2 B)" in seen.files.text
    lines = seen.diff.text.split("\n")
    while seen.diff.more:
        assert f"`diff_line` {len(lines) + 1}," in seen.diff.more
        seen = hands("workspace_snapshot", diff_line=len(lines) + 1)
        lines += seen.diff.text.split("\n")
    assert lines[5:305] == [f"+line {n}" for n in range(300)]
    assert hands("workspace_snapshot", path="run.sh").diff.text.endswith("\n-echo")


@pytest.mark.parametrize(
    ("code", "path"),
    [
        (Code.PATH_ESCAPES, "../out"),
        (Code.PATH_ESCAPES, "src/../../out"),
        (Code.PATH_ESCAPES, "/out"),
        (Code.PATH_ESCAPES, ".git/hooks/pre-commit"),
        (Code.PATH_ESCAPES, "src/.GIT/config"),
        (Code.LINK_ESCAPES, "latest/new.py"),
        (Code.PATH_PROTECTED, "eval/conftest.py"),
        (Code.PATH_PROTECTED, "src/held/x"),
        (Code.PATH_IGNORED, "logs/new.log"),
        (Code.PATH_IGNORED, "src/__pycache__/m.py"),
        (Code.PATH_IGNORED, "src/pyvenv.cfg"),
        (Code.FILE_EXISTS, "src"),
        (Code.FILE_EXISTS, "run.sh/x"),
        (Code.FILE_UNUSABLE, "a\0b"),
        (Code.LIMIT_EXCEEDED, "x" * 256),
    ],
)
def test_no_tool_makes_a_file_where_none_may_be(hands, code, path):
    hands.is_refused(code, "file_write", path=path, content="x")
    hands.is_refused(code, "patch_apply", patch=making(path))
    moving = f"diff --git a/x b/y\nrename from logo.png\nrename to {path}\n"
    hands.is_refused(code, "patch_apply", patch=moving)


@pytest.mark.parametrize(
    "patch",
    [
        "--- a/eval/test.py\n+++ b/eval/test.py\n@@\n-1\n+2\n",
        "--- a/eval/test.py\n+++ /dev/null\n",
        "diff --git a/eval/test.py b/t.py\nrename from eval/test.py\nrename to t.py\n",
        "diff --git a/eval/test.py b/eval/test.py\nold mode 100644\nnew mode 100755\n",
        "--- a/impl/score.py\n+++ b/impl/score.py\n@@\n-1\n+2\n",
        "--- a/.gitignore\n+++ b/.gitignore\n@@\n *.log\n+test.py\n",
        making("held", "120000", "src"),
    ],
)
def test_a_protected_path_stays_as_it_is(hands, patch):
    hands.is_refused(Code.PATH_PROTECTED, "patch_apply", patch=patch)


def test_no_link_leads_out_even_by_way_of_another(hands):
    for target in ("/out", "../out", "latest/../../out", "l", ".git/config"):
        hands.is_refused(Code.LINK_ESCAPES, "patch_apply", patch=making("l", "120000", target))
    hands("patch_apply", patch=making("l", "120000", "top/../run.sh"))
    hands.is_refused(Code.LINK_ESCAPES, "patch_apply", "`l`", patch=making("top", "120000", "."))
    hands.is_refused(Code.LINK_ESCAPES, "file_edit", "`run.sh`", path="l", old="echo", new="")


def test_a_new_pattern_drops_new_files_and_keeps_the_first_ones(hands):
    hands("file_write", path="logs/tracked.log", content="2\n")
    hands("file_write", path="scratch.sh", content="")
    assert hands("file_write", path=".gitignore", content="*.sh\n").not_kept == ("scratch.sh",)
    assert hands.paths == sorted(FILES)


def test_each_limit_holds(hands):
    too_much = Code.LIMIT_EXCEEDED
    hands.is_refused(too_much, "file_write", "max_file_size", path="a", content="x" * 9001)
    hands("file_write", path="a", content="x" * 9000)
    hands.is_refused(too_much, "file_edit", path="a", old="x", new="y" * 10**6, every=True)
    hands.is_refused(too_much, "file_write", "max_total_size", path="b", content="x" * 9000)
    hands.is_refused(too_much, "patch_apply", "max_files", patch=making("b") + making("c"))
