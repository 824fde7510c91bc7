"""What stays the same while an agent changes files."""

from domain.core.values import Blob, Value
from domain.study.plans import Design


class Workspace(Value):
    base: Blob
    """The `Tree` that it starts from."""
    protected: tuple[str, ...] = ()
    """Gitignore patterns of what no step may add, change or remove."""
    design: Design | None = None
    site: Blob | None = None
    """With `design`, the experiment whose surroundings commands get. Without, they get the
    system's programs and a Python."""
    drops_ignored: bool = True
    """Whether what a job's snapshot leaves out stays out. False keeps all, as for deliverables."""
    exclude: tuple[str, ...] = ()
    """The study's `exclude`."""
