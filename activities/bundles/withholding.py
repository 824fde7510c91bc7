"""Keeps stored files that hold a credential out of a bundle, and checks a bundle that did so.

Nothing of the kind is stored today, but a home may have been written by an earlier release. Such
a file is listed by its hash. Where the rest of it matters, a masked copy stands in its place.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from activities.files.credentials.files import CredentialScreen, refusal
from activities.files.credentials.logs import LogMask
from domain.bundles import layout
from domain.core.values import Blob, Tree
from domain.credentials.contents import values_in
from domain.credentials.files import as_text, is_binary
from domain.credentials.findings import masked
from domain.manuscript.sections import writers_sections
from domain.process.project import Project
from domain.study.changes import join_words
from outbox.blobs import Blobs

_CODE = re.compile(r"code/\d+/(.+)", re.DOTALL)
_OUTPUT = re.compile(r"runs/.+(?<!/manifest\.json)(?<!/series\.npz)", re.DOTALL)
_PROSE = re.compile(rf"{layout.MANUSCRIPT}.+(?<!\.pdf)|{layout.CORPUS}|{layout.REVIEW}", re.DOTALL)
_MASKED = "a credential in it is masked"
_NAMED = 8


@dataclass(frozen=True)
class StandIn:
    """What a bundle holds in place of a file."""

    reason: str
    copy: bytes | None = None


def stand_ins(
    files: Mapping[str, Blob], blobs: Blobs, screen: CredentialScreen, mask: LogMask
) -> dict[str, StandIn]:
    """What replaces each of a bundle's recorded files that holds a credential."""
    found, values = {}, set(mask.values)
    for path, blob in files.items():
        if code := _CODE.fullmatch(path):
            content = blobs.read(blob)
            if not (objection := screen.objection(code[1], content)):
                continue
            if objection.is_source and as_text(content) == content:
                found[path] = StandIn(_MASKED, masked(content, screen.findings(content)))
            else:
                found[path] = StandIn(objection.reason)
            if objection.is_whole:  # The jobs had this file, and may have printed from it.
                values |= {value.encode() for value in values_in(content)}
    for path, blob in files.items():
        if _OUTPUT.fullmatch(path):
            copy = LogMask(values).apply(content := blobs.read(blob))
        elif _PROSE.fullmatch(path) and not is_binary(content := blobs.read(blob)):
            is_allowed = screen.allows(path.removeprefix(layout.MANUSCRIPT))
            copy = content if is_allowed else masked(content, screen.findings(content))
        else:
            continue
        if copy != content:
            found[path] = StandIn(_MASKED, copy)
    return found


def check_prose(project: Project, blobs: Blobs, screen: CredentialScreen) -> None:
    """Refuses a paper that was set from a text with a credential, since no PDF can be masked."""
    writing = project.study.writing.files
    sources = {f.path: f.blob for f in blobs.read_value(writing, Tree).files} if writing else {}
    sources |= {f"the writer's {name}": blob for name, blob in writers_sections(project).items()}
    found = (screen.objection(path, blobs.read(blob)) for path, blob in sources.items())
    if objections := [objection for objection in found if objection]:
        raise refusal(objections)


def withholding_faults(signed: layout.BundleListing, recorded: Mapping[str, Blob]) -> Iterator[str]:
    """Faults in what a bundle says that it withheld.

    Masking keeps a file's size. A plan, a manifest and the PDF are never withheld.
    """
    for path, withheld in (signed.withheld or {}).items():
        copy = signed.files.get(path)
        if not any(kind.fullmatch(path) for kind in (_CODE, _OUTPUT, _PROSE)):
            yield f"{path} is listed as withheld, which such a file cannot be."
        elif withheld.file != recorded.get(path):
            yield f"{path} is listed as withheld, but not by the hash that the event log recorded."
        elif copy is None and not _CODE.fullmatch(path):
            yield f"{path} is missing."
        elif copy and copy.size != withheld.file.size:
            yield f"{path} is no masked copy of the file that the event log recorded."


def withholding_notices(signed: layout.BundleListing) -> Iterator[str]:
    paths = sorted(signed.withheld or ())
    if absent := [path for path in paths if path not in signed.files]:
        yield f"Withheld as credentials, and listed by hash only: {join_words(absent, _NAMED)}."
    if copies := [path for path in paths if path in signed.files]:
        yield (
            "The authors masked credentials in these files, so they cannot be compared with the "
            f"hashes in the event log: {join_words(copies, _NAMED)}."
        )
