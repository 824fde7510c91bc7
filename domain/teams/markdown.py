"""Puts text from models and files into Markdown, where it must stay text."""

import re

# Control characters, and those that turn the direction of what follows.
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A report is often read as it is, so only what could be taken for markup gets a backslash.
_MARKUP = re.compile(
    r"(?P<code>(?<!`)`[^`]+`(?!`))"
    r"|[\\`*\[\]~$]|<(?![ =\d])|<(?=\S*@)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])"
    r"|^[-+#>=|:]|(?<= )#+$"
)


def escape_inline(text: str) -> str:
    """Escapes a text to one line of Markdown, in which only `code` spans stay markup."""
    escaped = _MARKUP.sub(lambda m: m["code"] or f"\\{m[0]}", one_line(text))
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def paragraphs(text: str) -> list[str]:
    return [escape_inline(line) for line in text.splitlines() if line.strip()]


def one_line(text: str) -> str:
    return _UNSEEN.sub("\N{REPLACEMENT CHARACTER}", " ".join(text.split()))
