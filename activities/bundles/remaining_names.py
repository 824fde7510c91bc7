"""Lists the names that an anonymous bundle still holds, mostly in code, which is never changed."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from activities.bundles.identities import Scrubber
from activities.manuscript.pdfs import pages_of
from domain.bundles import layout
from domain.bundles.anonymous import RemainingName
from domain.core.errors import ScholarError
from domain.credentials.files import is_binary

_CREDIT = re.compile(
    rb"(?im)(?:copyright|\xc2\xa9)[ \t]*(?:\(c\)|\xc2\xa9)?[ \t]*(?:\d{4}|(?<=\(c\) )\w).{0,100}"
    rb"|^[ \t#*]*_{0,2}(?:authors?|maintainers?)_{0,2}[ \t]*[=:][ \t]*\S.{0,100}"
    rb"|(?<![\w.+-])[\w.+-]{1,64}@[a-z][\w-]{0,62}(?:\.[\w-]{1,63}){0,4}\.(?:com|org|edu|net|io|ai|[a-z]{2})\b"
)
_THANKS = re.compile(r"(?im)^[\dA-Z. ]{0,5}(Acknowledge?ments?|Funding)\b")
_MOST_IN_A_FILE = 8
_CHUNK, _OVERLAP = 1 << 24, 1 << 10


def remaining_names(bundle: Path, scrubber: Scrubber) -> Iterator[RemainingName]:
    with zipfile.ZipFile(bundle) as archive:
        for path in archive.namelist():
            found = [*scrubber.names_in(path.encode()), *_in_file(archive, path, scrubber)]
            if names := tuple(dict.fromkeys(found))[:_MOST_IN_A_FILE]:
                yield RemainingName(path=path, names=names)


def _in_file(archive: zipfile.ZipFile, path: str, scrubber: Scrubber) -> Iterator[str]:
    if path.endswith(".pdf"):
        with suppress(ScholarError):
            text = "\n".join(pages_of(archive.read(path)))
            yield from scrubber.names_in(text.encode())
            if path.startswith(layout.MANUSCRIPT):
                yield from (f"a section headed {title}" for title in _THANKS.findall(text))
    is_by_people = path.startswith(("code/", f"{layout.MANUSCRIPT}source/"))
    with archive.open(path) as source:
        content = b""
        while chunk := source.read(_CHUNK):
            content = content[-_OVERLAP:] + chunk
            # In compressed bytes, a short name turns up by chance.
            shortest = 6 if is_binary(content) or path.endswith(".pdf") else 0
            yield from (name for name in scrubber.names_in(content) if len(name) >= shortest)
            if (
                is_by_people
                and not shortest
                and not path.endswith((".bib", ".bst", ".sty", ".cls"))
            ):
                lines = (found.decode(errors="replace") for found in _CREDIT.findall(content))
                yield from (" ".join(line.split()) for line in lines)
