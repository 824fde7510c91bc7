"""Runs Typst, which comes with the product, on files in a folder of their own."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import typst

from activities.manuscript.fonts import FontCoverage
from activities.manuscript.typst_source import array, string
from domain.core.errors import Code, ScholarError
from domain.manuscript.ledger import EXPORT_MARK
from domain.study.sites import without_paths
from outbox.disk import reporting_full_disk


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    with reporting_full_disk():
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)


def typeset(source: str, files: Mapping[str, bytes], lettering: FontCoverage, name: str) -> bytes:
    """Compiles Typst source to a PDF. `name` is what an error calls the document."""
    with tempfile.TemporaryDirectory(prefix="scholar-typst-") as scratch:
        folder = Path(scratch)
        write_files(folder, {**files, "main.typ": source.encode()})
        try:
            return typst.compile(folder / "main.typ", root=folder, font_paths=lettering.fonts)
        except typst.TypstError as error:
            fault = without_paths(error.message.replace(scratch, ""))
            raise ScholarError(Code.TYPESETTING_FAILED, f"{name}: {fault}.") from None


def picture_as_pdf(content: bytes, suffix: str, lettering: FontCoverage, name: str) -> bytes:
    """A picture as a PDF page of its own size. An SVG's text stays text, in embedded fonts."""
    source = (
        f"#set document(date: none, keywords: {string(EXPORT_MARK)})\n"
        "#set page(width: auto, height: auto, margin: 0pt, fill: none)\n"
        f"#set text(font: {array(['Libertinus Serif', *lettering.families])})\n"
        f'#image("picture{suffix}")'
    )
    return typeset(source, {f"picture{suffix}": content}, lettering, name)
