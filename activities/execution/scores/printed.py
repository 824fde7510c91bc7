"""Reads a metric from a job's log with its `pattern`: the last score, whole, or a refusal."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import regex

from domain.core.errors import Code, ScholarError
from domain.scores.numerals import NUMBER, UNIT_AFTER, Numeral, UnreadableError, whole_number
from domain.scores.tracebacks import FIELD, quoted_by_warnings, tracebacks
from domain.scores.units import meaning

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")
_MINUS = re.compile(r"−|(?<![\w%])[–‒‐‑－﹣](?=\.?\d)")
_VALUE = re.compile(
    rf"[ \t]*(?P<open>(?<![\w.])[A-Za-z][\w.]{{0,40}}\(\[{{0,4}}|[\['\"]{{1,4}})?"
    rf"(?P<number>{NUMBER.pattern}|\b(?:None|null|N/A|n/a|NA)\b)"
    r"(?(open)[-+\d\s.,'_eE]{0,200}"
    r"(?:[\]'\"]*(?:, (?:device|dtype|grad_fn|shape)=(?:\(\)|[^()\n]){0,200})?\)|[\]'\"]+))"
)
"""A value in any form, such as `1`, `nan`, `None` or `tensor(0.9, device='cuda:0')`."""
_RANK = re.compile(
    r"(?i)(?<![a-z])(?:(?:mpi)?rank|gpu|cuda|worker|process|proc|pid|node|replica|default)"
    r"(?:[ _]?id)?[ _:=#\[-]{0,3}(\d+)(?![\d.]*[%a-z]|\.\d)|^\[\d+,(\d+)\]<std"
)
_HAS_NUMBER = re.compile(r"\d|∞|(?i:nan|inf(?:inity)?)(?![A-Za-z])")
_LAST_WORD = re.compile(r"([^\W\d]*)[\W\d]*")
_LONGEST_LINE = 4000
_MOST_COMPARED = 4096


class VisibleLog:
    """A log as a terminal shows it, less the source code that tracebacks and warnings quote."""

    def __init__(self, log: bytes) -> None:
        text = _ESCAPES.sub("", log.decode("utf-8-sig", errors="replace"))
        text = _MINUS.sub("-", text.replace("\r\n", "\n").replace("\r", "\n"))
        self.lines = text.split("\n")
        self.in_tracebacks = [n for traceback in tracebacks(self.lines) for n in traceback.lines]
        kept = list(self.lines)
        for number in (*self.in_tracebacks, *quoted_by_warnings(self.lines)):
            kept[number] = ""
        self.text = "\n".join(kept)


@dataclass(frozen=True)
class PrintedScore:
    """The last score that a pattern matches."""

    numeral: Numeral
    line: int
    """The number of its line in the log, from 0."""
    shape: str
    """Its line without the numbers."""
    differs_by_rank: bool


def literal_words(pattern: str) -> list[str]:
    """The words that a pattern spells out, in lower case."""
    spelled = re.sub(r"\\.|\[(?:\\.|[^\]])*\]|\(\?(?:P<\w+>|[a-zA-Z]+)|nan|inf", " ", pattern)
    return re.findall(r"[^\W\d_]+", spelled.lower())


def last_printed(name: str, pattern: str, shown: VisibleLog, timeout: float) -> PrintedScore | None:
    """The last score that a pattern matches in a log.

    None if the pattern matches nothing. Raises METRIC_INVALID, and quotes nothing of the log.
    """
    with _refusing(name, "last printed"):
        return _Search(pattern, shown, time.monotonic() + timeout).last()


def all_printed(
    name: str, pattern: str, shown: VisibleLog, timeout: float
) -> tuple[list[float], list[int]]:
    """Every score that a pattern matches in a log, and the number of each one's line.

    A match with no number, such as a table's heading, is left out. Raises METRIC_INVALID.
    """
    with _refusing(name, "printed"):
        return _Search(pattern, shown, time.monotonic() + timeout).every()


@contextmanager
def _refusing(name: str, when: str) -> Iterator[None]:
    try:
        yield
        return
    except UnreadableError as error:
        why = f"`{name}` was {when} {error}"
    except TimeoutError:
        why = (
            f"the `pattern` of `{name}` took longer than `jobs.pattern_timeout`. Make it simpler: "
            "a repeat inside a repeat is the usual cause"
        )
    except regex.error as error:
        why = f"the `pattern` of `{name}` is not a regular expression: {error}"
    raise ScholarError(Code.METRIC_INVALID, f"{why}.")


@dataclass(frozen=True)
class _Search:
    pattern: str
    shown: VisibleLog
    deadline: float

    def last(self) -> PrintedScore | None:
        text = self.shown.text
        spans: list[tuple[tuple[int, int], tuple[int, int]]] = []
        for group, match in self._matches(text):
            if not _is_format_string(text, *group):
                spans.append((group, match))
                del spans[: -_MOST_COMPARED if len(spans) > 2 * _MOST_COMPARED else 0]
        if not spans:
            return None
        numeral = whole_number(text, *spans[-1])
        line = text.count("\n", 0, numeral.start)
        self._check_none_is_later(numeral, spans[-1][1])
        self._check_none_failed(numeral, line)
        by_rank = {}
        for (start, end), _ in spans[-_MOST_COMPARED:]:
            before, after = _around(text, start, end)
            if rank := _RANK.search(before) or _RANK.search(after):
                by_rank[rank[1] or rank[2]] = text[start:end]
        before, after = _around(text, numeral.start, numeral.end)
        is_ranked = bool(_RANK.search(before) or _RANK.search(after))
        differs = is_ranked and len(set(by_rank.values())) > 1
        return PrintedScore(numeral, line, _shape(before + after), differs)

    def every(self) -> tuple[list[float], list[int]]:
        text, values, lines, units = self.shown.text, [], [], set()
        line = place = 0
        for group, match in list(self._matches(text)):
            if _HAS_NUMBER.search(text, *group) and not _is_format_string(text, *group):
                numeral = whole_number(text, group, match)
                line, place = line + text.count("\n", place, group[0]), group[0]
                values.append(float(numeral.number))
                lines.append(line)
                units |= {numeral.unit} if math.isfinite(values[-1]) else set()
        if len(set(map(meaning, units))) > 1:
            raise UnreadableError("in several units. Print it in one all through the run")
        return values, lines

    @cached_property
    def _compiled(self) -> regex.Pattern[str]:
        return regex.compile(self.pattern, regex.MULTILINE)

    def _matches(self, text: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
        """The span of each match's group, and of the whole of it."""
        group = self._compiled.groups
        for match in self._compiled.finditer(text, concurrent=True, timeout=self._time_left()):
            self._time_left()
            if match[group]:
                yield match.span(group), match.span()

    def _time_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def _would_match(self, before: str, value: str, after: str) -> bool:
        first, last = len(before) + len(value) - len(value.lstrip()), len(before) + len(value)
        found = self._matches(before + value + after)
        return any(start < last and end > first for (start, end), _ in found)

    def _check_none_is_later(self, numeral: Numeral, match: tuple[int, int]) -> None:
        """Refuses a score that is followed by one in a form that the pattern does not match.

        `loss: (\\d+\\.\\d+)` passes over a final `loss: nan` or `loss: 1`. Each later value is
        swapped for the one that did match, to see whether its form is all that stood in the way.
        """
        text, words = self.shown.text, literal_words(self.pattern)
        lead, tail = _around(text, numeral.start, numeral.end)
        own = lead + text[numeral.start : numeral.end] + tail
        known = next((v for v in _VALUE.finditer(own) if v.end() > len(lead) >= v.start()), None)
        start, end = known.span() if known else (len(lead), len(own) - len(tail))
        value, lead, unit = own[start:end], own[:start], UNIT_AFTER.match(own, end)
        # A pattern that spans lines is tried on as many.
        above, below = (
            text.count("\n", *s) for s in ((match[0], numeral.start), (numeral.end, match[1]))
        )
        lines, first = text.split("\n"), text.count("\n", 0, numeral.start)
        tried: set[str] = set()
        for number in range(first, len(lines)):
            head = "".join(f"{line}\n" for line in lines[max(0, number - above) : number])
            foot = "".join(f"\n{line}" for line in lines[number + 1 : number + 1 + below])
            line = own if number == first else lines[number][-_LONGEST_LINE:]
            whole = (head + line + foot).lower()
            if words and not any(word in whole for word in words):
                continue
            if (form := re.sub(r"\d", "0", whole)) in tried:
                continue
            tried.add(form if number > first else "")
            for later in _VALUE.finditer(line, end if number == first else 0):
                before, after = line[: later.start()], line[later.end() :]
                # A count that follows another word is no score, as in "test took 3 s".
                if later["number"].isdigit() and _last_word(before) != _last_word(lead):
                    continue
                swaps = [(value, after)]
                other = UNIT_AFTER.match(after)
                if _shape(before) == _shape(lead) and _meaning(other) != _meaning(unit):
                    swaps.append(
                        (value + (unit[0] if unit else ""), after[other.end() if other else 0 :])
                    )
                if any(self._would_match(head + before, new, rest + foot) for new, rest in swaps):
                    raise UnreadableError(
                        "in a form that its `pattern` does not match, such as NaN, a whole number, "
                        r"an exponent or another unit. (\S+) matches them all"
                    )

    def _check_none_failed(self, numeral: Numeral, line: int) -> None:
        """Refuses a score if a later traceback comes from the statement that prints it."""
        value = self.shown.text[numeral.start : numeral.end]
        later = {self.shown.lines[number] for number in self.shown.in_tracebacks if number > line}
        for source in later if literal_words(self.pattern) else ():
            for field in FIELD.finditer(source[:_LONGEST_LINE]):
                if self._would_match(source[: field.start()], value, source[field.end() :]):
                    raise UnreadableError(
                        "before a later statement that prints it failed, so it is not the final "
                        "score. See the traceback in `scholar logs`"
                    )


def _around(text: str, start: int, end: int) -> tuple[str, str]:
    """What stands before and after a span on its line."""
    before = text[max(0, start - _LONGEST_LINE) : start].rpartition("\n")[2]
    return before, text[end : end + _LONGEST_LINE].partition("\n")[0]


def _is_format_string(text: str, start: int, end: int) -> bool:
    """Whether a span touches a field such as `{score:.4f}`, as when a script prints its source."""
    low = max(0, start - 100)
    if "{" not in (near := text[low:end]) and "%" not in near:
        return False
    fields = FIELD.finditer(text, low, end + 100)
    return any(f.start() < end and f.end() > start and not _is_data(f[0]) for f in fields)


def _is_data(field: str) -> bool:
    """Whether braces hold a name and its value, such as `{acc:0.97}`, and no format."""
    return bool(re.search(r":-?\d[\d.]*(?:[eE][-+]?\d+)?\}$|:-?\d\d[\d.]*%\}$", field))


def _shape(text: str) -> str:
    return "".join(re.sub(r"[\d.]+", "", _VALUE.sub("", text)).split())


def _last_word(text: str) -> str:
    found = _LAST_WORD.match(re.sub(r"^[\W\d]+", "", text[-80:][::-1]))
    return found[1].lower() if found else ""


def _meaning(unit: re.Match[str] | None) -> object:
    return meaning(unit[1] if unit else "")
