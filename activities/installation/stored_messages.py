"""Keeps people's words out of Temporal, whose histories others may be able to read.

A command or an error's message is stored as a blob, and only its hash goes through a workflow.
"""

import secrets
from contextlib import suppress
from typing import Annotated

import structlog
from pydantic import Field

from activities.core.messages import Failure
from activities.installation.installation import Installation
from domain.core.errors import Code, ScholarError
from domain.core.values import Problem, Value
from domain.process.commands import DecideGate, Instruction
from domain.process.signed_commands import CommandOrder, StoredCommand

log = structlog.get_logger()

_ABOUT_THE_MACHINE = (Code.STORE_UNREACHABLE, Code.DISK_FULL, Code.RECORD_BUSY)
"""Errors whose messages go to Temporal: they quote nobody, and arise when no blob can be stored."""


class _Salted(Value):
    salt: str
    """Random text, so that a short message cannot be guessed from its blob's hash."""


class _Command(_Salted):
    command: Annotated[Instruction, Field(discriminator="type")]


class _Message(_Salted):
    message: str


def store_command(installation: Installation, command: Instruction) -> StoredCommand:
    """Stores a command where every worker can read it, and returns the reference to sign."""
    content = installation.blobs.put_value(_Command(salt=secrets.token_hex(16), command=command))
    stored = StoredCommand(name=command.type, content=content)
    if isinstance(command, DecideGate):
        return stored.but(gate=command.gate, decision=command.decision)
    return stored


def read_command(installation: Installation, order: CommandOrder) -> Instruction:
    """The command of an order. Reading checks its hash, so the order's signature covers it."""
    if isinstance(order.command, StoredCommand):
        return installation.blobs.read_value(order.command.content, _Command).command
    return order.command


def store_problem(installation: Installation, problem: Problem) -> Failure:
    """A problem as a history may hold it: its code, and a reference to its message."""
    if problem.code in _ABOUT_THE_MACHINE:
        return Failure(code=problem.code, message=problem.message)
    text = problem.message.encode(errors="replace").decode()
    try:
        stored = installation.blobs.put_value(_Message(salt=secrets.token_hex(16), message=text))
    except (ScholarError, OSError) as error:
        log.warning("could not store this error", error=str(problem.error()), reason=str(error))
        return Failure(code=problem.code, message="the cause is in the worker's log.")
    return Failure(code=problem.code, message="the cause is kept out of Temporal.", stored=stored)


def read_problem(installation: Installation, failure: Failure) -> Problem:
    """The problem with its own message again. If that cannot be read, the code still stands."""
    message = failure.message
    if failure.stored:
        with suppress(ScholarError):
            message = installation.blobs.read_value(failure.stored, _Message).message
    return Problem(code=failure.code, message=message)
