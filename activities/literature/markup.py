"""The plain text of a title or an abstract, which may come in JATS, HTML, MathML or TeX."""

import html
import re
import unicodedata

from activities.literature.tex import plain_text

_INLINE = """a b i u em strong italic bold sc scp tt span font small code underline monospace
    sub sup inf math mi mn mo mrow ms mspace mstyle msub msup msubsup mtext mfrac msqrt mover munder
    semantics inline-formula tex-math alternatives ext-link xref uri named-content styled-content"""
_BLOCKS = """p br hr div sec title label abstract list list-item ul ol li h1 h2 h3 h4 h5 h6 table tr
    td th img break disp-formula graphic inline-graphic caption fig"""
_KNOWN = {*_INLINE.split(), *_BLOCKS.split()}
_TAG = re.compile(
    r"""</?(?:([a-z]\w*):)?([a-z][\w-]*)(?:\s+[\w:-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+))*\s*/?>""",
    re.I,
)
_NOT_TEXT = re.compile(
    r"<(script|style|(?:\w+:)?annotation)\b[^<>]*>.*?</\1>|<!--[^<]*?-->|<\?xml[^<]*?\?>"
    r"|<!\[CDATA\[|\]\]>|\\documentclass.*?\\begin\{document\}|\\end\{document\}",
    re.S | re.I,
)
_TEX_TWIN = re.compile(r"<((?:\w+:)?tex-math)\b[^<>]*>.*?</\1>", re.S)
_HEADING = re.compile(r"<((?:\w+:)?title|h\d)>([^<]*)</\1>", re.I)
_SCRIPT = re.compile(r"<((?:\w+:)?(su[bp]|inf))>\s*([\d+−-]+)\s*</\1>", re.I)
_MATH_SCRIPT = re.compile(r"(<((?:\w+:)?m(su[bp]))>\s*<[^<>]+>[^<]*</[^<>]+>)(.*?</\2>)", re.S)
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_LOWERED = str.maketrans("0123456789+-−", "₀₁₂₃₄₅₆₇₈₉₊₋₋")
_ENTITY = re.compile(r"&(?:[A-Za-z]\w{1,30}|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_TEX = re.compile(
    r"\$\$[^$]+\$\$|\$(?!\s)(?:\\.|[^$\\]){1,300}(?<!\s)\$(?!\d)|\\\(.{1,300}?\\\)"
    rf"|(?=\{{\\){_GROUP}|\\[A-Za-z]+(?:{_GROUP})*|\\['`^\"~=.](?:\{{\\?\w\}}|\w)|\\[%&#_$]"
)
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\ufffe\uffff\U000e0000-\U000e007f]"
)
_MISREAD = re.compile("[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")
_SURELY_MISREAD = re.compile("[ÂÃ][\x80-\xbf]|[\xc4-\xef][\x80-\x9f]")
_ROOM_FOR_MARKUP = 15_000


def without_invisibles(text: str) -> str:
    """Text without the characters that steer a terminal, hide words, or are not UTF-8."""
    return _INVISIBLE.sub("", text)


def as_text(marked: str | None, most: int = 500) -> str:
    """Markup as one plain line of at most `most` characters. A mere `a<b` stays."""
    text = without_invisibles(_without_mojibake((marked or "")[: most + _ROOM_FOR_MARKUP]))
    # Publishers escape their markup once, twice or not at all.
    for _ in range(3):
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _without_tags(text))
    text = _TEX.sub(lambda tex: plain_text(tex[0].replace("$$", "$")), text)
    text = unicodedata.normalize("NFC", " ".join(without_invisibles(text).split()))
    if len(text) <= most:
        return text
    # Half a number would be another number.
    return re.sub(r"[\d.,]*$", "", text[: most - 1]).rstrip() + "…"


def _without_mojibake(text: str) -> str:
    """Mends UTF-8 that was read as Latin-1 on its way, such as "JosÃ©". "Å²" alone is meant."""
    if not _SURELY_MISREAD.search(text):
        return text
    return _MISREAD.sub(lambda m: m[0].encode("latin-1").decode(errors="ignore") or m[0], text)


def _without_tags(text: str) -> str:
    if "<" not in text and "\\documentclass" not in text:
        return text
    if re.search(r"<(?:\w+:)?math\b", text):
        text = _TEX_TWIN.sub("", text)
    text = _HEADING.sub(_heading, _NOT_TEXT.sub("", text))
    # Without its tag, 10<sup>3</sup> would read as 103.
    text = _SCRIPT.sub(
        lambda m: m[3].translate(_RAISED if m[2].lower() == "sup" else _LOWERED), text
    )
    text = _MATH_SCRIPT.sub(lambda m: m[1] + ("^" if m[3] == "sup" else "_") + m[4], text)
    return _TAG.sub(_in_place_of_tag, text)


def _heading(found: re.Match[str]) -> str:
    words = found[2].strip().rstrip(".:")
    return " " if words.lower() in ("", "abstract", "summary", "摘要") else f" {words}: "


def _in_place_of_tag(tag: re.Match[str]) -> str:
    name = tag[2].lower()
    if not tag[1] and name not in _KNOWN:
        return tag[0]
    return " " if name in _BLOCKS.split() else ""
