"""Patches as models write them."""

import random
from contextlib import suppress

import pytest

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from domain.workspaces.hunks import apply_hunks
from domain.workspaces.patches import parse_patch
from tests.activities.workspaces.hands import Hands

CODE = "def f():\n    x = 1\n\n    return x\n\n\ndef g():\n    x = 1\n\n    return x\n"
HEAD = "--- a/m.py\n+++ b/m.py\n"
BODY = " def g():\n-    x = 1\n+    x = 2\n \n     return x\n"
WANTED = CODE.replace("g():\n    x = 1", "g():\n    x = 2")
WAYS = {
    "right": f"{HEAD}@@ -7,4 +7,4 @@\n{BODY}",
    "too few": f"{HEAD}@@ -7,1 +7,1 @@\n{BODY}",
    "too many, and elsewhere": f"{HEAD}@@ -1,40 +1,9 @@\n{BODY}",
    "no numbers": f"{HEAD}@@ ... @@\n{BODY}",
    "no last line feed": f"{HEAD}@@\n{BODY}".rstrip(),
    "blank context stripped": f"{HEAD}@@\n{BODY}".replace("\n \n", "\n\n") + "\n\n",
    "context without its space": f"{HEAD}@@\n{BODY[1:]}",
    "trailing spaces": f"{HEAD}@@\n{BODY}".replace("g():", "g():  "),
    "fenced": f"Here:\n- a fix\n```diff\n{HEAD}@@\n{BODY}```\nChanges:\n- x is 2\n",
    "saved with CRLF": f"{HEAD}@@ -7,4 +7,4 @@\n{BODY}".replace("\n", "\r\n"),
    "no prefixes": f"--- m.py\n+++ ./m.py\n@@\n{BODY}",
    "a backup": f"--- m.py.orig\t2026-01-01 10:00:00\n+++ m.py 2026-01-01 10:00:01\n@@\n{BODY}",
    "git without names": f"diff --git a/m.py b/m.py\nindex 1..2 100644\n@@ -7 +7 @@\n{BODY}",
    "by number": f"{HEAD}@@ -8 +8 @@\n-    x = 1\n+    x = 2\n",
    "by heading": f"{HEAD}@@ -70 +70 @@ def g():\n-    x = 1\n+    x = 2\n",
    "mailed": f"Subject: x\n---\n m.py | 2 +-\n\n{HEAD}@@ -7,4 +7,4 @@\n{BODY}-- \n2.39.5\n",
    "enveloped": "*** Begin Patch\n*** Update File: m.py\n@@ def g():\n-    x = 1\n+    x = 2\n"
    "*** End Patch",
}


@pytest.fixture
def over(tmp_path):
    return lambda entries, **workspace: Hands.over(Home(tmp_path), entries, **workspace)


@pytest.mark.parametrize("way", WAYS)
def test_every_way_to_write_one_change_fits_a_file_however_it_was_saved(over, way):
    for saved in (
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: b"# caf\xe9 " + text.encode(),
    ):
        hands = over({"m.py": saved(CODE)})
        assert hands("patch_apply", patch=WAYS[way]).changed == ("modified m.py (+1 -1)",)
        assert hands["m.py"] == saved(WANTED)


@pytest.mark.parametrize(
    "patch",
    [
        "diff --git a/old b/d/moved\nrename from old\nrename to d/moved\n"
        "--- a/old\n+++ b/d/moved\n@@ -1,2 +1,2 @@\n-1\n+2\n"
        "--- /dev/null\n+++ b/d/new\n@@ -0,0 +1,9 @@\n+a\n\n+b\n"
        "--- a/gone\n+++ /dev/null\n",
        "--- a/old\n+++ b/d/moved\n@@ -1,2 +1,2 @@\n-1\n+2\n"
        "--- a/d/new\n+++ b/d/new\n@@ -0,0 +1 @@\n+a\n+\n+b\n"
        "diff --git a/gone b/gone\ndeleted file mode 100644\n",
        "*** Begin Patch\n*** Update File: old\n*** Move to: d/moved\n-1\n+2\n"
        "*** Add File: d/new\n+a\n+\n+b\n*** Delete File: gone\n*** End Patch\n",
    ],
)
def test_files_are_made_moved_and_deleted(over, patch):
    hands = over({"old": ("x", "1\n"), "gone": "x\n"})
    hands("patch_apply", patch=patch)
    assert [(f.path, f.executable, hands[f.path]) for f in hands.tree.files] == [
        ("d/moved", True, b"2\n"),
        ("d/new", False, b"a\n\nb\n"),
    ]


def test_hunks_may_come_in_any_order_and_add_after_a_last_line_with_no_ending(over):
    hands = over({"m.py": "a\nb\nc"})
    hands("patch_apply", patch=f"{HEAD}@@\n c\n+d\n@@\n-a\n+z\n")
    assert hands["m.py"] == b"z\nb\nc\nd"


@pytest.mark.parametrize(
    ("code", "rest", "words"),
    [
        (Code.EDIT_MISMATCH, "@@\n def g():\n-  x = 1\n+y\n", ["Line 8 differs only in spaces"]),
        (Code.EDIT_MISMATCH, "@@\n-def f():\n+a\n@@\n-def f():\n+b\n", ["hunk 2", "overlaps"]),
        (Code.AMBIGUOUS, "@@ -5 +5 @@\n-    x = 1\n+y\n", ["lines 2, 8"]),
        (Code.AMBIGUOUS, "@@\n+y\n", ["context"]),
        (Code.INVALID_PATCH, "-def f():\n+y\n", ["in no hunk"]),
        (Code.INVALID_PATCH, f"```\n@@\n{BODY}```\n+lost\n", ["in no hunk"]),
        (Code.INVALID_PATCH, "", ["no hunk"]),
        (Code.INVALID_PATCH, "GIT binary patch\nliteral 0\n", ["binary"]),
        (Code.INVALID_PATCH, "new mode 160000\n", ["mode"]),
        (Code.NOT_FOUND, f"@@\n{BODY}--- a/n.py\n+++ b/n.py\n@@\n-a\n", ["nearest is `m.py`"]),
        (Code.FILE_EXISTS, f"@@\n{BODY}--- /dev/null\n+++ b/m.py\n@@\n+a\n", ["exists"]),
    ],
)
def test_one_fault_applies_nothing_and_is_named(over, code, rest, words):
    patch = f"--- /dev/null\n+++ b/first\n@@\n+fine\n{HEAD}{rest}"
    over({"m.py": CODE}).is_refused(code, "patch_apply", *words, patch=patch)


def test_a_garbled_patch_is_applied_or_refused_and_never_crashes():
    chance, applied = random.Random(0), 0
    odd = ["\\ No newline\n", 'diff --git "a/\\3 b\n', "diff --git \n", "@@ -0 +0,0\n", "--- \n"]
    lines = [*odd, *"".join(WAYS.values()).splitlines(keepends=True)]
    for _ in range(3000):
        patch = chance.choice(list(WAYS.values())).splitlines(keepends=True)
        for _ in range(chance.randint(1, 4)):
            at = chance.randint(0, len(patch))
            patch[at : at + chance.randrange(2)] = chance.choices(lines, k=chance.randrange(3))
        with suppress(ScholarError):
            for part in parse_patch("".join(patch).encode()):
                applied += apply_hunks("m.py", CODE.encode(), part.hunks) != CODE.encode()
    assert applied > 300


def test_text_that_is_no_patch_is_told_what_one_is(over):
    for patch in ("Change x to 2.", f"@@\n{BODY}"):
        over({"m.py": CODE}).is_refused(Code.INVALID_PATCH, "patch_apply", "--- a/", patch=patch)
