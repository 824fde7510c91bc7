"""Recognises a command line however it is spelt, so that respelling it hides no earlier run."""

import re
from collections.abc import Iterator
from decimal import Decimal

from domain.core.values import digest
from domain.study.plans import Invocation

_NUMBER = re.compile(r"[-+]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][-+]?\d{1,3})?", re.ASCII)
_OPTION = re.compile(r"--?[^\W\d][\w.-]*")
_ASSIGNMENT = re.compile(r"\+{0,2}(--?)?([^\W\d][\w.-]*)=(.*)", re.DOTALL)


def command_key(invocation: Invocation) -> str:
    """A hash that two commands share if they differ only in spelling.

    `--a=b` equals `--a b`, `--a_b` equals `--a-b`, `0.10` equals `1e-1`, `./x` equals `x` and
    `python3` equals `python`. The order of different options does not count.
    """
    program, *arguments = [word for text in invocation.argv for word in text.split()] or [""]
    groups = [["", re.sub(r"(?<=python)[\d.]+$", "", program.rpartition("/")[2])]]
    for is_name, word in _words(arguments):
        if is_name:
            groups.append([word.lstrip("-").replace("_", "-")])
        else:
            groups[-1].append(_value(word))
    # The sort is stable, so an option that is given twice keeps the order of its values.
    groups.sort(key=lambda group: group[0])
    return digest([groups, {name: _value(value) for name, value in invocation.env.items()}])


def _words(arguments: list[str]) -> Iterator[tuple[bool, str]]:
    """Each word, with whether it names an option. `name=value` is two words."""
    for word in arguments:
        if assignment := _ASSIGNMENT.fullmatch(word):
            yield True, assignment[2]
            yield False, assignment[3]
        else:
            yield bool(_OPTION.fullmatch(word)), word


def _value(word: str) -> str:
    word = word.strip("'\"")
    if _NUMBER.fullmatch(word):
        return "{}/{}".format(*Decimal(word).as_integer_ratio())
    return word.removeprefix("./")
