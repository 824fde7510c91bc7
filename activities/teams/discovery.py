"""Finds teams by name. It only reads, and it opens no team that another shadows."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from activities.settings.teams import TeamSettings
from activities.teams.loading import load_team
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob
from domain.teams.team import Team
from outbox.blobs import Blobs

Source = Literal["project", "configured", "user", "bundled"]
RANKS: dict[Source, int] = {"project": 100, "configured": 300, "user": 400, "bundled": 600}
BUNDLED = Path(__file__).with_name("bundled")


@dataclass(frozen=True)
class TeamFolder:
    folder: Path
    source: Source


def pin_team(
    name: str, folder: Path, settings: TeamSettings, blobs: Blobs, dsh_home: Path | None = None
) -> Blob:
    """Stores the `Team` that a name means in a folder.

    The stack outlives the shell that started it, so a request should bring its own `dsh_home`.
    """
    return blobs.put_value(find_team(name, folder, settings, dsh_home))


def find_team(
    name: str, folder: Path, settings: TeamSettings, dsh_home: Path | None = None
) -> Team:
    found = discover(folder, settings, dsh_home)
    if name not in found:
        raise ScholarError(
            Code.NOT_FOUND,
            f"there is no team named `{name}`. The teams are {', '.join(found)}, and "
            "`scholar team new` starts another.",
        )
    return load_team(found[name][0].folder, settings)


def discover(
    folder: Path, settings: TeamSettings, dsh_home: Path | None = None
) -> dict[str, list[TeamFolder]]:
    """Each team name's folders, the winner first. None is opened, so broken ones count too."""
    found: dict[str, list[TeamFolder]] = {}
    for source, root in _roots(folder, settings, dsh_home or users_dsh_home()):
        for team in _folders_in(root):
            found.setdefault(team.name, []).append(TeamFolder(team, source))
    return dict(sorted(found.items()))


def users_dsh_home() -> Path:
    return _expanded(os.environ.get("DSH_HOME", "").strip() or "~/.dsh")


def project_root(folder: Path) -> Path | None:
    """Where the teams of the repository around a folder are kept."""
    above = (p for p in (folder, *folder.parents) if os.path.lexists(p / ".git"))
    return next((root / ".dsh" / "experts" for root in above), None)


def _roots(folder: Path, settings: TeamSettings, dsh_home: Path) -> Iterator[tuple[Source, Path]]:
    if root := project_root(folder):
        yield "project", root
    for configured in settings.folders:
        yield "configured", _expanded(configured)
    yield "user", dsh_home / "experts"
    yield "bundled", BUNDLED


def _folders_in(root: Path) -> list[Path]:
    try:
        entries = list(root.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise ScholarError(
            Code.DISCOVERY_FAILED,
            f"the teams in {root} cannot be listed: {error.strerror}. Put that right, since one "
            "of them may be the team that a name means.",
        ) from None
    shown = (p for p in entries if not p.name.startswith(".") and p.name != "node_modules")
    # What cannot be looked at, such as a broken link, is a broken team and not an absent one.
    return [path for path in shown if not os.path.isfile(path)]  # noqa: PTH113


def _expanded(path: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111
