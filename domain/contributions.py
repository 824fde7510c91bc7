"""What language models have done for a study. Later work replaces their products, but not this."""

from domain.states import AgentStep
from domain.values import Value


class Contribution(Value):
    step: AgentStep
    models: tuple[str, ...]
    sections: tuple[str, ...] = ()
    """Those of a draft."""
