"""The text of a PDF that came from outside, within the limits of `literature.full_text`."""

import json
import math
import subprocess
import sys
from pathlib import Path

from activities.literature.markup import without_invisibles
from activities.settings.literature import LiteratureSettings
from domain.core.errors import Code, ScholarError

_READER = Path(__file__).with_name("pdf_reader.py")


def pages_of_pdf(content: bytes, name: str, settings: LiteratureSettings) -> tuple[str, ...]:
    """The text of each of a PDF's first pages, empty for a scan. Errors call it `name`."""
    limits = settings.full_text
    if b"%PDF-" not in content[:1024]:
        raise ScholarError(Code.FILE_UNUSABLE, f"{name} is not a PDF.")
    bounds = (limits.max_pages, limits.max_characters, math.ceil(limits.timeout) + 1)
    try:
        done = subprocess.run(
            [sys.executable, "-P", _READER, *map(str, bounds)],
            input=content,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=limits.timeout,
        )
    except subprocess.TimeoutExpired:
        raise ScholarError(
            Code.LIMIT_EXCEEDED,
            f"{name} takes more than {limits.timeout:g} s to read "
            "(`literature.full_text.timeout`).",
        ) from None
    if done.returncode:
        fault = "needs a password" if done.stdout.strip() == b"locked" else "is damaged"
        raise ScholarError(Code.FILE_UNUSABLE, f"{name} {fault}. Save another copy of it.")
    return tuple(map(without_invisibles, json.loads(done.stdout)))
