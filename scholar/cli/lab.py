"""Commands for backups, and for the hosts of a lab."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from activities.portable.home import Home
from domain.core.amounts import duration, size
from scholar.cli.client import Api, Document
from scholar.cli.output import JsonFlag, emit, table
from scholar.cli.stack import ProfileOption, set_up_process

if TYPE_CHECKING:
    from activities.installation.installation import Installation

app = typer.Typer()
hosts = typer.Typer(help="The machines of a lab.")
app.add_typer(hosts, name="host")

Folder = Annotated[Path, typer.Argument(metavar="DIR")]
HostId = Annotated[str, typer.Argument(metavar="ID", help="As `scholar host list` shows it.")]


@app.command()
def backup(folder: Folder, profile: ProfileOption = None, as_json: JsonFlag = False) -> None:
    """Copy the record, blobs and keys to a folder, while work goes on."""
    from workers.backups import back_up

    made = back_up(own_installation(profile), folder.expanduser().resolve())
    said = f"Backed up {made.events:,} events and {made.blobs:,} blobs to {made.folder}"
    advice = "It holds the signing key and the studies' secrets, so keep it private."
    emit(made.model_dump(mode="json"), f"{said} ({size(made.bytes_copied)} new).\n{advice}")


@app.command()
def restore(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="[BACKUP]", help="A backup's folder or, to mend from, a bundle."),
    ] = None,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="Give up events that no copy has.")
    ] = False,
    profile: ProfileOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Fill an empty record from a backup, or mend a damaged record and its blobs."""
    from workers import backups, repairs

    installation, folder = own_installation(profile), source and source.expanduser().resolve()
    done = repairs.repair(installation, folder, accept_loss=accept_loss)
    if done or folder is None:
        lines = [f"Mended {done.mended_blobs:,} blobs." if done else "Nothing is damaged."]
        if done and done.set_aside:
            lines += [f"Built the record anew. The damaged one is in {done.set_aside}."]
        if done and done.lost_events:
            lines += [f"No copy had {repairs.losses(done.lost_events)}."]
        emit((done or repairs.Repair()).model_dump(mode="json"), "\n".join(lines))
        return
    made = backups.restore(installation, folder)
    said = f"Restored {made.events:,} events and {made.blobs:,} blobs"
    advice = "Unfinished work goes on once a worker starts."
    emit(made.model_dump(mode="json"), f"{said}, as of {made.taken_at:%F %T} UTC.\n{advice}")


def own_installation(profile: str | None) -> "Installation":
    """Opens the home directly, for a command that starts no stack."""
    from activities.installation.installation import Installation
    from workers.stack.client import profile_in_use

    return Installation(*set_up_process("scholar", profile_in_use(Home.locate(), profile)))


@hosts.command("list")
def list_hosts(as_json: JsonFlag = False) -> None:
    """List the hosts that have joined, and when each was last heard from."""
    found = Api().get("hosts")
    rows = ([h["id"], h["name"], h["standing"], " ".join(h["queues"]), _heard(h)] for h in found)
    listed = table(["HOST", "NAME", "STANDING", "QUEUES", "HEARD"], rows)
    emit(found, listed if found else "No hosts. Workers join once they share a `store.database`.")


@hosts.command()
def admit(id: HostId, as_json: JsonFlag = False) -> None:
    """Let a runner host take jobs, and vouch for the key that it signs them with."""
    host = Api().send("PUT", "hosts", id, "admission")
    emit(host, f"{host['name']} now takes jobs.")


@hosts.command()
def dismiss(id: HostId, as_json: JsonFlag = False) -> None:
    """Give a runner host no more jobs. Those that it runs start again elsewhere."""
    host = Api().send("DELETE", "hosts", id, "admission")
    emit(host, f"{host['name']} takes no more jobs.")


def _heard(host: Document) -> str:
    return "never" if host["silent_for"] is None else f"{duration(host['silent_for'])} ago"
