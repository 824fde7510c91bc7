"""Proves before any job that its program starts, and that its secrets can be kept."""

import re
from collections.abc import Callable, Iterator

from activities.execution.attempts import Attempt
from domain.core.errors import Code, ScholarError
from domain.core.values import Tree
from domain.study.sites import without_paths
from outbox.blobs import Blobs

_MASKABLE = re.compile(r"(?![\d.eE+-]{1,7}$).{4,}", re.DOTALL)


def check_secrets(attempt: Attempt, blobs: Blobs) -> Iterator[str]:
    values = attempt.secret_values()
    for name, value in values.items():
        if not _MASKABLE.match(value):
            raise ScholarError(
                Code.SECRET_MISSING,
                f"the secret {name} is so short that hiding it in logs would garble results. If "
                "it is no secret, put it under `env`.",
            )
    if not values:
        return
    texts = [("study.toml", attempt.design.model_dump_json().encode())]
    files = blobs.read_value(attempt.code, Tree).files
    stored = ((file.path, blobs.read(file.blob)) for file in files if file.link is None)
    for source in (texts, stored):
        for path, content in source:
            for name, value in values.items():
                if value.encode(errors="surrogateescape") in content:
                    raise ScholarError(
                        Code.INVALID_STUDY,
                        f"{path} holds the value of the secret {name}, and a bundle would publish "
                        "it. Read the variable instead, or add the file to `exclude`.",
                    )
    yield f"secrets are set: {', '.join(values)}"


def check_program(attempt: Attempt, trial: Callable[[], str | None]) -> Iterator[str]:
    """Raises unless the job's program starts. `trial` tries it, and returns why it does not."""
    design, toolchain = attempt.design, attempt.environment.toolchain
    own = toolchain.own.folders or toolchain.own.modules
    if (
        own
        and design.isolation == "process"
        and re.fullmatch(r"-[A-Za-z]*[IE][A-Za-z]*", "".join(design.command[1:2]))
    ):
        raise ScholarError(
            Code.INVALID_STUDY,
            f"with `{design.command[1]}`, the `process` runner cannot make Python import the "
            "study's package from the snapshot. Remove it from `command`.",
        )
    program = design.environment.program
    under = f"under the `{design.isolation}` runner{' on the cluster' * bool(design.within)}"
    if fault := trial():
        for value in attempt.secrets.values():
            fault = fault.replace(value, "<secret>")
        setting = (
            "the runner's `system_paths`" if design.within else "the setting `jobs.system_paths`"
        )
        advice = f"If it needs files from elsewhere, list their folder in {setting}."
        if design.image:
            advice = "The image needs `sh`, and the program on its PATH. No ENTRYPOINT is run."
        raise ScholarError(
            Code.PROGRAM_MISSING,
            f"`{program}` does not start {under}: {without_paths(fault)[-400:].rstrip('.')}. "
            + advice,
        )
    if toolchain.python:
        yield f"Python starts {under}"
    if toolchain.launch is None or toolchain.launch != toolchain.python:
        yield f"`{program}` is executable {under}, with its libraries"
