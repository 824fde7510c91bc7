"""Proves before any job that its program starts, and that its secrets can be kept."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace

from activities.runners.folders import remove_tree
from activities.runners.jobs import Attempt
from activities.runners.launches import Command, Isolation, lay_out
from activities.runners.settings import Gpu
from domain.errors import Code, ScholarError
from domain.places import without_paths
from domain.values import Tree
from outbox.blobs import Blobs

# Running somebody's program could do anything, so the loader is asked about it instead.
_LOADS = """
test -x "$1" || { echo "it is not there, or not executable" >&2; exit 1; }
ldd "$1" 2>/dev/null | grep "=> not found" >&2 && exit 1
test -z "$2" || "$2" -c "import json"
"""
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


def check_program(
    attempt: Attempt, isolation: Isolation, gpus: Sequence[Gpu], blobs: Blobs, timeout: float
) -> Iterator[str]:
    design, toolchain = attempt.design, attempt.surroundings.toolchain
    own = toolchain.own.folders or toolchain.own.modules
    if (
        own
        and design.runner == "process"
        and re.fullmatch(r"-[A-Za-z]*[IE][A-Za-z]*", "".join(design.command[1:2]))
    ):
        raise ScholarError(
            Code.INVALID_STUDY,
            f"with `{design.command[1]}`, the `process` runner cannot make Python import the "
            "study's package from the snapshot. Remove it from `command`.",
        )
    try:
        view = isolation.view(attempt)
        lay_out(attempt, view, blobs)
        job = attempt.command(view, gpus)
        trial = ["/bin/sh", "-c", _LOADS, "sh", job.argv[0], toolchain.python or ""]
        fault = _fault(isolation.wrap(attempt, replace(job, argv=trial), gpus), timeout)
    finally:
        remove_tree(attempt.folder)
    program = design.environment.program
    if fault:
        for value in attempt.secrets.values():
            fault = fault.replace(value, "<secret>")
        raise ScholarError(
            Code.PROGRAM_MISSING,
            f"`{program}` does not start under the `{design.runner}` runner: "
            f"{without_paths(fault)[-400:].rstrip('.')}. If it needs files from elsewhere, list "
            "their folder in the setting `jobs.system_paths`.",
        )
    if toolchain.python:
        yield f"Python starts under the `{design.runner}` runner"
    if toolchain.launch is None or toolchain.launch != toolchain.python:
        yield f"`{program}` is executable under the `{design.runner}` runner, with its libraries"


def _fault(command: Command, timeout: float) -> str | None:
    try:
        tried = subprocess.run(
            command.argv,
            cwd=command.cwd,
            env=command.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        return "it took longer than `jobs.preflight_timeout`"
    except OSError as error:
        return error.strerror
    if tried.returncode == 0:
        return None
    return " ".join(tried.stderr.decode(errors="replace").split()) or f"status {tried.returncode}"
