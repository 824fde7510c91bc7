"""The workspace of a project's agents in an MCP host, who have no session to keep it in."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from domain.core.errors import Code, ScholarError
from domain.core.log import Aggregate, Context, Event
from domain.core.values import Blob, Sha256, Value


class HostedEdit(Value):
    """One call that changed the files."""

    workspace: Sha256
    call: Sha256
    before: Blob
    after: Blob


class FilesChanged(Event):
    step: HostedEdit


@dataclass(frozen=True)
class HostedWorkspace:
    id: str
    latest: Mapping[str, HostedEdit] = field(default_factory=dict)
    """The latest edit of each workspace."""

    def files(self, workspace: str, call: str) -> Blob | None:
        """The files that a call starts from. A resent call gets the same, so it applies once."""
        step = self.latest.get(workspace)
        if step is None:
            return None
        return step.before if step.call == call else step.after


def decide(hosted: HostedWorkspace, step: HostedEdit, context: Context) -> list[FilesChanged]:
    if hosted.files(step.workspace, step.call) not in (None, step.before):
        raise ScholarError(
            Code.CONFLICT, "another call changed the workspace meanwhile, so this one was not kept."
        )
    return [] if hosted.latest.get(step.workspace) == step else [FilesChanged(step=step)]


def evolve(hosted: HostedWorkspace, event: FilesChanged) -> HostedWorkspace:
    return replace(hosted, latest={**hosted.latest, event.step.workspace: event.step})


HOSTED: Aggregate[HostedWorkspace, HostedEdit] = Aggregate(
    prefix="workspace", events=FilesChanged, initial=HostedWorkspace, decide=decide, evolve=evolve
)
