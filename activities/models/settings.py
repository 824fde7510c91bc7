"""The `[models.ID]` tables of a profile."""

from domain.values import Value


class ModelSettings(Value):
    provider: str
    name: str
