"""Reads the number that a pattern's match touches: whole and with its unit, or not at all."""

import re
from typing import NamedTuple

from domain.scores.units import UNIT, is_time

_DIGITS = r"(?:\d+(?:\.\d+|\.(?=[eEdD][-+]?\d))?|\.\d+)(?:[eE][-+]?\d+|[dD][-+]\d+)?"
_BARE = re.compile(rf"[-+]?(?:{_DIGITS}|(?i:nan|inf(?:inity)?)(?![A-Za-z])|∞)")
NUMBER = re.compile(rf"(?<![A-Za-z_\d.]){_BARE.pattern}")
"""A number that is not the end of a name, as the 1 of `top1` is."""

UNIT_AFTER = re.compile(rf"[)\]]*[ \t\xa0\u202f]*({UNIT})(?![ \t]*[:=]|-[A-Za-z])")
_UNIT_IN_LABEL = re.compile(rf"[(\[]({UNIT})[)\]][\s:=]*$")
_NEXT_AMOUNT = re.compile(rf"[ \t]*\d[\d.]*[ \t]*({UNIT})?")
_POWER = re.compile(r"[ \t]*[x×*·][ \t]*10[ \t]*(?:\^|\*\*|[⁻⁰¹²³⁴-⁹])|\^|\*\*[-+]?\d|[⁻⁰¹²³⁴-⁹]")
_POWER_BEFORE = re.compile(r"\d(?:\^[({]?|\*\*)$")
_HEXADECIMAL = re.compile(r"0[xX][\da-fA-F]")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+")
_IN_LIST = re.compile(rf"[, ]+{_BARE.pattern}")
_JOINT = r"[.,'’_:\xa0\u2009\u202f．٫٬ ]"
_BEFORE = re.compile(rf"(?<![A-Za-z_\d.])(\d[\d.]*?)({_JOINT}?)$")
_AFTER = re.compile(rf"({_JOINT})(\d[\d.]*)")
_NEAR = 64


class UnreadableError(ValueError):
    """The match holds no one whole number. The text completes "it was printed ..."."""


class Numeral(NamedTuple):
    start: int
    end: int
    number: str
    """In a form that `float` reads."""
    unit: str


def whole_number(text: str, group: tuple[int, int], match: tuple[int, int]) -> Numeral:
    """The number that the span `group` touches. `[\\d.]+` stops short in -1.5e-3, for example.

    `match` is the span of the whole pattern. A space or colon that it covers is known to part two
    numbers.
    """
    found = _touched(text, *group)
    start, end = found.span()
    before = text[max(0, start - _NEAR) : start]
    if _POWER.match(text, end) or _POWER_BEFORE.search(before) or _HEXADECIMAL.match(text, start):
        raise UnreadableError("as a power or in hexadecimal. Print it as in 1.5e-3")
    if start > group[0] and before[-1] in "<>≤≥":
        raise UnreadableError("as a bound. Print the value itself")
    if "[" in text[group[0] : start] and _IN_LIST.match(text, end):
        raise UnreadableError("as a list. Print one number")
    if (left := _BEFORE.search(before)) and found[0][0] not in "-+":
        _check_apart(left[1], left[2], found[0], is_covered=match[0] < start - 1)
    if right := _AFTER.match(text, end, end + _NEAR):
        _check_apart(found[0], right[1], right[2], is_covered=match[1] > end)
    number = found[0].lower().replace("d", "e").replace("∞", "inf")
    label = _UNIT_IN_LABEL.search(before)
    return Numeral(start, end, number, _unit(text, before, end) or (label[1] if label else ""))


def _touched(text: str, start: int, end: int) -> re.Match[str]:
    around = NUMBER.finditer(text, max(0, start - _NEAR), end + _NEAR)
    found = [number for number in around if number.start() < end and number.end() > start]
    # The pattern itself says where a label such as `acc` or `acc-` ends and its number begins.
    glued = None if text[start - 1 : start].isdigit() else _BARE.match(text, start)
    if glued and all(start < number.start() and number.end() <= glued.end() for number in found):
        return glued
    if len(found) != 1:
        raise UnreadableError(
            f"with {'several numbers' if found else 'no number'} where its `pattern` looks. Put "
            r"one group around the number, as in 'accuracy: (\S+)'"
        )
    return found[0]


def _check_apart(left: str, joint: str, right: str, is_covered: bool) -> None:
    """Refuses two runs of digits that may be one number, such as 1,234.5 or 0,97 or 1:30."""
    is_whole = left.lstrip("-+").isdigit()
    leading = len(re.split(r"\D", right)[0])
    match joint:
        case ",":
            has_point = "." in right.rstrip(".")
            is_one = is_whole and (leading == 3 or not has_point)
            is_one |= bool(_THOUSANDS.fullmatch(left)) and not has_point
        case " ":
            is_one = is_whole and len(left.lstrip("-+")) <= 3 and leading == 3 and not is_covered
        case ":":
            is_one = is_whole and leading == 2 and not is_covered
        case _:
            is_one = True
    if is_one:
        name = {",": "a comma", ":": "a colon", " ": "a space"}.get(joint, "a separator")
        raise UnreadableError(f"with {name} between digits. Print it as one plain number")


def _unit(text: str, before: str, end: int) -> str:
    if not (unit := UNIT_AFTER.match(text, end, end + _NEAR)):
        return ""
    following = _NEXT_AMOUNT.match(text, unit.end(), end + _NEAR)
    earlier = re.search(rf"\d[ \t]*({UNIT})[ \t]*$", before)
    for other in filter(None, (following and following[1], earlier and earlier[1])):
        if is_time(unit[1]) and is_time(other) and _is_one_duration(unit[1], other):
            raise UnreadableError("in two units, as in 1m30s. Print it in one")
    # In "mean 5 min 3 max 9" the word is the next number's label.
    return "" if following and not following[1] and unit[1] == "min" else unit[1]


def _is_one_duration(unit: str, other: str) -> bool:
    """Keras prints `2s 5ms/step` and tables print `2s 5ms`, but 1m30s has minutes or more."""
    return unit != other and any(
        name[0] in "hd分小" or name[:3] in ("m", "min") for name in (unit, other)
    )
