"""English and Chinese. The record and the API are in English, which is translated for display."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

Language = Literal["en", "zh"]
_LONGEST = 2000
"""The most characters in a sentence that is matched against patterns."""


@dataclass(frozen=True)
class Translator:
    language: Language

    def __call__(self, english: str, *values: object) -> str:
        """Translates one of our own words or templates, and fills in each `{}`."""
        text = catalogue()["words"].get(english, english) if self.language == "zh" else english
        return text.format(*values) if values else text

    def said(self, english: str) -> str:
        """Translates a rule's sentence, which holds names and numbers. Others pass unchanged."""
        if self.language == "en" or len(english) > _LONGEST:
            return english
        if english in (words := catalogue()["words"]):
            return words[english]
        for pattern, chinese in _patterns():
            if found := pattern.fullmatch(english):
                return self._filled(chinese, found.groups())
        return english

    def _filled(self, chinese: str, parts: tuple[str, ...]) -> str:
        """Fills in a translation: `{0}` is a part as it stands, and `[0]` is it translated."""

        def part(slot: re.Match[str]) -> str:
            return parts[int(slot[1])] if slot[1] else self.said(parts[int(slot[2])])

        return re.sub(r"\{(\d)\}|\[(\d)\]", part, chinese)


def preferred_language(saved: str | None, accepted: str) -> Language:
    """The language to show: the saved choice, else the browser's first of ours, else English."""
    ranked = re.findall(r"(?:^|,)\s*([a-z]+)[\w-]*\s*(?:;\s*q=([01](?:\.\d+)?))?", accepted.lower())
    ranked.sort(key=lambda entry: -float(entry[1] or 1))
    wanted = [saved, *(name for name, weight in ranked if float(weight or 1))]
    return "zh" if next((name for name in wanted if name in ("en", "zh")), None) == "zh" else "en"


@cache
def catalogue() -> dict[str, dict[str, str]]:
    tables: dict[str, dict[str, str]] = {"words": {}, "sentences": {}}
    for path in sorted(Path(__file__).with_name("zh").glob("*.toml")):
        for name, table in tomllib.loads(path.read_text("utf-8")).items():
            tables[name] |= table
    return tables


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    """The catalogue's sentences as regular expressions with translations, the longest first."""
    # `{}` is any text, `{w}` one word, `{n}` a number, and `(s)` a plural.
    slots = {"{}": "(.*?)", "{w}": r"(\S+?)", "{n}": r"([-+$]?[\d,.]+(?:e[-+]?\d+)?)", "(s)": "s?"}

    def compiled(english: str) -> re.Pattern[str]:
        pieces = re.split(r"(\{[wn]?\}|\(s\))", english)
        return re.compile("".join(slots.get(piece) or re.escape(piece) for piece in pieces), re.S)

    sentences = catalogue()["sentences"]
    return [(compiled(key), sentences[key]) for key in sorted(sentences, key=len, reverse=True)]
