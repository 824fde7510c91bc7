"""Joins what the kernel and a job's Pythons reported into the run's `Footprint`.

The kernel reports every open and listing, in any language, but no `stat` and no file that was
missing. Python reports those, but only its own. So a job that ran another program gets none.
"""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping

from activities.execution import path_witness as notes
from activities.execution.attempts import Attempt
from activities.portable.inspection.paths import printable
from activities.portable.supervisor import observer
from domain.core.values import Tree
from domain.snapshots.footprints import Footprint, UsedPaths, first_missing_part, with_folders
from outbox.blobs import Blobs

_PYTHON = re.compile(r"(?:.*/)?(?:python[\d.]*|torchrun)")
_SHELL = re.compile(r"(?:.*/)?(?:ba|da)?sh")
_LOOK_AT_NO_FILE = {"set", "export", "echo", "printf", "true", "exit", "shift"}

Entries = Mapping[str, list[str]]


def footprint_of(attempt: Attempt, seen: str | None, blobs: Blobs) -> Footprint | None:
    """The footprint in an observer's report, or None if any of the job went unobserved."""
    if seen is None or printable(seen) != seen:
        return None
    kernel, python = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for entry in filter(None, seen.split("\0")):
        entries, entry = (python, entry[1:]) if entry[0] == observer.NOTED else (kernel, entry)
        entries[entry[:1]].append(entry[1:])
    if notes.STARTED not in python or notes.BLIND in python:
        return None
    tree = blobs.read_value(attempt.code, Tree)
    code = _used(0, tree, kernel, python)
    if code is None or not _starts_only_python(attempt, tree, code, blobs):
        return None
    data = {}
    for number, pin in enumerate(attempt.watched_data, start=1):
        is_at_hand = pin.listing and blobs.has(pin.listing)
        listing = blobs.read_value(pin.listing, Tree) if pin.listing and is_at_hand else None
        if listing and (used := _used(number, listing, kernel, python)):
            data[pin.path] = used
    modules = tuple(sorted(set(python[notes.MODULE])))
    return Footprint(code=code, data=data, modules=modules)


def _used(number: int, tree: Tree, kernel: Entries, python: Entries) -> UsedPaths | None:
    """What the job used of its copy of the code, which is number 0, or of a data folder."""
    prefix = f"{number}/"

    def paths(entries: Entries, *kinds: str) -> list[str]:
        found = (path for kind in kinds for path in entries[kind] if path.startswith(prefix))
        return [path.removeprefix(prefix) for path in found]

    if not paths(kernel, observer.WATCHED) or paths(python, notes.TOO_MANY):
        return None
    files = {file.path for file in tree.files}
    present, opened = with_folders(files), set(paths(kernel, observer.TOUCHED))
    scanned = set(paths(python, notes.SCANNED))
    asked = paths(python, notes.OPENED, notes.MEASURED)
    if number == 0:
        if not opened:  # Some file systems accept a watch and report nothing.
            return None
        listings = Counter(paths(python, notes.LISTED, notes.SCANNED, notes.SEARCHED))
        scanned |= set(Counter(kernel[observer.LISTED]) - listings)
        asked += opened
    elif (opened & files) - set(asked):
        # Data is shared, so the kernel's listings may be anybody's. A file that Python did not open
        # may have been opened by a compiled library, which may have listed the folder too.
        return None
    sought = [*asked, *paths(python, notes.SOUGHT), *scanned, *paths(python, notes.LISTED)]
    sought += kernel[observer.MADE] if number == 0 else []
    read = files.intersection(asked)
    return UsedPaths(
        read=tuple(sorted(read)),
        sought=tuple(sorted({first_missing_part(path, present) for path in sought} - read - {""})),
        listed=tuple(sorted(present.intersection(paths(python, notes.LISTED)))),
        scanned=tuple(sorted(present & scanned)),
    )


def _starts_only_python(attempt: Attempt, tree: Tree, used: UsedPaths, blobs: Blobs) -> bool:
    """Whether the command is a Python that reports, or a shell script that only starts such."""
    argv = attempt.design.invocation(attempt.condition, attempt.arm, attempt.seed).argv
    program, *words = map(attempt.environment.site.reveal, argv)
    if _PYTHON.fullmatch(program) or program.endswith(".py"):
        return program.endswith(".py") or not notes.skips_startup_code(words)
    name = (words[0] if words and _SHELL.fullmatch(program) else program).removeprefix("./")
    script = next((f for f in tree.files if f.path == name and name in used.read), None)
    return script is not None and _is_plain_script(blobs.read(script.blob).decode(errors="replace"))


def _is_plain_script(text: str) -> bool:
    """Whether each line starts Python or looks at no file: no test, glob, pipe or substitution."""
    for line in text.replace("\\\n", " ").splitlines():
        if line.lstrip().startswith("#"):
            continue
        if re.search(r"[*?\[`;&|<>(]|PYTHONPATH", line):
            return False
        try:
            words = [w for w in shlex.split(line) if w != "exec" and not re.match(r"\w+=", w)]
        except ValueError:
            return False
        is_python = words and _PYTHON.fullmatch(words[0])
        if is_python and not notes.skips_startup_code(words[1:]):
            continue
        if words and words[0] not in _LOOK_AT_NO_FILE:
            return False
    return True
