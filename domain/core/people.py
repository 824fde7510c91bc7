"""Who acts on a project, and what each role may do."""

from typing import Annotated, Literal

from pydantic import StringConstraints

from domain.core.values import Value

Role = Literal["pi", "researcher", "operator", "auditor", "viewer"]
Permission = Literal["decide", "draft", "run", "read_logs", "read_all", "read"]
Person = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$")]

OWNER = "owner"
"""The name of the person who owns the installation."""

_GRANTS: dict[Role, frozenset[Permission]] = {
    "pi": frozenset({"decide", "draft", "run", "read_logs", "read_all", "read"}),
    "researcher": frozenset({"draft", "run", "read_logs", "read_all", "read"}),
    "operator": frozenset({"run", "read_logs", "read"}),
    "auditor": frozenset({"read_logs", "read_all", "read"}),
    "viewer": frozenset({"read"}),
}


class Actor(Value):
    """Who gives a command. An agent acts under the name of the person who owns its token."""

    kind: Literal["person", "agent", "system"]
    name: str


SYSTEM = Actor(kind="system", name="scholar")


def may(actor: Actor, role: Role, permission: Permission) -> bool:
    return permission in _GRANTS[role] and (permission != "decide" or actor.kind == "person")
