"""Says whether a file may be published, and if not, where its credential is."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from activities.files.credentials.scanner import find_credentials
from activities.files.ignoring import IgnorePatterns
from domain.core.errors import Code, ScholarError
from domain.credentials.context import PRIVATE_KEY
from domain.credentials.files import as_text, is_binary, is_credential_file, is_data_set, is_source
from domain.credentials.findings import MARK, Finding
from domain.workspaces.paths import folders_above

_ARCHIVE = re.compile(r"\.(?:zip|tar|tgz|gz|bz2|xz)$", re.IGNORECASE)
_PASSWORD = re.compile(r"value of \w*[Pp]assword")
_NAMED = 10


@dataclass(frozen=True)
class Objection:
    """Why a file cannot be published. It does not hold the credential."""

    path: str
    reason: str
    """Such as `line 3: github-pat`."""
    is_source: bool = False
    is_whole: bool = False
    """Whether the file is there to hold credentials, as against one that has a key in it."""

    def __str__(self) -> str:
        return f"{self.path}, {self.reason}"


@dataclass(frozen=True)
class CredentialScreen:
    """The one test of files, for the snapshot, data, the engineer, the paper and the bundle."""

    not_secret: Sequence[str] = ()
    """From study.toml: patterns of paths, and fingerprints of values."""

    def objection(self, path: str, content: bytes) -> Objection | None:
        if self.allows(path):
            return None
        if is_credential_file(path, content):
            return Objection(path, "a file of credentials", is_whole=True)
        if _ARCHIVE.search(path):
            for name, member in _members(path, content):
                if not _ARCHIVE.search(name) and self.objection(name, member):
                    return Objection(path, f"an archive with a credential in {name}")
        text = as_text(content)
        findings = self.findings(text)
        if is_data_set(path, text):  # Its texts may well speak of passwords.
            findings = [found for found in findings if not _PASSWORD.fullmatch(found.kind)]
        if not findings:
            return None
        first = findings[0]
        lines = list(dict.fromkeys(found.line(text) for found in findings[:_NAMED]))
        is_key = any(found.kind == PRIVATE_KEY for found in findings)
        also = f", also line{'s' * (len(lines) > 2)} {', '.join(map(str, lines[1:]))}"
        where = "a binary file" if is_binary(text) else f"line {lines[0]}"
        source = is_source(path, text) and not self._is_only_in_outputs(path, text)
        reason = f"{where} ({first.kind}{also if lines[1:] and not is_key else ''})"
        return Objection(path, reason, is_source=source, is_whole=is_key and not source)

    def findings(self, text: bytes) -> list[Finding]:
        """A file's credentials, without those that a comment or `not_secret` says are none."""
        return [
            found
            for found in find_credentials(text, is_code=True)
            if not (found.is_marked(text) or _has_marked_header(text, found))
            and found.fingerprint(text) not in self.not_secret
        ]

    def allows(self, path: str) -> bool:
        places = [(path, False), *((folder, True) for folder in folders_above(path))]
        return bool(self.not_secret) and any(self._patterns.verdict(*place) for place in places)

    @cached_property
    def _patterns(self) -> IgnorePatterns:
        return IgnorePatterns.typed(self.not_secret)

    def _is_only_in_outputs(self, path: str, text: bytes) -> bool:
        """Whether it is a notebook whose cells' code is clean."""
        if path.endswith(".ipynb"):
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                code = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
                return not self.findings(code.encode(errors="replace"))
        return False


def refusal(objections: Sequence[Objection]) -> ScholarError:
    """The error for files that cannot be left out. It names lines, and quotes none."""
    named = "; ".join(map(str, objections[:_NAMED]))
    more = f"; and {len(objections) - _NAMED} more files" * (len(objections) > _NAMED)
    return ScholarError(
        Code.CREDENTIAL_FOUND,
        f"a bundle would publish what looks like a credential: {named}{more}. Take it out. A job "
        "can read it from a variable that `secrets` in study.toml names. If it is none, put the "
        f"comment `{MARK}` on its line, or list the file under `not_secret` in study.toml.",
    )


def _has_marked_header(text: bytes, line: Finding) -> bool:
    """Whether a private key's header line says that it is no secret. The rest has no room to."""
    header = text.rfind(b"-----BEGIN", max(0, line.start - 8192), line.start)
    return line.kind == PRIVATE_KEY and header >= 0 and Finding(header, header, "").is_marked(text)


def _members(path: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    """An archive's files, unless it is damaged or passes Kingfisher's limits unpacked."""
    from kingfisher_sdk import ScanInput, expand_archives

    with suppress(RuntimeError):
        for member in expand_archives([ScanInput(path=path, data=content)], depth=3):
            if member.path != path and member.data is not None:
                yield member.path.rpartition("!")[2], member.data
