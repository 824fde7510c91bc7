"""Writes the first `study.toml` of a folder."""

import errno
import hashlib
import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from domain.core.errors import Code, ScholarError
from domain.study import placeholders
from domain.study.intake import StudyOutline
from domain.study.study_file import STUDY_FILE
from scholar.starter.choices import Choices
from scholar.starter.commands import path_argument, script_command
from scholar.starter.needs import needs_of
from scholar.starter.offers import Offer
from scholar.starter.scan import FolderScan

MOST_OFFERED = 16
_MOST_SCRIPTS = 60
_MOST_OPTIONS = 40
_SCORING = re.compile(r"^(eval|metric|scor|grade)")
_STAMP = "# Until this file is edited, `scholar init` with options may replace it. ({})\n"
_MARKED = re.compile(r"""(?:# )?(\w+) = (?:"(?:\\.|[^"\\])*"|'[^']*'|[^"'#])*  # EDIT: (.*)""")


@dataclass(frozen=True)
class LineToEdit:
    """A line that the person has to settle."""

    line: int
    key: str
    advice: str


@dataclass(frozen=True)
class StarterStudy:
    path: Path
    edits: list[LineToEdit]


def check_replaceable(folder: Path, outline: StudyOutline | None, *, has_options: bool) -> None:
    """Refuses to go over a study.toml, unless it is an unedited draft and options say how."""
    path = folder / STUDY_FILE
    if not os.path.lexists(path) or (has_options and _is_unedited(path)):
        return
    advice = "Edit it, or move it away to start afresh."
    if outline:
        advice = (
            "Move it away and copy its experiment into the new one. Or put "
            f'`project = "{outline.project}"` at its top, and its own brief and idea are '
            "proposed to that project by `scholar run`."
        )
    raise ScholarError(Code.FILE_EXISTS, f"{path} already exists. {advice}")


def write_study(
    found: FolderScan, chosen: Choices | None, outline: StudyOutline | None = None
) -> StarterStudy:
    """Writes the file. With nothing `chosen`, its experiment is left to the engineer."""
    folder, path = found.folder, found.folder / STUDY_FILE
    check_replaceable(folder, outline, has_options=True)  # It may have been edited meanwhile.
    text = _stamped(_render(found, chosen, outline))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            path.unlink(missing_ok=True)
            raise ScholarError(Code.DISK_FULL, f"no room for {path}. Free some space.") from None
        raise ScholarError(
            Code.FILE_UNUSABLE, f"cannot write {path}: {error.strerror}. Name a folder of your own."
        ) from None
    edits = [
        LineToEdit(number, *marked.groups())
        for number, line in enumerate(text.split("\n"), 1)
        if (marked := _MARKED.fullmatch(line))
    ]
    return StarterStudy(path, edits)


def _stamped(text: str) -> str:
    return f"{text}\n{_STAMP.format(hashlib.sha256(text.encode()).hexdigest()[:8])}"


def _is_unedited(path: Path) -> bool:
    with suppress(OSError, UnicodeError):
        if path.is_file() and not path.is_symlink():
            text = path.read_text("utf-8")
            return text == _stamped(text.rpartition("\n#")[0])
    return False


def _render(found: FolderScan, chosen: Choices | None, outline: StudyOutline | None) -> str:
    engineer, chosen = chosen is None, chosen or Choices()
    command, trial = chosen.command, chosen.trial
    script = command.script if command else None
    options = [o.flag for o in chosen.options if not (command and o.flag in command.words)]
    templates = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    templates.filters.update(toml=_toml, comment=_printable, keys=_keys, evidence=_evidence)
    template = (files("scholar.starter") / "study.toml.j2").read_text(encoding="utf-8")
    return templates.from_string(template).render(
        name=outline.name if outline else _printable(found.folder.name).strip() or "My study",
        outline=outline,
        brief=outline.brief.model_dump(mode="json", exclude_defaults=True)
        if outline and outline.brief
        else {},
        bibliography=next(map(path_argument, found.with_suffix(".bib", ".ris")), None),
        engineer=engineer,
        protected=[
            path_argument(p) for p in found.with_suffix(".py") if _SCORING.search(Path(p).name)
        ][:20],
        placeholders=placeholders,
        python=found.python,
        command=command,
        doubts=[*command.doubts, *filter(None, [chosen.trouble])] if command else [],
        other_commands=[script_command(found, one) for one in chosen.scripts[:_MOST_SCRIPTS]],
        uses_hydra=bool(script and script.uses_hydra),
        options=options[:_MOST_OPTIONS] + ["..."] * (len(options) > _MOST_OPTIONS),
        metrics=chosen.metrics,
        offers=trial.offers[:MOST_OFFERED] if trial else (),
        needs=needs_of(found, script),
        has_sandbox=sys.platform == "linux",
    )


def _keys(offer: Offer) -> list[str]:
    """A metric's keys as TOML. A direction that is not known is written so that it is refused."""
    keys = {"name": offer.name, "better": offer.better or "higher or lower", "unit": offer.unit}
    rest = {"pattern": offer.pattern, "file": offer.file, "key": offer.key, "reduce": offer.reduce}
    return [f"{key} = {_toml(value)}" for key, value in {**keys, **rest}.items() if value]


def _evidence(offer: Offer) -> str:
    count = f"{offer.count:,} value{'s' * (offer.count != 1)}"
    return _printable(f"{offer.value:.6g} in the trial, from {count}: {offer.seen[-200:]}")


def _toml(value: str | Sequence[str]) -> str:
    """A value as one line of TOML that reads back the same, since a brief is approved by hash."""
    if not isinstance(value, str):
        return f"[{', '.join(map(_toml, value))}]"
    if value.isprintable() and "\\" in value and "'" not in value:
        return f"'{value}'"
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in quoted)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
