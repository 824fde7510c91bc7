"""Our patches against real git, both ways."""

import os
import random
import subprocess

import pytest

from activities.portable.home import Home
from domain.workspaces.diffs import changed_paths, diffstat, patch_between
from domain.workspaces.line_diff import Span, differences
from outbox.blobs import Blobs
from tests.activities.workspaces.hands import Hands, tree_of

NAMES = ["a", "b", "x.py", "my file", "研究", 'q"t', "b\\s", "t\tb", "n\nl", "end ", "-x", "a b"]
NAMES += ["\u202e", " lead", "null"]
LINES = [b"a", b"b", b"", b" ", b"-- x", b"++ y", b"@@ -1 +1 @@", b"\\ x", b"caf\xe9", b"```"]
LINES += [b"\xef\xbb\xbfz", b"diff --git a/a b/a", b"- ", b"1.2", b"f\x0cf", b"c\rr"]


def git(folder, *words, given=None):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", *words], cwd=folder, env=env, input=given, capture_output=True)
    assert done.returncode == 0, (done.stderr, given)
    return done.stdout


def text(chance, most):
    endings = chance.choice([[b"\n"], [b"\n"], [b"\r\n"], [b"\n", b"\r\n"]])
    pool = LINES + [b"line %d" % chance.randrange(99) for _ in range(chance.choice([0, 40]))]
    return [chance.choice(pool) + chance.choice(endings) for _ in range(chance.randrange(most))]


def entry(chance, old, binary, encodable):
    if (roll := chance.random()) < 0.1:
        return "link", chance.choice(["nowhere", "no where/研究"])
    if roll < 0.2 and binary:
        content = b"\0" + chance.randbytes(chance.randrange(300))
    elif old and isinstance(old[1], bytes):
        lines = old[1].splitlines(keepends=True)
        for _ in range(chance.randrange(4)):
            at = chance.randint(0, len(lines))
            lines[at : at + chance.randrange(3)] = text(chance, 3)
        content = b"".join(lines)
    else:
        content = b"".join(text(chance, chance.choice([2, 40])))
    content = content.removesuffix(b"\n") if chance.random() < 0.25 else content
    return chance.choice(["", "", "x"]), content.replace(b"\xe9", b"e") if encodable else content


def two_trees(seed, binary=True, encodable=False):
    chance, sides = random.Random(seed), []
    for old in ({}, None):
        old = sides[0] if old is None else old
        side = {}
        paths = ["/".join(chance.choices(NAMES, k=chance.randint(1, 3))) for _ in range(20)]
        for path in paths[: 4 if old else 20] + [path for path in old if chance.random() < 0.85]:
            if not any(f"{path}/".startswith(f"{p}/") or p.startswith(f"{path}/") for p in side):
                like = old.get(path) or (old and chance.choice(list(old.values())))
                side[path] = entry(chance, like, binary, encodable)
        sides.append(side)
    return sides


def without_returns(kind, content):
    return kind, content if kind == "link" else content.replace(b"\r", b"")


def lay(folder, entries):
    folder.mkdir(exist_ok=True)
    for name, (kind, content) in entries.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if kind == "link":
            path.symlink_to(content)
        else:
            path.write_bytes(content)
            path.chmod(0o755 if kind else 0o644)


def found(folder):
    return {
        str(path.relative_to(folder)): ("link", str(path.readlink()))
        if path.is_symlink()
        else ("x" * os.access(path, os.X_OK), path.read_bytes())
        for path in folder.rglob("*")
        if not path.is_dir()
    }


class Memory(Blobs):
    """Spares each of thousands of small files its fsync."""

    def __init__(self):
        self.contents = {}

    def has(self, blob):
        return True

    def put(self, content):
        blob = super().put(content)
        self.contents[blob] = content
        return blob

    def read(self, blob):
        return self.contents[blob]


@pytest.mark.parametrize("seed", range(25))
def test_git_makes_the_second_tree_of_the_first_with_our_patch(tmp_path, seed):
    blobs, (old, new) = Memory(), two_trees(seed)
    base, tree = tree_of(blobs, old), tree_of(blobs, new)
    lay(tmp_path, old)

    git(tmp_path, "apply", given=patch_between(blobs, base, tree))

    assert found(tmp_path) == new
    assert changed_paths(base, tree) == sorted(p for p in old | new if old.get(p) != new.get(p))
    assert patch_between(blobs, tree, tree) == b""


@pytest.mark.parametrize("seed", range(12))
def test_we_make_the_second_tree_of_the_first_with_gits_patch(tmp_path, seed):
    old, new = two_trees(seed, binary=False, encodable=True)
    options = [["-M"], ["-C", "-C"], ["--no-prefix"], ["-U0"], ["-U1", "--no-renames"]][seed % 5]
    if options == ["-U0"]:  # With no context, a line feed means the file's own ending.
        old, new = ({p: without_returns(*e) for p, e in side.items()} for side in (old, new))
    git(tmp_path, "init", "-q", "--bare", "--template=", "store")
    ids = []
    for name, entries in (("old", old), ("new", new)):
        lay(tmp_path / name, entries)
        git(tmp_path / name, "--git-dir=../store", "--work-tree=.", "add", "-A")
        ids.append(git(tmp_path / "store", "write-tree").strip())
    patch = git(tmp_path / "store", "diff", *options, *ids)
    hands = Hands.over(Home(tmp_path / "home"), old, drops_ignored=False)

    hands("patch_apply", patch=patch.decode())

    kinds = {f.path: "link" if f.link else "x" * f.executable for f in hands.tree.files}
    contents = {f.path: f.link or hands[f.path] for f in hands.tree.files}
    assert {path: (kinds[path], contents[path]) for path in kinds} == new


def test_a_diffstat_counts_lines():
    blobs = Memory()
    base = tree_of(blobs, {"a": "1\n2\n3\n", "gone": "x", "run": "y\n", "same": ""})
    tree = tree_of(blobs, {"a": "1\n4\n5\n3\n", "p.png": b"\0", "run": ("x", "y\n"), "same": ""})
    assert list(map(str, diffstat(blobs, base, tree))) == [
        "modified a (+2 -1)",
        "deleted gone (+0 -1)",
        "added p.png (binary)",
        "modified run (+0 -0)",
    ]


def test_scattered_changes_in_a_long_file_stay_small():
    old = [b"%d\n" % n for n in range(50_000)]
    new = [b"other\n" if n % 1000 == 7 else line for n, line in enumerate(old)]
    assert differences(old, new) == [Span(n, n + 1, n, n + 1) for n in range(7, 50_000, 1000)]
