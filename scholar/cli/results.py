"""Commands for what a study has produced: its claims, bundle and exported results."""

from pathlib import Path
from typing import Annotated

import typer

from domain.core.errors import Code, ScholarError
from scholar.cli import render
from scholar.cli.client import Api, Document, ProjectArgument, study_folder
from scholar.cli.output import JsonFlag, emit, note
from scholar.cli.papers import save

app = typer.Typer()

OutOption = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Default: the project's id, here.")
]
_MOST_LISTED = 40
_EXPORT_MARK = ".scholar-export"
_EXPORT_NOTE = "Written by `scholar export`. A folder with this file is left out of code snapshots."


@app.command()
def claims(
    project: ProjectArgument = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Those of earlier contracts too.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print each comparison's statistics and verdict."""
    api = Api()
    id = api.project(project)
    found = api.get("projects", id, "claims", all=everything)

    def without_claims() -> str:
        numbers = api.get("projects", id)["reproduction"]
        return render.reproduction(numbers) if numbers else "No claims yet. See `scholar status`."

    emit(found, lambda: render.claims(found) if found else without_claims())


@app.command()
def bundle(
    project: ProjectArgument = None,
    out: OutOption = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="A copy for blind review, without your names.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Save the bundle: the zip that `scholar verify` checks."""
    api = Api()
    id = api.project(project)
    path = (out or Path()).absolute()
    if path.is_dir():
        path /= "anonymous.zip" if anonymous else f"{id}.zip"
    found = {}
    if anonymous:
        copy = api.post("projects", id, "anonymous-bundles")
        found = {"remaining": copy["remaining"]}
        note(_remaining(copy["remaining"]))
        save(api, id, "anonymous-bundles", path, copy["sha256"])
    else:
        save(api, id, "bundle", path)
    emit({"project": id, "path": str(path), "size": path.stat().st_size, **found}, str(path))


def _remaining(files: list[Document]) -> str:
    if not files:
        return "No known name remains. Read the paper and the code for other signs of who you are."
    lines = [f"  {file['path']}: {'; '.join(file['names'])}" for file in files[:_MOST_LISTED]]
    if more := len(files[_MOST_LISTED:]):
        lines.append(f"  and in {more:,} more files, which `--json` lists")
    advice = "Code and data are as they ran. To change them, edit or `exclude` them, and amend."
    return "\n".join(["These names remain in the copy:", *lines, advice])


@app.command()
def export(
    project: ProjectArgument = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Default: `export`, here.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the results as LaTeX macros, tables, figures and CSV, and the writer's Markdown."""
    import io
    import zipfile

    from domain.manuscript.ledger import is_exported

    api = Api()
    id = api.project(project)
    folder = (out or ((not project and study_folder(None)) or Path()) / "export").absolute()
    if folder.exists() and not folder.is_dir():
        raise ScholarError(Code.FILE_EXISTS, f"{folder} is a file. Name a folder with `--out`.")
    with api.open("GET", ("projects", id, "export"), {}) as response:
        archive = zipfile.ZipFile(io.BytesIO(response.read()))
    for name in archive.namelist():
        if (path := folder / name).exists() and not is_exported(path.read_bytes()):
            raise ScholarError(
                Code.FILE_EXISTS,
                f"{path} is not as an earlier export left it, so nothing was written. Move it, or "
                "name another folder with `--out`.",
            )
    # Only a folder that is ours is marked, or the mark would hide a person's code from snapshots.
    if not folder.exists() or not any(folder.iterdir()):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _EXPORT_MARK).write_text(_EXPORT_NOTE + "\n")
    archive.extractall(folder)
    files = archive.namelist()
    emit(
        {"project": id, "folder": str(folder), "files": files},
        "\n".join(str(folder / name) for name in files),
    )
