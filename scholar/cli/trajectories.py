"""`scholar trajectory`: what agents did and spent, and a project's history."""

from collections.abc import Iterator
from typing import Annotated

import typer

from domain.core.errors import Code, ScholarError
from scholar.cli import render_trajectories as render
from scholar.cli.client import Api, Document
from scholar.cli.output import JsonFlag, emit, json_wanted, printable

app = typer.Typer()

_PAGE = 1000
_WAIT_SECONDS = 1


@app.command()
def trajectory(
    project: Annotated[
        str | None,
        typer.Argument(
            metavar="[PROJECT]",
            help="A project, a review or a harness run. Default: this study folder's project.",
            show_default=False,
        ),
    ] = None,
    research: Annotated[
        bool, typer.Option("--research", help="The project's history, a line for each event.")
    ] = False,
    session: Annotated[
        bool, typer.Option("--session", help="What agents did, a line for each step.")
    ] = False,
    node: Annotated[
        str | None, typer.Option(metavar="ID", help="One agent or assignment of the tree.")
    ] = None,
    detail: Annotated[
        bool, typer.Option("--detail", help="With `--node`: its prompts, replies and tool calls.")
    ] = False,
    follow: Annotated[
        bool,
        typer.Option(
            "--follow", "-f", help="With `--research` or `--session`: go on while work does."
        ),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show the tree of agents, with what each did and spent."""
    if research + session + (node is not None) > 1:
        raise ScholarError(
            Code.INVALID_REQUEST, "give only one of `--research`, `--session` and `--node`."
        )
    if (detail and node is None) or node == "" or "/" in (node or ""):
        raise ScholarError(
            Code.INVALID_REQUEST, "give `--node` an id from the tree that this command prints."
        )
    if follow and not (research or session):
        raise ScholarError(Code.INVALID_REQUEST, "`--follow` needs `--research` or `--session`.")
    api = Api()
    scope = _scope(api, project)
    if research or session:
        lane = "research" if research else "session"
        pages = _followed(api, scope, lane) if follow else [_all_items(api, scope, lane)]
        if json_wanted():
            emit([entry for page in pages for entry in page], "")
        else:
            for text in render.lane(lane, pages):
                print(printable(text), flush=True)
    elif node:
        found = api.get("trajectories", scope, "nodes", node)
        if detail:
            found["conversation"] = _all_items(api, scope, "nodes", found["id"], "detail")
        emit(found, lambda: render.node(found))
    else:
        nodes, total = _descendants(api, scope, None), api.get("trajectories", scope, "spend")
        emit({"id": scope, "nodes": nodes, "total": total}, lambda: render.tree(nodes, total))


def _scope(api: Api, words: str | None) -> str:
    try:
        return api.project(words)
    except ScholarError as error:
        if error.code is not Code.NOT_FOUND or not words:
            raise
        found: list[str] = [e["id"] for e in api.get("errands") if e["id"].startswith(words)]
        if len(found) > 1:
            message = f"`{words}` fits {len(found)} reviews: {', '.join(found[-5:])}"
            raise ScholarError(Code.AMBIGUOUS, message) from None
        if not found:
            raise
        return found[0]


def _descendants(api: Api, scope: str, parent: str | None) -> list[Document]:
    """All nodes below a parent, each before its children."""
    nodes = []
    for node in _all_items(api, scope, "topology", parent=parent):
        nodes += [node, *(_descendants(api, scope, node["id"]) if node["children"] else ())]
    return nodes


def _followed(api: Api, scope: str, lane: str) -> Iterator[list[Document]]:
    cursor = 0
    while True:
        # Asked first, so that the last lines are not missed.
        is_over = not _is_at_work(api, scope)
        wait = 0 if is_over else _WAIT_SECONDS
        page = api.get("trajectories", scope, lane, after=cursor, limit=_PAGE, wait=wait)
        cursor = page["cursor"]
        yield page["items"]
        if is_over and not page["more"]:
            return


def _is_at_work(api: Api, scope: str) -> bool:
    for task in api.get("errands"):
        if task["id"] == scope:
            return bool(task["status"] == "running")
    action = api.get("projects", scope)["next_action"]
    return bool(action["state"] == "running" or action["jobs"])


def _all_items(api: Api, scope: str, *path: str, **query: object) -> list[Document]:
    items, page = list[Document](), {"cursor": 0, "more": True}
    while page["more"]:
        got = api.get("trajectories", scope, *path, after=page["cursor"], limit=_PAGE, **query)
        items, page = items + got["items"], got
    return items
