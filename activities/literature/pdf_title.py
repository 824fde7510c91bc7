"""What a PDF says it is. Its authors are never guessed: metadata often names whoever saved it."""

import io
import re
from collections import defaultdict
from collections.abc import Sequence

from activities.literature.entries import clean

_NO_TITLE = re.compile(
    r"(?i)microsoft word - |untitled\b|.*\.(pdf|dvi|tex|docx?|indd|ps)$|\S*\d\S*$"
)
_STAMP = re.compile(r"arXiv:(\d{4}\.\d{4,5})v\d+\s+\[")
_LONGEST = 300


def arxiv_id(first_page: str) -> str:
    """From the stamp in arXiv's margin. A citation has no version and subject after its id."""
    stamp = _STAMP.search(first_page)
    return stamp[1] if stamp else ""


def title_of(content: bytes) -> str:
    """That of the metadata, else the largest words on the first page, else its first line."""
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(content))
    stated = clean(str((reader.metadata and reader.metadata.title) or ""))
    if stated and not _NO_TITLE.match(stated):
        return stated[:_LONGEST]
    by_size = defaultdict[int, str](str)

    def sort(
        text: str, page: Sequence[float], line: Sequence[float], font: object, size: float
    ) -> None:
        # Upright text only, which leaves out stamps in the margin.
        if height := round(abs(size * line[3] * page[3])):
            by_size[height] += text

    reader.pages[0].extract_text(visitor_text=sort)
    runs = (by_size[size].strip() for size in sorted(by_size, reverse=True))
    largest = next((run for run in runs if sum(map(str.isalpha, run)) > 3), "")
    return clean(largest if len(largest) <= _LONGEST else largest.partition("\n")[0])[:_LONGEST]
