"""Takes the authors out of a paper's LaTeX."""

import re

from activities.manuscript.abstracts import DEFINITION, closing_brace
from activities.manuscript.comments import blanking_latex_comments

_BYLINE = re.compile(
    r"(?:\\(?P<author>author|icmlauthor|IEEEauthorblockN|authorrunning)"
    r"|\\(?:thanks|affil|affiliation|address|institute|institution|email|ead|orcid"
    r"|IEEEauthorblockA|(?:icmlaffiliation|icmlcorrespondingauthor)\s*\{[^{}]*\})"
    r"|pdfauthor\s*=)\*?\s*(?:\[[^\]]*\]\s*)?\{"
)


def without_byline(content: bytes) -> bytes:
    """LaTeX whose authors are "Anonymous", and whose addresses and thanks are empty."""
    source = content.decode("utf-8", "surrogateescape")
    code, kept, position = blanking_latex_comments(source), [], 0
    for found in _BYLINE.finditer(code):
        if found.start() < position or DEFINITION.search(code[: found.start()][-30:]):
            continue
        for end in closing_brace(code, found.end()):
            kept += [source[position : found.end()], "Anonymous" if found["author"] else ""]
            position = end
    return "".join([*kept, source[position:]]).encode("utf-8", "surrogateescape")
