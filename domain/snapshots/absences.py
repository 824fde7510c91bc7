"""What the study folder has and a job's copy lacks, and what a job did about it."""

from typing import Literal

from domain.core.values import Value


class AbsentPath(Value):
    """A path in the study folder that a job would not find as its author does."""

    path: str
    """The path within the study folder. A folder's ends in a slash."""
    cause: Literal["ignored", "variables", "empty", "submodule", "Git LFS", "git-annex", "DVC"]
    """Why it is absent: `variables` for a `.env` file, or a tool that left only a pointer."""
    within: str | None = None
    """The outermost folder above it that the copy lacks."""
    variables: dict[str, bool] | None = None
    """A `.env` file's variables, credentials aside, each with whether its value is a number."""

    @property
    def is_pointer(self) -> bool:
        """Whether the copy has a file of that name, with the wrong content."""
        return self.cause in ("Git LFS", "git-annex")


class ObservedPaths(Value):
    """The paths that a job was seen to use in its copy. None where that could not be observed."""

    missed: frozenset[str] | None = None
    """The absent paths that it looked for."""
    read: frozenset[str] | None = None
    listed: dict[str, int] | None = None
    """How often it listed each folder."""
    made: frozenset[str] = frozenset()
    """What it created, whether or not that was still there at its end."""
