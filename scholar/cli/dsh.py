"""Commands for the plugin of DeepSeek Harness."""

import os
from pathlib import Path
from typing import Annotated

import typer

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from scholar.cli.client import Api
from scholar.cli.output import JsonFlag, emit

app = typer.Typer(help="Work from inside DeepSeek Harness (DSH).", no_args_is_help=True)

ProfileOption = Annotated[
    str, typer.Option("--profile", metavar="NAME", help="A profile of DSH, in DSH_HOME or ~/.dsh.")
]
RoleOption = Annotated[
    str, typer.Option("--role", metavar="ROLE", help="Whose tools its sessions get.")
]


@app.command()
def install(
    profile: ProfileOption = "web", role: RoleOption = "assistant", as_json: JsonFlag = False
) -> None:
    """Add the plugin to a profile, with an agent's token. Run it again after an upgrade."""
    from activities.teams.discovery import users_dsh_home

    dsh_home = users_dsh_home()
    folder = _install(dsh_home, profile, role)
    emit(
        {"profile": profile, "folder": str(folder), "role": role},
        f"Installed in {folder}. Start DSH anew: DSH_HOME={dsh_home} dsh --profile {profile}",
    )


@app.command()
def uninstall(profile: ProfileOption = "web", as_json: JsonFlag = False) -> None:
    """Take the plugin and its settings out of a profile, and revoke its token."""
    from activities.teams.discovery import users_dsh_home
    from scholar.dsh.profiles import DshProfile
    from scholar.dsh.runtime import profile_folder

    folder = profile_folder(users_dsh_home(), profile)
    if not (folder / "package.json").exists() or not (found := DshProfile(folder)).has_plugin:
        raise ScholarError(Code.NOT_FOUND, f"the plugin is not installed in {folder}.")
    _revoke(Api(), found.token_id)
    found.remove()
    emit({"profile": profile, "folder": str(folder)}, f"Removed from {folder}. Projects stay.")


@app.command()
def develop(
    role: RoleOption = "assistant",
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: a free one.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Run DSH with the plugin and the development overlay, in a home of its own."""
    from activities.teams.discovery import users_dsh_home
    from scholar.dsh import development

    own_home = Home.locate().root / "dsh-development"
    development.check_conditions(own_home, users_dsh_home())
    _install(own_home, development.PROFILE, role)
    development.start(own_home, port)


@app.command()
def address(
    start: Annotated[bool, typer.Option(help="Start the stack if it is not running.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print the API's address, once it has proved that it serves this home. The plugin asks."""
    from workers.stack.client import ensure_stack, running_stack

    url = (ensure_stack if start else running_stack)(Home.locate())
    if url is None:
        raise ScholarError(
            Code.STACK_UNAVAILABLE, "Durable Scholar is not running. Run `scholar up --detach`."
        )
    emit({"url": url}, url)


def _install(dsh_home: Path, profile: str, role: str) -> Path:
    from scholar.dsh.profiles import DshProfile
    from scholar.dsh.runtime import dsh_command, provide_profile

    dsh_command()
    api = Api()  # First, since it makes the home in which `develop` keeps DSH's.
    found = DshProfile(provide_profile(dsh_home, profile))
    # Each call names its session's folder, so the token's own is never used.
    root = {"folder": str(found.folder), "search_path": os.environ.get("PATH", "")}
    binding = {"role": role, "root": root | {"dsh_home": str(dsh_home)}, "follows_sessions": True}
    made = api.post("tokens", body={"label": f"DSH profile {profile}", "binding": binding})
    _revoke(api, found.token_id)
    found.add(api.home.root, made["id"], made["token"])
    return found.folder


def _revoke(api: Api, token_id: str | None) -> None:
    if token_id and any(token["id"] == token_id for token in api.get("tokens")):
        api.delete("tokens", token_id)
