"""Writes a new team's folder: a small team to edit, or a copy of another."""

import json
import os
import tempfile
from pathlib import Path

from domain.core.errors import Code, ScholarError
from domain.core.values import to_json_data
from domain.teams.team import Team, is_kebab

STARTER = Path(__file__).with_name("starter")


def write_team(folder: Path, model: Team) -> None:
    """Writes a copy of a team, whole or not at all: half a team would shadow one of its name."""
    if os.path.lexists(folder):
        raise ScholarError(Code.FILE_EXISTS, f"{folder} is there already. Choose another name.")
    experts = tuple(e.but(card=f"experts/{e.id}.md") for e in model.manifest.experts)
    manifest = to_json_data(model.manifest.but(name=folder.name, experts=experts))
    texts = {"team.json": json.dumps(manifest, indent=2, ensure_ascii=False)}
    texts |= {expert.card: model.cards[expert.id] for expert in experts}
    texts |= {"TEAM.md": model.conventions} if model.conventions else {}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".new-") as scratch:
        draft = Path(scratch) / "team"
        (draft / "experts").mkdir(parents=True)
        for path, text in texts.items():
            (draft / path).write_text(f"{text}\n", encoding="utf-8")
        draft.rename(folder)


def check_name(name: str) -> None:
    if not is_kebab(name):
        raise ScholarError(
            Code.INVALID_REQUEST,
            f"{name!r:.60} cannot name a team. Use lower-case letters, digits and single hyphens, "
            "as in `grant-review`.",
        )
