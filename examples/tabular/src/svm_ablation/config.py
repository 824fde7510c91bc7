"""One run's settings, given on the command line as key=value."""

from dataclasses import dataclass, fields
from typing import Self


@dataclass(frozen=True)
class Config:
    dataset: str = "wine"
    seed: int = 0
    scale: bool = True
    tune: bool = True
    kernel: str = "rbf"
    variance: float = 1.0
    """The share of the variance that PCA keeps. At 1 there is no PCA."""

    @classmethod
    def parse(cls, arguments: list[str]) -> Self:
        kinds = {field.name: type(field.default) for field in fields(cls)}
        values = {}
        for argument in arguments:
            key, _, text = argument.partition("=")
            if key not in kinds:
                raise SystemExit(f"unknown setting {key!r}; choose from {', '.join(kinds)}")
            kind = kinds[key]
            values[key] = {"true": True, "false": False}[text] if kind is bool else kind(text)
        return cls(**values)
