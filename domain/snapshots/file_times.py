"""Which of the files' times can change a result, and so count as part of the code.

A job's copy has the times of the study folder. A plan pins only their order, and only where a
program compares them, so `touch` or a fresh clone is no change unless it can matter.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from itertools import groupby

from domain.core.values import Tree
from domain.snapshots.makefiles import dependencies
from domain.snapshots.mentions import plain_words
from domain.snapshots.sources import MAKEFILE, SnapshotSources

Groups = tuple[tuple[str, ...], ...]

_COMPARES = re.compile(
    r"getmtime|st_mtime|\bmtime\(|file\.mtime|\bnewer(?:_group)?\(| -[no]t | -newer |\bls -\w*t"
    r"|\bstat .*%[Ym]|\bdate -r|\bcp -\w*u|(?m:^rule \w+:)"
)
_LONG_AGO = 10**15
"""The earliest stand-in file time, in microseconds: a day in 2001."""
_A_MINUTE = 60 * 10**6


def older_files(sources: SnapshotSources, modified: Callable[[str], int | None]) -> Groups | None:
    """Works out `Tree.older`. `modified` gives the time of any path in the study folder."""
    if not any(MAKEFILE.fullmatch(n) or _COMPARES.search(sources.text(n)) for n in sources.reached):
        return None
    times = {name: modified(name) or 0 for name in _compared(sources)}
    by_time = groupby(sorted(times, key=lambda name: (times[name], name)), times.get)
    groups = [tuple(names) for _, names in by_time][:-1]
    stale = sorted(set(_stale_targets(sources, modified)).difference(*groups))
    return tuple(filter(None, [tuple(stale), *groups])) or None


def stand_in_times(tree: Tree) -> dict[str, tuple[str, int]]:
    """Made-up file times in the pinned order, for when the study folder is not at hand."""
    groups = enumerate(tree.older or ())
    return {name: ("", _LONG_AGO + at * _A_MINUTE) for at, names in groups for name in names}


def _stale_targets(
    sources: SnapshotSources, modified: Callable[[str], int | None]
) -> Iterator[str]:
    makefiles = sorted(filter(MAKEFILE.fullmatch, sources.reached))
    for folder in {"", *map(posixpath.dirname, makefiles)}:
        own = [n for n in makefiles if posixpath.dirname(n) == folder or n.endswith(".mk")]
        text = "\n".join(map(sources.text, own))
        for target, source in dependencies(text, folder, sources.files) if own else ():
            if target in sources.files and (modified(source) or 0) > (modified(target) or 0):
                yield target


def _compared(sources: SnapshotSources) -> Iterator[str]:
    """The files that are named by a program which looks at times."""
    for name in sources.reached:
        text = sources.text(name)
        lines = [line for line in plain_words(text).splitlines() if _COMPARES.search(line)]
        for mention in sources.mentions([name]) if lines else ():
            if mention.use in ("imports", "may import") or mention.is_vague:
                continue
            for file in sources.matching(mention):
                # A script also names the scripts that it starts, whose times it does not compare.
                if not file.endswith((".py", ".sh")) or any(file in line for line in lines):
                    yield file
