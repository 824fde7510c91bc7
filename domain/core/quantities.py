"""Finds the quantities that a text states, in digits of any script or in words."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Unit = Literal["", "percent", "times", "level", "phrase"]
"""A quantity's unit. `level` is a confidence level; a `phrase` ("two thirds") has no value."""

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
_TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(f"{_SMALL} {_TEENS}".split())}
_WORDS |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_MOST_COUNTED = 10
_WORD = "|".join(sorted([*_WORDS, *_SCALES], key=len, reverse=True))
_HAN = "〇零一二两三四五六七八九十百千万亿壹贰叁肆伍陆柒捌玖拾"
_PART = "third|quarter|fourth|fifth|sixth|seventh|eighth|ninth|tenth|hundredth|thousandth"
_FACTORS = {"doubl": 2, "twice": 2, "tripl": 3, "trebl": 3, "thrice": 3, "quadrupl": 4}
_FACTORS |= {"quintupl": 5}
_QUANTITY = re.compile(
    rf"""
    (?P<phrase>
        \b(?:{_WORD})[ -](?:{_PART})s\b
      | \b(?:a|one)[ -](?:{_PART})(?=\ (?:of|as|more|less|fewer)\b)
      | \b(?<=by\ )(?:a|one)[ -](?:{_PART})\b | \borders?\ of\ magnitude\b
      | \b(?:{_WORD}|\d+)\ (?:out\ of|of(?<!one\ of))\ (?:the\ |all\ |every\ )?(?:{_WORD}|\d+)\b
      | \b(?:{_WORD})\ in\ (?:every\ |a\ )?(?:{_WORD})\b
      | \b(?:{_WORD})\ (?:point|dot)(?:\ (?:oh|{_WORD})\b)+ | \bpoint(?:\ (?:oh|{_WORD})\b){{2,}}
      | \b(?:halv(?:ed|ing)|(?<!two\ )(?<!both\ )halves)\b
      | (?<!first\ )(?<!second\ )(?<!other\ )\bhalf\b(?!-|\ precision)
      | [百千]分之[{_HAN}点]+ | [{_HAN}]+(?:点[{_HAN}]+|倍|个百分点|成(?![不员本果功为]))
      | [{_HAN}]{{2,}} | 翻[倍番] | 减半 | 一半
    )
    | (?P<factor>\b(?:twice|thrice|(?:doubl|tripl|trebl|quadrupl|quintupl)
        (?:e[sd]|ing|e(?=\ (?:the|that|its|their)\b)))\b)
    | (?P<before>(?:\bfactor\ of\ |(?<![\w)])(?<!\d\ )[x×])?)
      (?: (?P<digits>(?:\d+(?:[.,]\d+)*|(?<![\w.)\]])\.\d+)(?:e[-+]?\d{{1,3}}(?!\d))?)
          (?:\ (?P<scale>{"|".join(_SCALES)})\b)?
        | \b(?P<words>(?:{_WORD})(?:(?:[ -]|(?<=hundred)\ and\ |)(?:{_WORD}))*)(?=\b|fold) )
    """,
    re.X | re.I,
)
_PERCENT = r"[ -]?(?:[%‰]|per[ -]?cent(?:age)?\b|pct\b|pp\b|个百分点)"
_UNITS: dict[Unit, re.Pattern[str]] = {
    "level": re.compile(
        rf"{_PERCENT}[ -]?(?:(?:confidence |paired )?(?:intervals?|CIs?)\b|confidence level|置信)",
        re.I,
    ),
    "percent": re.compile(rf"{_PERCENT}|[ -](?:points?|pts?)\b", re.I),
    "times": re.compile(r"[ -]?(?:fold\b(?![ -](?:cross|CV))|times\b|倍|(?:x\b|×)(?! ?\d))", re.I),
}
_NAME_BEFORE = re.compile(r"[A-Za-zΑ-ω][A-Za-zΑ-ω]{0,30}[-_@/]?$")
_NAME_AFTER = re.compile(r"[A-Za-z]{1,30}")
_WORD_BEFORE = re.compile(r"[A-Za-z]{1,30} $")
_LIST_MARKER = re.compile(r"^ *(\d{1,2})[.)](?= )|(?<!\S)\((\d)\)(?= \w)", re.M)
_SIGNS = str.maketrans({"٫": ".", "٬": ",", "٪": "%", "‐": "-", "‑": "-", "−": "-", "’": "'"})
# Letters and symbols that print as nothing.
_BLANKS = "\u115f\u1160\u3164\uffa0\u2800"


@dataclass(frozen=True)
class Quantity:
    written: str
    value: Decimal | str
    """The number, or a string where the digits are not one number, as in a version."""
    unit: Unit
    name: str = ""
    """The number with the letters that touch it, in lower case: `cifar10`."""
    spaced_name: str = ""
    """The number with the word before it, so that "CIFAR 10" can be matched too."""
    is_small_count: bool = False
    """Whether it is a word up to ten with no unit, as in "two arms"."""


def visible_text(text: str) -> str:
    """What a reader sees: every numeral in ASCII, and nothing that is invisible."""
    seen = []
    for character in text:
        category = unicodedata.category(character)
        if category[0] == "N" and character not in _HAN:
            seen.append(f"{unicodedata.numeric(character):g}")
        elif character.isspace():
            seen.append(character if character == "\n" else " ")
        elif category[0] not in "CM" and character not in _BLANKS:
            seen.append(character)
    plain = unicodedata.normalize("NFKC", "".join(seen)).translate(_SIGNS)
    return re.sub(r"(?<=\d)[·⋅․](?=\d)", ".", re.sub(" +", " ", plain))


def quantities(text: str) -> Iterator[Quantity]:
    text = _without_list_markers(visible_text(text))
    for found in _QUANTITY.finditer(text):
        if phrase := found["phrase"]:
            yield Quantity(phrase, re.sub(r"[ -]+", " ", phrase.lower()), "phrase")
        elif factor := found["factor"]:
            value = next(n for stem, n in _FACTORS.items() if factor.lower().startswith(stem))
            yield Quantity(factor, Decimal(value), "times")
        else:
            yield from _numbers(text, found)


def _numbers(text: str, found: re.Match[str]) -> Iterator[Quantity]:
    start, end = found.span()
    suffixes = ((unit, pattern.match(text, end)) for unit, pattern in _UNITS.items())
    unit, suffix = next(((u, match[0]) for u, match in suffixes if match), ("", ""))
    unit = "times" if found["before"] and not unit else unit
    lead = text[max(0, start - 32) : start]
    if words := found["words"]:
        # "Two points deserve a word" counts, and measures nothing.
        if suffix.lower().startswith(" point") and re.search(r"(^|[.!?:] |\n)$", lead):
            unit = ""
        value = _value_of_words(words)
        small = not unit and value <= _MOST_COUNTED
        yield Quantity(found[0] + suffix, Decimal(value), unit, is_small_count=small)
        return
    before = None if unit else _NAME_BEFORE.search(lead)
    after = None if unit or before else _NAME_AFTER.match(text, end)
    written = f"{before[0] if before else ''}{found[0]}{after[0] if after else suffix}"
    word = None if unit else _WORD_BEFORE.search(lead)
    for number in _values(found["digits"]):
        scale = _SCALES[found["scale"].lower()] if found["scale"] else 1
        yield Quantity(
            written,
            number * scale if isinstance(number, Decimal) and scale > 1 else number,
            unit,
            name=_folded(written) if before or after else "",
            spaced_name=_folded(word[0] + found[0]) if word else "",
        )


def _values(digits: str) -> Iterator[Decimal | str]:
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits):
        digits = digits.replace(",", "")
    # Either a list or a decimal comma. Read as a list, "5,3" would pass wherever 5 and 3 do.
    if re.fullmatch(r"\d+,\d+", digits):
        digits = digits.replace(",", ".")
    for part in digits.split(","):
        yield part if part.count(".") > 1 else Decimal(part)


def _value_of_words(words: str) -> int:
    total = current = 0
    for word in re.findall(_WORD, words.lower()):
        if word in _WORDS:
            # Digits read out one by one, as in "nine three", stand side by side.
            current = (current * 10 if current % 10 else current) + _WORDS[word]
        elif _SCALES[word] < 1000:
            current = (current or 1) * _SCALES[word]
        else:
            total, current = total + (current or 1) * _SCALES[word], 0
    return total + current


def _without_list_markers(text: str) -> str:
    """Removes list numbers that count up from one. A lone "93." starting a line is kept."""
    last = 0

    def blanked(marker: re.Match[str]) -> str:
        nonlocal last
        if (number := int(marker[1] or marker[2])) not in (1, last + 1):
            return marker[0]
        last = number
        return ""

    return _LIST_MARKER.sub(blanked, text)


def _folded(name: str) -> str:
    return re.sub(r"[-_@/ ]", "", name).lower()
