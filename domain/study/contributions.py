"""The record of what language models did for a study, kept even when their work is replaced."""

from domain.core.values import Value
from domain.study.states import AgentStep


class Contribution(Value):
    step: AgentStep
    models: tuple[str, ...]
    sections: tuple[str, ...] = ()
    """The sections that the models wrote, if the step was a draft."""
