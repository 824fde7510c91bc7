"""The fixed settings of the workspace in which an agent changes files."""

from domain.core.values import Blob, Value
from domain.study.plans import Design


class Workspace(Value):
    base: Blob
    """The `Tree` that it starts from."""
    protected: tuple[str, ...] = ()
    """Gitignore patterns of what no step may add, change or remove."""
    design: Design | None = None
    site: Blob | None = None
    """The site of `design`, whose environment commands get. Else they get the system's."""
    drops_ignored: bool = True
    """Whether to drop the files that a job's snapshot would. False keeps all, for deliverables."""
    exclude: tuple[str, ...] = ()
    """The study's `exclude` patterns."""
