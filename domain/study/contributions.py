"""What language models have done for a study. Later work replaces their products, but not this."""

from domain.core.values import Value
from domain.study.states import AgentStep


class Contribution(Value):
    step: AgentStep
    models: tuple[str, ...]
    sections: tuple[str, ...] = ()
    """Those of a draft."""
