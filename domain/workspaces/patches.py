"""Reads a patch as git, `diff -u` or a model wrote it. A hunk's counts are only a hint."""

import re
from dataclasses import dataclass, field

from domain.core.errors import Code, ScholarError
from domain.workspaces.lines import BOM, split

_RANGES = re.compile(rb"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))? *(?:@@+(.*))?", re.S)
_ENVELOPE = re.compile(rb"\*\*\* (Add|Update|Delete) File: (.+)")
_DETAIL = re.compile(
    rb"(new file mode|deleted file mode|new mode|(?:rename|copy) (?:from|to)|\*\*\* Move to:) (.+)"
)
_BOUNDARY = re.compile(rb"@@|diff -|Index: |Binary files |\*\*\* (End|Begin|\w+ File:)")
_SURE_NAMES = re.compile(rb"--- (a/.+|/dev/null)\n\+\+\+ (b/.+|/dev/null)")
_QUOTED = rb'"(?:[^"\\]|\\.)*"'
_ESCAPES = dict(zip(b"abtnvfr", b"\a\b\t\n\v\f\r", strict=True))
_NOTHING = "/dev/null"


@dataclass
class Hunk:
    start: int | None
    """The number that its header gives to its first old line."""
    heading: bytes
    lines: list[tuple[bytes, bytes]] = field(default_factory=list)
    """Each line's mark and content. The content has its line feed unless the patch denies it."""
    ends_file: bool = False


@dataclass
class FilePatch:
    old: str | None
    """The path before the patch, or None for a file that it creates."""
    new: str | None
    """The path after the patch, or None for a file that it deletes."""
    action: str | None = None
    """`rename` or `copy`, where the patch says so."""
    mode: bytes | None = None
    hunks: list[Hunk] = field(default_factory=list)
    is_gits: bool = False


def parse_patch(text: bytes) -> list[FilePatch]:
    if re.search(rb"(?m)^(@@|diff --git |\*\*\* Begin).*\r$", text) and not re.search(
        rb"(?<!\r)\n.", text
    ):
        text = text.replace(b"\r\n", b"\n")  # The patch itself was saved with CRLF.
    patches = _Reader([line.removesuffix(b"\n") for line in split(text.removeprefix(BOM))]).read()
    if not patches:
        raise _invalid(
            "it names no file. Begin each file with `--- a/PATH` and `+++ b/PATH`, and each hunk "
            "with a line `@@`"
        )
    for patch in patches:
        if patch.old is None and patch.new is None:
            raise _invalid("both sides of a file are /dev/null")
        if patch.old and patch.new and not (patch.hunks or patch.mode or patch.action):
            raise _invalid(f"`{patch.new}` has no hunk. Begin each hunk with a line `@@`")
    return patches


class _Reader:
    def __init__(self, lines: list[bytes]) -> None:
        self._lines, self._at = lines, 0
        self._patches: list[FilePatch] = []
        self._fence: bytes | None = None
        self._awaits_names = False

    def read(self) -> list[FilePatch]:
        while self._at < len(self._lines):
            line = self._lines[self._at].rstrip(b"\r")
            if self._names_a_file(self._at):
                self._take_names()
            elif line.startswith(b"@@"):
                self._take_hunk()
            else:
                self._at += 1
                self._take_other(line)
        return self._patches

    def _take_other(self, line: bytes) -> None:
        if line.startswith(b"diff --git "):
            self._patches.append(FilePatch(*_git_names(line[11:]), is_gits=True))
            self._awaits_names = True
        elif envelope := _ENVELOPE.fullmatch(line):
            kind, name = envelope[1], _name(envelope[2].strip())
            old, new = None if kind == b"Add" else name, None if kind == b"Delete" else name
            self._patches.append(FilePatch(old, new))
            self._take_body(Hunk(None, b""))
        elif self._patches and (detail := _DETAIL.fullmatch(line)):
            _apply_header(self._patches[-1], detail[1], detail[2])
            if detail[1].startswith(b"***"):
                self._take_body(Hunk(None, b""))
        elif line.startswith((b"GIT binary patch", b"Binary files ")):
            raise _invalid("it changes a binary file. Do that with a command in `shell`")
        elif fence := re.match(rb"```+", line):
            self._fence = None if self._fence else fence[0]
        elif self._patches and self._is_change(line):
            raise _invalid(f"line {self._at} is in no hunk. Begin each hunk with a line `@@`")

    def _is_change(self, line: bytes) -> bool:
        """Whether a line adds or removes text. After a hunk, a rule or list item is prose."""
        is_prose = self._patches[-1].hunks and re.match(rb"- \S|-- $|---+$", line)
        return line.startswith((b"+", b"-")) and not is_prose

    def _names_a_file(self, at: int) -> bool:
        starts = [line[:4] for line in self._lines[at : at + 2]]
        return starts == [b"--- ", b"+++ "]

    def _take_names(self) -> None:
        old, new = (_name(line[4:]) for line in self._lines[self._at : self._at + 2])
        self._at += 2
        awaited, self._awaits_names = self._awaits_names, False
        if awaited and (old == _NOTHING or old.endswith(self._patches[-1].old or "")):
            patch = self._patches[-1]
            if new == _NOTHING or new.endswith(patch.new or ""):
                patch.old = None if old == _NOTHING else patch.old
                patch.new = None if new == _NOTHING else patch.new
                return
        self._patches.append(FilePatch(*_unprefixed(old, new)))
        if old[:2] + new[:2] == "a/b/" and old[2:] != new[2:]:
            self._patches[-1].action = "rename"

    def _take_hunk(self) -> None:
        header, self._at, self._awaits_names = self._lines[self._at], self._at + 1, False
        if not self._patches:
            raise _invalid(
                f"the hunk at line {self._at} has no file. Put `--- a/PATH` and `+++ b/PATH` first"
            )
        if ranges := _RANGES.match(header):
            hunk = Hunk(int(ranges[1]), (ranges[4] or b"").strip())
            self._take_body(hunk, self._counted_end(int(ranges[2] or 1), int(ranges[3] or 1)))
        else:
            self._take_body(Hunk(None, header.rpartition(b"@@")[2].strip()))

    def _counted_end(self, old: int, new: int) -> int:
        """Where a hunk ends by git's counts, if they are exact. Even `--- x` is then inside it."""
        at = self._at
        while self._patches[-1].is_gits and at < len(self._lines) and (old > 0 or new > 0):
            mark, pair = self._lines[at][:1], b"\n".join(self._lines[at : at + 2])
            if mark not in b" +-\\" or _SURE_NAMES.match(pair):
                break
            old, new, at = old - (mark in b" -"), new - (mark in b" +"), at + 1
        return at if old == new == 0 else self._at

    def _take_body(self, hunk: Hunk, sure_until: int = 0) -> None:
        start = self._at
        while self._at < sure_until or not self._ends_a_hunk(self._at):
            self._at += 1
        body = self._lines[start : self._at]
        hunk.ends_file = self._lines[self._at : self._at + 1] == [b"*** End of File"]
        while len(body) > max(0, sure_until - start) and not body[-1].startswith(
            (b" ", b"+", b"-", b"\\")
        ):
            body.pop()  # Blank lines, or words about the patch.
        for line in body:
            if line.startswith(b"\\ ") and hunk.lines:
                mark, content = hunk.lines[-1]
                hunk.lines[-1] = mark, content.removesuffix(b"\n")
            elif line.startswith((b" ", b"+", b"-")):
                hunk.lines.append((line[:1], line[1:] + b"\n"))
            else:  # Context that has lost its space.
                hunk.lines.append((b" ", line + b"\n"))
        if hunk.lines:
            self._patches[-1].hunks.append(hunk)

    def _ends_a_hunk(self, at: int) -> bool:
        if at >= len(self._lines):
            return True
        line, following = self._lines[at], b"".join(self._lines[at + 1 : at + 2])
        is_signature = line == b"-- " and re.match(rb"\d+\.\d+", following)
        return bool(
            _BOUNDARY.match(line)
            or line.startswith(b"*** Move to:")
            or line.rstrip() == self._fence
            or self._names_a_file(at)
            or is_signature
        )


def _apply_header(patch: FilePatch, key: bytes, value: bytes) -> None:
    if key == b"deleted file mode":
        patch.new = None
    elif key.endswith(b"mode"):
        patch.mode = value.strip()
        if patch.mode not in (b"100644", b"100755", b"120000"):
            raise _invalid("a file's mode must be 100644, 100755, or 120000 for a link")
        if key == b"new file mode":
            patch.old = None
    elif key.endswith(b"from"):
        patch.old, patch.action = _unquoted(value), key.split()[0].decode()
    else:
        patch.new, patch.action = _unquoted(value), patch.action or "rename"


def _git_names(text: bytes) -> tuple[str | None, str | None]:
    """The two paths of a `diff --git` line. Unquoted ones with spaces are taken to be equal."""
    middle = len(text) // 2
    old, new = text[:middle], text[middle + 1 :]
    if quoted := re.fullmatch(rb"(%s) (.+)|(.+) (%s)" % (_QUOTED, _QUOTED), text):
        old, new = filter(None, quoted.groups())
    elif old != new and old[2:] != new[2:]:
        old, _, new = text.rpartition(b" b/" if b" b/" in text else b" ")
        new = b"b/" * (b" b/" in text) + new
    return _unprefixed(_unquoted(old), _unquoted(new))


def _unprefixed(old: str, new: str) -> tuple[str | None, str | None]:
    if _NOTHING in (old, new):
        return (
            None if old == _NOTHING else re.sub("^[ab]/", "", old),
            None if new == _NOTHING else re.sub("^[ab]/", "", new),
        )
    (a, _, old_rest), (b, _, new_rest) = old.partition("/"), new.partition("/")
    if (a, b) == ("a", "b") or (a and b and a != b and old_rest == new_rest != ""):
        return old_rest, new_rest
    return old, new


def _name(text: bytes) -> str:
    """The path in a `---` or `+++` line, without the tab or the time that may follow it."""
    if quoted := re.match(_QUOTED, text):
        return _unquoted(quoted[0])
    name, tab, _ = text.rstrip(b"\r").partition(b"\t")
    return _unquoted(name if tab else re.sub(rb" +\d{4}-\d\d-\d\d \d.*", b"", name).strip())


def _unquoted(name: bytes) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code, 8) if len(code) == 3 else _ESCAPES.get(code[0], code[0])])

    if re.fullmatch(_QUOTED, name):
        name = re.sub(rb"\\([0-3][0-7]{2}|.)", byte, name[1:-1])
    return name.decode(errors="surrogateescape")


def _invalid(reason: str) -> ScholarError:
    return ScholarError(Code.INVALID_PATCH, f"the patch cannot be read: {reason}.")
