"""DOIs and arXiv ids, found in the ways that people and services write them."""

import re
from urllib.parse import unquote

_DOI = re.compile(r"(?<![\d.])10\.\d{4,9}(?:\.\d+)*/\S+")
_ID = r"(\d{4}\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(?:v\d+)?"
_ARXIV = re.compile(rf"^{_ID}$|arxiv(?:\.org/(?:abs|pdf|html)/|[:.]\s*){_ID}(?!\d)")


def doi_in(text: str) -> str:
    """The DOI in a text, in lower case, or an empty string."""
    found = _DOI.search(unquote(re.split("[?#]", text)[0]) if "://" in text else text)
    return found[0].rstrip(".,;").lower() if found else ""


def arxiv_in(text: str) -> str:
    """The arXiv id in a text, without its version or old subject class, or an empty string."""
    found = _ARXIV.search(text.strip().lower())
    return re.sub(r"\.[a-z]{2}/", "/", found[1] or found[2]) if found else ""
