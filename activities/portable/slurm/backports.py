"""Lends Python 3.9 and 3.10 two names from 3.11. On a cluster it runs before all other code."""

import enum
import typing


class _StrEnum(str, enum.Enum):  # noqa: UP042
    __str__ = str.__str__


vars(enum).setdefault("StrEnum", _StrEnum)
vars(typing).setdefault("Self", typing.Any)
