"""Finds the labelled numbers in a trial's log, and for each a pattern that reads only it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from activities.execution.scores.printed import VisibleLog, last_printed
from domain.core.errors import ScholarError
from domain.scores.numerals import NUMBER
from scholar.starter.offers import Offer, offers_of

# NaN is matched too. Otherwise a run that diverged would pass with its last good value.
_VALUE = r"([-+]?(?:\d*\.?\d+(?:[eE][-+]?\d+)?|(?i:nan|inf)))"
_WORD = r"[^\W\d][\w/@.-]*"
_LABEL = re.compile(
    rf"(?<![\w/@.-])(?P<label>{_WORD}(?: {_WORD}){{0,3}})"
    r"(?P<gap>(?: ?\([^()]{1,8}\))?['\"]?(?:\s*[:=│|]\s*|\s+)(?:\w+\(\[*|\[+|['\"])?)$"
)
_IN_NAME = re.compile(r"(?<=[^\W\d][-@/])")
_PROGRESS_BAR = re.compile(r"%\||━|\[=*>?\.*\]")
_MORE_ITEMS = re.compile(r"\.?[, ]+[-+.\d]")
_TIMEOUT = 5
_MOST_LINES = 5000
_LONGEST_LINE = 500
_MOST_KINDS = 4
_MOST_PATTERNS = 200


@dataclass(frozen=True)
class _Sighting:
    line: str
    start: int
    value: float


def printed_offers(log: bytes) -> Iterator[Offer]:
    """An offer for each kind of line and label. Each is read back as a job's log would be."""
    shown = VisibleLog(log)
    lines = shown.text.split("\n")
    if len(lines) > _MOST_LINES:
        del lines[_MOST_LINES // 2 : -_MOST_LINES // 2]
    seen: dict[tuple[str, str], list[_Sighting]] = defaultdict(list)
    for line in lines:
        if len(line) <= _LONGEST_LINE and "Warning: " not in line:
            for label, lead, sighting in _labelled_numbers(line):
                seen[label, lead].append(sighting)
    for (label, lead), sightings in list(seen.items())[-_MOST_PATTERNS:]:
        for name, start in _apart(label, lead, sightings):
            yield from _read_back(name, start + _VALUE, shown)


def _labelled_numbers(line: str) -> Iterator[tuple[str, str, _Sighting]]:
    """Each number's label, and a pattern for the text that leads up to it.

    The pattern says what comes before the label, so `test loss` never matches `best test loss`.
    """
    end, earlier, is_progress_bar = 0, "", _PROGRESS_BAR.search(line)
    for number in NUMBER.finditer(line):
        if _IN_NAME.match(line, number.start()):  # As in `top-1` or `Acc@5`.
            continue
        found = _LABEL.search(line, end, number.start())
        if found and not ("[" in found["gap"] and _MORE_ITEMS.match(line, number.end())):
            between = line[end : found.start()]
            if mark := re.search(r"(\w+|\S)\s*$", between):
                before = _literal(mark[0])
            else:
                before = rf"{earlier}\S+\s+" if end else r"^\s*"
            value = float(number[0].lower().replace("d", "e").replace("∞", "inf"))
            lead = before + _literal(found[0])
            yield found["label"], lead, _Sighting(line, number.start(), value)
        elif earlier and line[end : number.start()].strip() == ":" and not is_progress_bar:
            with suppress(ValueError):  # As in `Epoch 3: 0.93`.
                sighting = _Sighting(line, number.start(), float(number[0]))
                yield "score", rf"^\s*{earlier}\d+ *: *", sighting
        end, earlier = number.end(), _literal(found[0]) if found else ""


def _apart(label: str, lead: str, sightings: list[_Sighting]) -> Iterator[tuple[str, str]]:
    """Tells apart lines such as `[train] epoch 1, loss 2` and `[val] epoch 1, loss 3`."""
    kinds: dict[tuple[str, ...], str] = {}
    for one in sightings:
        parts = NUMBER.split(one.line[: one.start])
        words = tuple(re.findall(r"[^\W\d_]+", " ".join(parts)))
        if _PROGRESS_BAR.search(one.line):  # It gains fields as it goes, so only its title counts.
            title = re.split(r"[\W\d_]", one.line.lstrip())[0]
            kinds[(title,)] = rf"^ *{title}.*{lead}"
        else:
            kinds[words] = "^" + r" *\S+".join(map(_literal, parts))
    if not 1 < len(kinds) <= _MOST_KINDS:  # Very many are one kind, with a word that varies.
        yield label, lead
        return
    shared = set.intersection(*map(set, kinds))
    for words, start in kinds.items():
        yield " ".join([*[word for word in words if word not in shared][:2], label]), start


def _read_back(label: str, pattern: str, shown: VisibleLog) -> Iterator[Offer]:
    with suppress(ScholarError, ValueError):  # No job could read it either.
        if last := last_printed(label, pattern, shown, _TIMEOUT):
            values = [float(text) for text in re.findall(pattern, shown.text, re.MULTILINE)[:-1]]
            values.append(float(last.numeral.number))
            line, unit = shown.lines[last.line].strip(), last.numeral.unit
            yield from offers_of(label, values, line, pattern=pattern, unit=unit)


def _literal(text: str) -> str:
    """A pattern for the text, in which padding may have any width."""
    escaped = re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)
    escaped = re.sub(r"\s+", lambda gap: r"\s+" if gap[0].strip(" ") else " +", escaped)
    return f"{escaped} *" if text.endswith((":", "=")) else escaped
