"""The options that `scholar harness` commands share."""

from typing import Annotated, Literal

import typer

K = Annotated[
    int, typer.Option("--k", help="The width of a parallel run, or the depth of a sequential one.")
]
ModeOption = Annotated[Literal["parallel", "sequential"], typer.Option("--mode")]
Model = Annotated[str | None, typer.Option(metavar="ID", help="One of the profile's models.")]
EditorModel = Annotated[
    str | None, typer.Option(metavar="ID", help="Another, for the editors and the selector.")
]
Substrate = Annotated[
    Literal["native", "dsh"],
    typer.Option(help="What runs the rollouts: Scholar's own agents, or DeepSeek Harness."),
]
Tokens = Annotated[
    int | None, typer.Option(min=0, help="The most that a run may use. Default: the profile's.")
]
Usd = Annotated[float | None, typer.Option(min=0, help="The most that a run may cost.")]
Time = Annotated[str | None, typer.Option("--time", metavar="30m", help="A time limit, from now.")]
Library = Annotated[
    Literal["off", "read-only", "read-write"], typer.Option(help="Lessons from other runs.")
]
Scripts = Annotated[bool, typer.Option("--scripts", help="Let a harness hold Python scripts.")]
Detach = Annotated[bool, typer.Option("--detach", help="Return once it has started.")]
RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="An id or a unique prefix.")]
