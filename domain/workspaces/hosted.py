"""The workspace of a project's agents in a host, who have no session of ours to keep it in."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from domain.errors import Code, ScholarError
from domain.log import Aggregate, Context, Event
from domain.values import Blob, Sha256, Value


class Step(Value):
    """One call that changed the files."""

    workspace: Sha256
    call: Sha256
    before: Blob
    after: Blob


class FilesChanged(Event):
    step: Step


@dataclass(frozen=True)
class Hosted:
    id: str
    latest: Mapping[str, Step] = field(default_factory=dict)
    """By workspace."""

    def files(self, workspace: str, call: str) -> Blob | None:
        """A call that is sent again starts where it first did, so it never applies twice."""
        step = self.latest.get(workspace)
        if step is None:
            return None
        return step.before if step.call == call else step.after


def decide(hosted: Hosted, step: Step, context: Context) -> list[FilesChanged]:
    if hosted.files(step.workspace, step.call) not in (None, step.before):
        raise ScholarError(
            Code.CONFLICT, "another call changed the workspace meanwhile, so this one was not kept."
        )
    return [] if hosted.latest.get(step.workspace) == step else [FilesChanged(step=step)]


def evolve(hosted: Hosted, event: FilesChanged) -> Hosted:
    return replace(hosted, latest={**hosted.latest, event.step.workspace: event.step})


HOSTED: Aggregate[Hosted, Step] = Aggregate(
    prefix="workspace", events=FilesChanged, initial=Hosted, decide=decide, evolve=evolve
)
