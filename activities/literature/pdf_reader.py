"""Prints a PDF's pages as JSON: `python pdf_reader.py PAGES CHARACTERS SECONDS < FILE`.

This is a process of its own, because a small PDF can keep a parser busy for ever. It exits
with 1 and one word if the file is locked or damaged.
"""

import io
import json
import resource
import sys

from pypdf import PdfReader
from pypdf.errors import FileNotDecryptedError


def _pages(content: bytes, most: int, room: int) -> list[str]:
    pages: list[str] = []
    for page in PdfReader(io.BytesIO(content)).pages[:most]:
        text = page.extract_text()
        # Half a number would be another number.
        pages.append(text if len(text) <= room else text[:room].rstrip("0123456789.,"))
        if (room := room - len(text)) <= 0:
            break
    return pages


if __name__ == "__main__":
    most, room, seconds = map(int, sys.argv[1:])
    # It then ends by itself, should the worker that waits for it be killed.
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    try:
        print(json.dumps(_pages(sys.stdin.buffer.read(), most, room)))
    except Exception as error:  # pypdf lets errors of any type out of a damaged file.
        print("locked" if isinstance(error, FileNotDecryptedError) else "damaged")
        sys.exit(1)
