"""The names that give a study's authors away: finding them in text, and replacing them."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

ANONYMOUS = "Anonymous"
_COMMON = frozenset(
    """admin administrator app build ci client cluster container data debian default dev docker
    ec2-user go guest home host jovyan lab laptop linux local localhost login main master mean
    nobody node owner person pi policy process python root runner sandbox scholar sd seed server
    slurm study system test train ubuntu user vscode work worker workspace""".split()  # noqa: SIM905
)
"""Names of accounts and machines that name nobody, and that ordinary text is full of."""
_START, _END = "(?<![A-Za-z0-9])", "(?![A-Za-z0-9])"
_EVENT_FILE_HOST = (
    r"(?<=tfevents\.\d{10}\.)[A-Za-z0-9][\w.-]*?(?=(?:\.\d+){0,2}(?:\.v2)?(?![\w.-]))"
)
_REMOTE = re.compile(
    r"(?:[\w+]+://)?(?:[^@/]*@)?(?P<host>[^:/]+)(?::\d+)?[:/](?P<path>.+?)(?:\.git)?/?"
)


@dataclass
class Identities:
    """All that is known to name the authors. `scrubber` turns it into replacements."""

    people: set[str] = field(default_factory=set)
    """Full names and e-mail addresses."""
    accounts: set[str] = field(default_factory=set)
    """The names of users and machines."""
    remotes: set[str] = field(default_factory=set)
    commits: set[str] = field(default_factory=set)
    ids: dict[str, str] = field(default_factory=dict)
    """The ids of projects, hosts and keys, each with what stands for it."""

    def scrubber(self, in_use: str, *, for_prose: bool = False) -> "Scrubber":
        """Builds the replacements.

        A single word that `in_use` holds has another meaning in the study, as `adam` may. It is
        replaced only where it is plainly an account, and otherwise just reported. So is a given
        or family name in prose, where "Long" may begin a sentence.
        """
        rules = [(re.escape(old), new) for old, new in _longest_first(self.ids)]
        words, accounts = dict[str, str](), set(self.accounts)
        for remote in filter(None, map(_REMOTE.fullmatch, sorted(self.remotes))):
            host, path = re.escape(remote["host"]), re.escape(remote["path"].lstrip("/"))
            rules.append((rf"(?i:{host}(?::\d+)?[:/]+{path})", "anonymous.invalid/repository"))
            accounts.update(remote["path"].split("/")[-2:-1])
        rules += [(f"{_START}{c[:7]}[0-9a-f]{{0,57}}{_END}", "0000000") for c in self.commits]
        for name in sorted(self._full_names(), key=lambda name: (-len(name), name)):
            parts = name.split()
            if len(parts) == 1 and name.isascii() and "@" not in name:
                words[name] = ANONYMOUS
                continue
            spellings = [parts, [f"{parts[-1]},", *parts[:-1]], json.dumps(name)[1:-1].split()]
            pattern = "|".join(r"[\s~._-]{0,3}".join(map(re.escape, s)) for s in spellings)
            rules.append((f"{_START}(?i:{pattern}){_END}", ANONYMOUS))
        for name in self.people:
            own = re.split(r"[(,<]", name)[0].split()
            words |= {part: ANONYMOUS for part in own if len(part) > 2 and part[0].isupper()}
            in_use += f" {' '.join(own)}" if for_prose and len(own) > 1 else ""
        accounts |= {name.split(".")[0] for name in accounts if not name[:1].isdigit()}
        words |= dict.fromkeys(accounts, "anonymous")
        kept = []
        for word, new in _longest_first(words):
            if word.lower() in _COMMON or not word:
                continue
            name = re.escape(word)
            if len(word) > 1 and not re.search(f"{_START}{name}{_END}", in_use):
                rules.append((f"{_START}{name}{_END}", new))
                continue
            places = rf"(?:(?<=/home/)|(?<=/Users/)|(?<=\w@)){name}{_END}|{_START}{name}(?=@\w)"
            rules.append((places, new))
            kept += [f"{_START}{name}{_END}"] * (len(word) > 1)
        rules.append((_EVENT_FILE_HOST, "anonymous"))
        return Scrubber(rules, kept)

    def _full_names(self) -> Iterator[str]:
        """Each person as written, and the pieces of "Ada Lovelace (Analytical Society)"."""
        for written in self.people:
            pieces = (piece.strip() for piece in re.split(r"[(),;<>]", written))
            yield from {written, *(piece for piece in pieces if " " in piece or "@" in piece)}


class Scrubber:
    """Replaces names in text. It works on bytes, since a log need not be valid UTF-8."""

    def __init__(self, rules: list[tuple[str, str]], kept: Iterable[str]) -> None:
        self._replacements = [new.encode() for _, new in rules]
        self._replaced = re.compile("|".join(f"({pattern})" for pattern, _ in rules).encode())
        self._any = re.compile("|".join([*(pattern for pattern, _ in rules), *kept]).encode())

    def content(self, content: bytes) -> bytes:
        return self._replaced.sub(lambda m: self._replacements[(m.lastindex or 1) - 1], content)

    def text(self, text: str) -> str:
        return self.content(text.encode()).decode()

    def names_in(self, content: bytes) -> list[str]:
        """The names that some content still holds, each once."""
        found = (
            " ".join(m[0].decode(errors="replace").split()) for m in self._any.finditer(content)
        )
        return [name for name in dict.fromkeys(found) if name.lower() != ANONYMOUS.lower()]


def _longest_first(names: dict[str, str]) -> list[tuple[str, str]]:
    return sorted(names.items(), key=lambda item: (-len(item[0]), item[0]))
