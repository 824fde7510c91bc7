"""`scholar team list`, `validate`, `show` and `new`. They read folders, and start no stack."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from domain.core.errors import ScholarError
from scholar.cli import reviews
from scholar.cli.client import Document
from scholar.cli.output import JsonFlag, emit, note, table
from scholar.cli.stack import settings_in_use

if TYPE_CHECKING:
    from domain.teams.team import Team

app = typer.Typer(help="Expert teams, and their reviews of any folder or manuscript.")
app.add_typer(reviews.app)


@app.command("list")
def list_teams(as_json: JsonFlag = False) -> None:
    """List the teams that can be named from this folder."""
    from activities.teams.discovery import RANKS, discover
    from activities.teams.loading import load_team

    settings, rows, broken = settings_in_use().teams, list[Document](), []
    for name, (winner, *hidden) in discover(Path.cwd(), settings).items():
        row: Document = {"name": name, "source": winner.source, "rank": RANKS[winner.source]}
        row |= {"folder": str(winner.folder), "shadows": [str(h.folder) for h in hidden]}
        try:
            rows.append(row | _described(load_team(winner.folder, settings)) | {"error": None})
        except ScholarError as error:
            broken.append(error)
            rows.append(row | {"error": {"code": error.code, "message": error.message}})
    emit(rows, lambda: table(["NAME", "SOURCE", "EXPERTS", "DESCRIPTION"], map(_cells, rows)))
    for fault in broken:
        note(str(fault))
    if broken:
        raise typer.Exit(2)


@app.command()
def validate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder with team.json.")],
    as_json: JsonFlag = False,
) -> None:
    """Check a team's folder, and name the file and field of a fault."""
    from activities.teams.loading import load_team

    place = Path(os.path.abspath(folder.parent if folder.name == "team.json" else folder))  # noqa: PTH100
    team = load_team(place, settings_in_use().teams)
    counts = f"experts: {len(team.cards)}, escalations: {len(team.manifest.escalations)}"
    emit(_described(team) | {"valid": True}, f"{team.name} is valid ({counts}).")


@app.command()
def show(name: Annotated[str, typer.Argument(metavar="NAME")], as_json: JsonFlag = False) -> None:
    """Print a team as one skill text: roster, cards, escalations, workflow and conventions."""
    from activities.teams.discovery import find_team
    from domain.teams.skills import skill_text

    team = find_team(name, Path.cwd(), settings_in_use().teams)
    text = skill_text(team)
    emit(_described(team) | {"skill": text}, text.rstrip())


@app.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as grant-review.")],
    model: Annotated[
        str | None, typer.Option("--from", metavar="TEAM", help="Start from a copy of this team.")
    ] = None,
    within: Annotated[
        Path | None,
        typer.Option(
            "--in",
            metavar="DIR",
            help="Default: .dsh/experts in this git repository, or else ~/.dsh/experts.",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a team to edit."""
    from activities.teams import discovery
    from activities.teams.loading import load_team
    from activities.teams.new_teams import STARTER, check_name, write_team

    check_name(name)
    here, settings = Path.cwd(), settings_in_use().teams
    team = discovery.find_team(model, here, settings) if model else load_team(STARTER, settings)
    root = within or discovery.project_root(here) or discovery.users_dsh_home() / "experts"
    folder = root.resolve() / name
    write_team(folder, team)
    emit({"name": name, "folder": str(folder)}, f"Wrote {folder}")
    found = discovery.discover(here, settings).get(name)
    if found and found[0].folder.resolve() == folder:
        note(f"Edit team.json and the cards, then run `scholar team review PATH --team {name}`.")
    elif found:
        note(f"From here, `{name}` still means {found[0].folder}.")
    else:
        note(f"To use it, add {folder.parent} to the setting `teams.folders`.")


def _described(team: "Team") -> Document:
    return team.manifest.model_dump(mode="json")


def _cells(row: Document) -> list[object]:
    if row["error"]:
        return [row["name"], row["source"], "", f"Broken: {row['error']['code']}"]
    return [row["name"], row["source"], len(row["experts"]), row["description"]]
