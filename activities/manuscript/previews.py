"""A PDF's pages as pictures. The libraries load only when one is asked for."""

import io
import tempfile
from pathlib import Path


def page_count(pdf: bytes) -> int:
    from pypdf import PdfReader

    return len(PdfReader(io.BytesIO(pdf)).pages)


def page_picture(pdf: bytes, page: int) -> bytes:
    import typst

    with tempfile.TemporaryDirectory(prefix="scholar-preview-") as scratch:
        source = Path(scratch, "main.typ")
        source.with_name("paper.pdf").write_bytes(pdf)
        source.write_text(
            "#set page(width: 8in, height: auto, margin: 0pt)\n"
            f'#image("paper.pdf", page: {page}, width: 100%)'
        )
        picture = typst.compile(source, format="png", ppi=170, ignore_system_fonts=True)
    assert isinstance(picture, bytes), "it is one page"
    return picture
