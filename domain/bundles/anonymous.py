"""What its authors and its readers are told about the anonymous copy of a bundle."""

from domain.core.values import Sha256, Value

ANONYMOUS_COPY = """\
This is an anonymous copy for blind review, derived from the authors' record. Names were replaced,
the paper was typeset again, and the events were chained anew and signed with a one-off key. That
key shows that the copy is whole, and not who made it."""


class RemainingName(Value):
    path: str
    """The file in the bundle."""
    names: tuple[str, ...]
    """The authors' known names in it, and lines that credit somebody."""


class AnonymousBundle(Value):
    sha256: Sha256
    """The hash of the zip, by which it is fetched."""
    remaining: tuple[RemainingName, ...]
