"""The PI's code, pinned, for agents to build an experiment on."""

from domain.core.values import Blob, Value, digest
from domain.study.plans import Design
from domain.study.study_file import Budget, Release, Reproduction
from domain.study.workspace import Workspace


class Repository(Value):
    code: Blob
    """The snapshot's `Tree`."""
    frame: Design
    """The data, environment and limits of any experiment on it. Its command is the program alone,
    and its arms, seeds and metric are placeholders."""
    site: Blob
    protected: tuple[str, ...]
    exclude: tuple[str, ...]
    rounds: int
    pilot_seeds: int
    max_seeds: int
    budget: Budget
    release: Release
    reproduction: Reproduction | None = None

    @property
    def program(self) -> str:
        return self.frame.command[0]

    @property
    def workspace(self) -> Workspace:
        return Workspace(
            base=self.code,
            protected=self.protected,
            design=self.frame,
            site=self.site,
            exclude=self.exclude,
        )

    @property
    def substance(self) -> str:
        """The hash of what agents' work depends on. Resource limits and PATH are left out."""
        limits = {"timeout", "parallel", "memory", "shared_memory"}
        frame = self.frame.model_dump(mode="json", exclude=limits, exclude_none=True)
        return digest([self.code, frame, self.protected, self.reproduction])
