"""Commands that show the settings."""

import json

import typer

from activities.portable.home import Home
from scholar.cli.output import JsonFlag, emit
from scholar.cli.stack import ProfileOption, settings_in_use

app = typer.Typer()
config = typer.Typer(help="Show the settings.")
app.add_typer(config, name="config")


@config.command()
def show(profile: ProfileOption = None, as_json: JsonFlag = False) -> None:
    """Print the settings in force, in the form of a profile.toml."""
    from workers.profiles import profile_file
    from workers.reference import as_toml

    settings = settings_in_use(profile)
    file = profile_file(Home.locate(), settings.profile)
    emit(
        settings.model_dump(mode="json"),
        f"# Profile `{settings.profile}`. To change a value, put it in {file}\n{as_toml(settings)}",
    )


@config.command()
def schema(as_json: JsonFlag = False) -> None:
    """Print the JSON Schema of profile.toml."""
    from workers.settings import Profile

    document = Profile.model_json_schema()
    emit(document, json.dumps(document, indent=2))
