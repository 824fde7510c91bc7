"""Finds tracebacks and other quoted source code in a log, and the last words of a crash."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FRAME = re.compile(r'^(.*?)  File "[^"\n]*", line \d+(?:, in (.*))?$')
_WARNING = re.compile(r"\S:\d+: \w*Warning: ")
_RAISED = re.compile(r"([A-Za-z_][\w.]*)(?::|$)")
_ERROR = re.compile(r"Error|Exception|Interrupt|Exit|Warning|Failure|Stop|Timeout")
_HEADING = "Traceback (most recent call last):"
_SURVIVED = re.compile(
    r"Exception ignored|Exception in thread|Error in (?:atexit|sys\.exit)|Logging error|\bERROR\b"
)
FIELD = re.compile(
    r"\{[A-Za-z_][\w.]*(?:[\[(][^{}\n]{0,200}[\])])?(?:[ */+-]+[\w.]+){0,4}(?::[^\s{}]{1,12})?\}"
    r"|\{\d*:[^\s{}]{1,12}\}|(?<![\d%])%[-+0#]*\d*\.\d+[efg]"
)
"""A place for a value in a format string, such as `{score:.4f}` or `%.4f`."""

_LAST_WORDS = {
    r"Segmentation fault|Bus error|Illegal instruction|Floating point exception|\(core dumped\)"
    r"|^(?:.*: line \d+: +\d+ )?(?:Killed|Aborted)(?:$|  )|^terminate called ": "a signal",
    r"^Execution halted$": "an error in R",
    r"^ERROR: LoadError: ": "an error in Julia",
    r"^thread 'main'.* panicked at |^goroutine \d+ \[running\]:$": "a panic",
    r'^Exception in thread "main" |^Node\.js v\d+\.\d+\.\d+$': "an uncaught exception",
    r"^g?make(?:\[\d+\])?: \*\*\* .*Error \d+$": "an error in make",
}


class Traceback(NamedTuple):
    lines: list[int]
    """The numbers of its frames, their source lines and its message."""
    error: str
    is_fatal: bool
    """Whether it looks like one that ended its program: it goes up to the main script."""


class Crash(NamedTuple):
    cause: str
    """In words that quote no message."""
    is_python: bool


def tracebacks(lines: list[str]) -> Iterator[Traceback]:
    """Python's tracebacks, also where a launcher puts `[rank0]: ` or the like before each line."""
    held: list[int] = []
    prefix, is_fatal = "", False
    for number, line in enumerate(lines):
        if '  File "' in line and (frame := _FRAME.match(line)):
            if not held:
                above = "\n".join(lines[max(0, number - 2) : number])
                is_outermost = frame[2] in ("<module>", "_run_module_as_main")
                is_fatal = is_outermost and _HEADING in above and not _SURVIVED.search(above)
            held.append(number)
            prefix = frame[1]
        elif held and line.startswith((f"{prefix}    ", f"{prefix}  [Previous line")):
            held.append(number)
        elif held:
            raised = _RAISED.match(line.removeprefix(prefix))
            error = raised[1] if raised and _ERROR.search(raised[1]) else ""
            yield Traceback([*held, number] if error else held, error, is_fatal and bool(raised))
            held = []
    if held:
        yield Traceback(held, "", False)


def quoted_by_warnings(lines: list[str]) -> Iterator[int]:
    """The numbers of the source lines that Python prints under its warnings."""
    for number, line in enumerate(lines[:-1], 1):
        if "Warning: " in line and _WARNING.search(line) and re.match(r"  \S.*\(", lines[number]):
            yield number


def crash_in(lines: list[str]) -> Crash | None:
    """What ended a program in these lines, if anything did."""
    for traceback in tracebacks(lines):
        if traceback.is_fatal and traceback.error != "BrokenPipeError":
            return Crash(traceback.error[:80] or "an uncaught exception", is_python=True)
    text = "\n".join(lines)
    causes = (why for sign, why in _LAST_WORDS.items() if re.search(sign, text, re.MULTILINE))
    return next((Crash(cause, is_python=False) for cause in causes), None)
