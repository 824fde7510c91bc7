"""Writes the first `study.toml` of a folder."""

import errno
import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from domain.core.errors import Code, ScholarError
from domain.study.intake import StudyOutline
from domain.study.study_file import STUDY_FILE
from scholar.starter.commands import GuessedCommand, guess_command, path_argument
from scholar.starter.scan import FolderScan, scan_folder
from workers.settings import Settings

_HUGGING_FACE = ("transformers", "datasets", "huggingface_hub", "diffusers", "timm", "peft")
_SCORING = re.compile(r"^(eval|metric|scor|grade)")
_MARKED = re.compile(r"""(\w+) = (?:"(?:\\.|[^"\\])*"|'[^']*'|[^"'#])*  # EDIT: (.*)""")


@dataclass(frozen=True)
class LineToEdit:
    """A line that the person has to settle."""

    line: int
    key: str
    advice: str


@dataclass(frozen=True)
class StarterStudy:
    path: Path
    command: list[str]
    edits: list[LineToEdit]
    saw_everything: bool


@dataclass(frozen=True)
class _HuggingFaceCache:
    path: Path

    @property
    def mount(self) -> str:
        inside = self.path.is_relative_to(Path.home())
        return f"~/{self.path.relative_to(Path.home())}" if inside else str(self.path)

    @property
    def is_filled(self) -> bool:
        return any(self.path.glob("hub/*--*"))


def write_study(
    folder: Path, settings: Settings, outline: StudyOutline | None = None, *, engineer: bool = False
) -> StarterStudy:
    path = folder / STUDY_FILE
    if os.path.lexists(path):
        advice = "Edit it, or move it away to start afresh."
        if outline:
            advice = (
                "Move it away and copy its experiment into the new one. Or put "
                f'`project = "{outline.project}"` at its top, and its own brief and idea are '
                "proposed to that project by `scholar run`."
            )
        raise ScholarError(Code.FILE_EXISTS, f"{path} already exists. {advice}")
    found = scan_folder(folder, settings)
    command = guess_command(found)
    text = _render(found, command, outline, engineer)
    try:
        folder.mkdir(parents=True, exist_ok=True)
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
    return StarterStudy(path, [] if engineer else command.words, edits, found.is_whole)


def _render(
    found: FolderScan, command: GuessedCommand, outline: StudyOutline | None, engineer: bool
) -> str:
    env, cache = {}, None
    if found.imports(*_HUGGING_FACE, "sentence_transformers"):
        cache = _HuggingFaceCache(_hugging_face_home())
        env["HF_HOME"] = str(cache.path)
        if cache.is_filled:
            env["HF_HUB_OFFLINE"] = "1"
    if found.mentions("wandb|WandbLogger") or found.imports("wandb"):
        env |= {"WANDB_MODE": "offline", "WANDB_DIR": "{output}"}
    templates = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    templates.filters.update(toml=_toml, comment=_printable)
    template = (files("scholar.starter") / "study.toml.j2").read_text(encoding="utf-8")
    return templates.from_string(template).render(
        name=outline.name if outline else _printable(found.folder.name).strip() or "My study",
        outline=outline,
        brief=outline.brief.model_dump(mode="json", exclude_defaults=True)
        if outline and outline.brief
        else {},
        exclude=[f"/{path}/" for path in found.leftovers],
        bibliography=next(map(path_argument, found.with_suffix(".bib", ".ris")), None),
        command=command,
        engineer=engineer,
        protected=[
            path_argument(p) for p in found.with_suffix(".py") if _SCORING.search(Path(p).name)
        ][:20],
        data=[path_argument(path) + "/" * (found.folder / path).is_dir() for path in found.data],
        has_sandbox=sys.platform == "linux",
        uses_gpu=found.mentions(r"cuda(:\d+)?|gpu"),
        has_gpu=bool(shutil.which("nvidia-smi")),
        hugging_face=cache,
        env=env,
    )


def _hugging_face_home() -> Path:
    """Where huggingface_hub itself looks."""
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("HF_HOME") or f"{caches}/huggingface").expanduser().absolute()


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
