"""Reads a PDF's title and arXiv id, but not its authors: metadata often names whoever saved it.

The title is read by `python pdf_title.py SECONDS < FILE`, in a process of its own, because a small
PDF can keep a parser busy for ever.
"""

import io
import json
import math
import re
import resource
import subprocess
import sys
from collections import defaultdict
from collections.abc import Sequence

_NO_TITLE = re.compile(
    r"(?i)microsoft word - |untitled\b|.*\.(pdf|dvi|tex|docx?|indd|ps)$|[!-~]*\d[!-~]*$"
)
_STAMP = re.compile(r"arXiv:(\d{4}\.\d{4,5})v\d+\s+\[")
_LONGEST = 300


def arxiv_id(first_page: str) -> str:
    """The id in the stamp in arXiv's margin, which unlike a citation has a version and subject."""
    stamp = _STAMP.search(first_page)
    return stamp[1] if stamp else ""


def title_of(content: bytes, timeout: float) -> str:
    """A PDF's title: its metadata's, else the first page's largest words. Empty if not found."""
    command = [sys.executable, "-P", __file__, str(math.ceil(timeout) + 1)]
    try:
        done = subprocess.run(
            command, input=content, capture_output=True, timeout=timeout, check=True
        )
    except subprocess.SubprocessError:
        return ""
    return " ".join(json.loads(done.stdout).split())[:_LONGEST]


def _title(content: bytes) -> str:
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(content))
    stated = str((reader.metadata and reader.metadata.title) or "").strip()[:_LONGEST]
    if stated and not _NO_TITLE.match(stated):
        return stated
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
    return largest if len(largest) <= _LONGEST else largest.partition("\n")[0]


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv[1]),) * 2)
    print(json.dumps(_title(sys.stdin.buffer.read())))
