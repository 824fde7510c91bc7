"""`scholar import` and `adopt`."""

from pathlib import Path
from typing import Annotated

import typer

from domain.core.amounts import size
from domain.core.errors import Code, ScholarError
from scholar.cli.client import Api, Document, ProjectOption, study_folder
from scholar.cli.output import JsonFlag, emit, note, table

app = typer.Typer()


@app.command("import")
def import_material(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...", help="Folders, PDFs, bibliographies, tables of results or notes."
        ),
    ] = None,
    project: ProjectOption = None,
    listing: Annotated[bool, typer.Option("--list", help="List what has been imported.")] = False,
    adopting: Annotated[bool, typer.Option("--adopt", help="Adopt it at once.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Bring in what you already have. Nothing reads it until the PI adopts it."""
    if listing == bool(paths) or (listing and adopting):
        raise ScholarError(Code.INVALID_REQUEST, "give a PATH to import, or `--list` by itself.")
    api, id = _api_and_project(project)
    if not paths:
        _show(id, api.get("projects", id, "materials"))
        return
    imported: dict[str, Document] = {}
    for path in paths:
        try:
            material = api.post("projects", id, "materials", body={"path": str(path.absolute())})
        except ScholarError:
            if imported:
                note(f"Imported, before the next was refused: {', '.join(imported)}")
            raise
        imported[material["id"]] = material
        for line in material["notes"]:
            note(line)
    found = list(imported.values())
    _show(id, _adopted(api, id, found) if adopting else found)


@app.command()
def adopt(
    materials: Annotated[
        list[str],
        typer.Argument(metavar="MATERIAL...", help="An id, a unique prefix or a file's name."),
    ],
    project: ProjectOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Let agents read imported material. It is sent to models, and is never evidence."""
    api, id = _api_and_project(project)
    found = [api.get("projects", id, "material", named=words) for words in materials]
    _show(id, _adopted(api, id, found))


def _api_and_project(words: str | None) -> tuple[Api, str]:
    if not words and study_folder(None) is None:
        raise ScholarError(
            Code.NOT_FOUND, "give `--project`, or run this in its folder. See `scholar list`."
        )
    api = Api()
    return api, api.project(words)


def _adopted(api: Api, project: str, materials: list[Document]) -> list[Document]:
    for material in materials:
        api.command(project, "AdoptMaterial", material=material["id"])
    now = {material["id"]: material for material in api.get("projects", project, "materials")}
    return [material | now[material["id"]] for material in materials]


def _show(project: str, found: list[Document]) -> None:
    rows = ([m["id"], m["kind"], size(m["size"]), m["adopted_by"] or "–", m["name"]] for m in found)
    listed = table(["MATERIAL", "KIND", "SIZE", "ADOPTED BY", "NAME"], rows)
    advice = "Agents may read it. It is never evidence."
    if inert := " ".join(material["id"] for material in found if not material["adopted_by"]):
        advice = f"Nothing reads it until the PI runs: scholar adopt {inert} --project {project}"
    emit(found, f"{listed}\n\n{advice}" if found else f"{project} has no imported material.")
