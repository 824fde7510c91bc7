"""Reads one team's folder. Every refusal names the file and the field."""

import json
import os
import re
import stat
from pathlib import Path

from pydantic import ByteSize

from activities.settings.teams import TeamSettings
from domain.core.errors import Code, ScholarError
from domain.core.fields import first_duplicate
from domain.core.validation import decode, validate
from domain.teams.team import Team, TeamManifest

_JSON_ADVICE = {
    r"^\s*```": "Remove the lines of backticks, which belong to Markdown.",
    r"[“”‘’']": 'JSON needs straight double quotes (").',
    r"[^\S \t]|[\u200b\ufeff]": "That line has an unusual space. Type it again with plain ones.",
    r"(^|\s)(//|/\*|#)": "JSON has no comments.",
    r"\\": "Write a path with `/`, and any other backslash twice.",
    r"^\s*[}\]]|,\s*[}\]]": "JSON allows no comma after the last item.",
}


def load_team(folder: Path, settings: TeamSettings) -> Team:
    """Reads the team in an absolute `folder`. If that is a link, the link's name counts."""
    file = folder / "team.json"
    text = _read(file, str(file), Code.TEAM_READ_FAILED, settings, "max_manifest_size")
    manifest = validate(TeamManifest, _parsed(text, file), str(file), Code.INVALID_TEAM)
    if manifest.name != folder.name:
        raise _invalid(
            f"{file}: `name` is `{manifest.name}`, but the folder is `{folder.name}`. "
            "Make them the same."
        )
    cards = {
        expert.id: _card(folder, expert.card, f"{file}: `experts[{number}].card`", settings)
        for number, expert in enumerate(manifest.experts, 1)
    }
    return Team(manifest=manifest, cards=cards, conventions=_conventions(folder, settings))


def _parsed(text: str, file: Path) -> object:
    def distinct(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if twice := first_duplicate(key for key, _ in pairs):
            raise _invalid(f"{file}: the key `{twice}` is given twice.")
        return dict(pairs)

    if not text.strip():
        raise _invalid(f"{file} is empty. `scholar team new NAME` writes a team to start from.")
    try:
        data = json.loads(text, object_pairs_hook=distinct)
    except (ValueError, RecursionError) as error:
        line = text.split("\n")[getattr(error, "lineno", 1) - 1]
        advice = next((said for sign, said in _JSON_ADVICE.items() if re.search(sign, line)), "")
        raise _invalid(f"{file} is not valid JSON: {error}. {advice}".strip()) from None
    if not isinstance(data, dict):
        raise _invalid(f"{file} should hold one object, in braces.")
    return data


def _card(folder: Path, named: str, field: str, settings: TeamSettings) -> str:
    # A team that was written on Windows may part its paths with backslashes.
    path, source = folder / named.replace("\\", "/"), f"{field}: {named}"
    _require_inside(folder, path, source)
    text = _read(path, source, Code.CARD_READ_FAILED, settings, "max_card_size")
    for number, line in enumerate(text.split("\n"), 1):
        if line.lstrip().startswith("````"):
            raise _invalid(
                f"{source}, line {number}: four backticks would end the fence that a card is "
                "shown in. Use three."
            )
    return text


def _conventions(folder: Path, settings: TeamSettings) -> str:
    path = folder / "TEAM.md"
    if not os.path.lexists(path):
        return ""
    _require_inside(folder, path, str(path))
    return _read(path, str(path), Code.TEAM_READ_FAILED, settings, "max_conventions_size")


def _require_inside(folder: Path, path: Path, source: str) -> None:
    """Refuses a path outside the team's folder, since what a team names goes to a model."""
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise _invalid(f"{source} leads outside the team's folder. Copy the file into it.")


def _read(path: Path, source: str, code: Code, settings: TeamSettings, limit: str) -> str:
    most: ByteSize = getattr(settings, limit)
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ScholarError(code, f"{source} is not a regular file.")
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise ScholarError(code, f"{source} cannot be read: {error.strerror}.") from None
    if len(content) > most:
        raise _invalid(f"{source} is larger than {most.human_readable()} (`teams.{limit}`).")
    text = decode(content, source, code)
    if "\0" in text:
        raise ScholarError(code, f"{source} holds NUL characters. Save it as UTF-8 text.")
    return re.sub(r"\r\n?", "\n", text).rstrip()


def _invalid(message: str) -> ScholarError:
    return ScholarError(Code.INVALID_TEAM, message)
