"""The words of a text, as searches and comparisons count them."""

import re
import unicodedata
from functools import lru_cache

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
"""Chinese, Japanese and Korean, where no space marks the end of a word."""
_MARKS = "\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff\u0e01-\u0e4e"
"""The vowel signs of Hebrew, Arabic, Indic scripts and Thai, which `\\w` leaves out."""
_WORD = re.compile(f"[{_UNSPACED}]+|(?:[^\\W_{_UNSPACED}]|[{_MARKS}])+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_COMMON = """a about after against all also am among an and any are as at be because been before
    being between both but by can could did do does doing during each for from had has have how i
    if in into is it its may me might more most much must my no nor not of on only or other our
    over same shall should so some such than that the their them then there these they this
    those through to under until upon us use used using very via vs want was we were what when
    where whether which while who why will with within without would you your"""
STOP_WORDS = frozenset(_COMMON.split())
_PARTICLES = re.compile(
    r"是否|能否|如何|为?什么|为何|哪些|怎样|我们|对于|关于|以及|可以|(?<![目参])[的吗呢与]"
    r"|\b[A-Za-z]+n['’]t\b|['’](?:s|re|d|ll|ve|m)\b"
)
_ENDING = re.compile(r"(?<=\w{3})(?:ifications?|ifiers?|ations?|ings?|ions?|ers?|ed|es|e|(?<!s)s)$")


def fold_text(text: str) -> str:
    """A text without differences of case, accent or character width."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare.translate(_PLAIN))


def words(text: str) -> list[str]:
    """A text's words, in lower case. A run of Chinese is one word."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower())


def keywords(text: str) -> list[str]:
    """The words that say what a text is about, each once."""
    found = (word for word in words(_PARTICLES.sub(" ", text)) if word not in STOP_WORDS)
    return list(dict.fromkeys(found))


def search_terms(text: str) -> list[str]:
    """A text's search terms: word stems, and each pair of adjacent Chinese characters."""
    found: list[str] = []
    for word in _WORD.findall(fold_text(text)):
        if not word.isascii() and _IS_UNSPACED(word):
            found += (word[at : at + 2] for at in range(max(len(word) - 1, 1)))
        elif word not in STOP_WORDS:
            found.append(_stem(word))
    return found


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    """A word's stem, which "classifier", "classifies" and "classification" share."""
    word = re.sub(r"(?<=\w{2})ie[sd]$", "y", word)
    return re.sub(r"(?<=\w{3})(?:ify|at)$|(?<=\w{2}([^\Wls\d]))\1$", "", _ENDING.sub("", word))
