"""The text of a PDF, as a reader's search would find it."""

import io
import logging

from pypdf import PdfReader

from domain.core.errors import Code, ScholarError
from domain.manuscript.ledger import PDF_FILE

# It warns of every oddity that it reads past.
logging.getLogger("pypdf").setLevel(logging.ERROR)


def pages_of(pdf: bytes) -> list[str]:
    try:
        return [page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages]
    except Exception as error:  # pypdf lets errors of any type out of a damaged file.
        raise ScholarError(Code.REVIEW_FAILED, f"{PDF_FILE} does not open: {error}.") from None
