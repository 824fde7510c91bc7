"""The `[runners.ID]` tables of a profile."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ByteSize, field_validator

from domain.core.durations import Seconds
from domain.core.errors import Code, ScholarError
from domain.core.fields import CommandWords, PathText, Texts
from domain.core.values import Value
from domain.study.plans import SLURM

LOCAL_RUNNERS = ("sandbox", "process", "container")
_BREAKS_FOLLOWING = re.compile(r"-[aMW].*|--(array|clusters?|wrap|wait|test-only)(=.*)?")


class SlurmSettings(Value):
    ssh: CommandWords = ()
    """What follows `ssh` to reach a login node, such as `"ada@hpc"`. Default: Slurm is here."""
    workdir: PathText = "~/scholar"
    """A folder on the cluster that every node sees."""
    python: PathText | None = None
    """Python 3.9 or later there. Its folder leads the jobs' PATH. Default: `python3`."""
    setup: Texts = ()
    """Bash commands, such as `module load cuda`. Jobs get the variables that they set."""
    sbatch_args: CommandWords = ()
    """Such as `["--partition=gpu", "--cpus-per-task=8"]`. They override our own requests."""
    isolation: Literal["sandbox", "process"] = "sandbox"
    """What Slurm wraps, unless the experiment names an `image`."""
    system_paths: tuple[Path, ...] = ()
    """More of the cluster that the sandbox can read, such as the folder of its modules."""
    container_engine: CommandWords | None = None
    """As `jobs.container_engine`, on the cluster."""
    container_args: CommandWords = ()
    """As `jobs.container_args`, on the cluster."""
    overhead: Seconds = 600
    """Added to `timeout` in the time request, for checking data and hashing outputs."""
    poll: Seconds = 30
    """The time between two `squeue` calls. Logs and results are read six times as often."""
    timeout: Seconds = 60
    """How long the connection may be silent, and one of Slurm's commands may take."""
    fetch_size: ByteSize = ByteSize(16 * 2**20)
    """How much of a job's outputs is copied here, smallest files first."""
    disabled: bool = False
    """Turns the row off."""

    @field_validator("workdir")
    @classmethod
    def _is_full(cls, workdir: str) -> str:
        if not re.match(r"/|~$|~/", workdir) or re.search(r"[$%\\]", workdir):
            raise ValueError("write it out from / or ~/, with no `$`, `%` or backslash.")
        return workdir

    @field_validator("sbatch_args")
    @classmethod
    def _leave_one_job(cls, words: tuple[str, ...]) -> tuple[str, ...]:
        if word := next(filter(_BREAKS_FOLLOWING.fullmatch, words), None):
            raise ValueError(f"with `{word}` a job could not be followed. Remove it.")
        return words


def _is_free(id: str) -> str:
    if id in LOCAL_RUNNERS:
        raise ValueError(f"`{id}` is a runner already. Give this one another id.")
    return id


Runners = dict[Annotated[str, AfterValidator(_is_free)], SlurmSettings]


def slurm_runner(runners: Runners, id: str) -> SlurmSettings | None:
    """The settings of an enabled Slurm runner, if any. The id `slurm` needs no table."""
    found = runners.get(id, SlurmSettings() if id == SLURM else None)
    return None if found is None or found.disabled else found


def no_such_runner(name: str) -> ScholarError:
    return ScholarError(
        Code.RUNNER_UNAVAILABLE,
        f"there is no runner named `{name}`. Set `runner` in study.toml to `sandbox`, `process`, "
        "`container`, `slurm` or one of the profile's `runners`, then use `scholar run`.",
    )
