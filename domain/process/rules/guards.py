"""Refusals that several subjects share."""

from collections.abc import Sequence

from domain.core.errors import Code, ScholarError
from domain.core.people import Actor, Permission, may
from domain.core.validation import nearest
from domain.process.project import Project

_REFUSALS: dict[Permission, str] = {
    "decide": "only a person who is its PI may decide this",
    "draft": "only its PI or a researcher may change the study",
    "run": "only its PI, a researcher or an operator may run and cancel jobs",
    "read_logs": "a viewer may read only summaries",
    "read_all": "only its PI, a researcher or an auditor may read this",
}


def authorise(p: Project, actor: Actor, permission: Permission) -> None:
    """Refuses an actor who lacks a permission. To a non-member, the project does not exist."""
    role = p.members.get(actor.name)
    if role is None:
        raise ScholarError(Code.NOT_FOUND, f"there is no project {p.id}. See `scholar list`.")
    if not may(actor, role, permission):
        who = f"an agent of {actor.name}" if actor.kind == "agent" else f"{actor.name} ({role})"
        raise ScholarError(Code.FORBIDDEN, f"{p.id}: {_REFUSALS[permission]}, and you are {who}.")


def refuse_if_over(p: Project) -> None:
    if p.archived:
        raise ScholarError(
            Code.WRONG_STATE, f"{p.id} is archived. Bring it back with `scholar archive --undo`."
        )
    if p.ending:
        way_out = "`scholar run --new` starts its folder afresh."
        if p.opening:
            way_out = "`scholar new` starts another."
        raise ScholarError(Code.WRONG_STATE, f"{p.id} has ended ({p.ending}). {way_out}")


def require_reason(reason: str, act: str) -> str:
    if not reason:
        raise ScholarError(Code.REASON_REQUIRED, f"give a `--reason` to {act}. It is recorded.")
    return reason


def refuse_unknown(what: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            hint = f" The nearest is `{nearest(name, known)}`." if known else ""
            raise ScholarError(Code.NOT_FOUND, f"there is no {what} `{name}`.{hint}")
