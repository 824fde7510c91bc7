"""The base of every stored value, and the small values that all subjects share."""

import hashlib
import json
import re
import unicodedata
from typing import Annotated, Any, Self

import rfc8785
from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler, StringConstraints
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from domain.core.docstrings import docstrings
from domain.core.errors import Code, ScholarError

Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]


class Value(BaseModel):
    """The base of all stored values: immutable, and with no unknown fields.

    Stored values outlive releases, so a field added later defaults to None. Order is kept in
    tuples: canonical JSON sorts the keys of a dict.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def but(self, **changes: Any) -> Self:
        """A copy with some fields replaced. A name that is no field is a TypeError."""
        if unknown := changes.keys() - type(self).__pydantic_fields__.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)}")
        return self.model_copy(update=changes)

    @classmethod
    def __get_pydantic_json_schema__(
        cls, core: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        schema = handler(core)
        fields, said = handler.resolve_ref_schema(schema).get("properties", {}), docstrings(cls)
        for name, field in cls.model_fields.items():
            if name in said and (key := field.alias or name) in fields:
                fields[key]["description"] = field.description or said[name]
        return schema


class Blob(Value):
    """A reference to bytes in the blob store."""

    sha256: Sha256
    size: int


class File(Value):
    """A file in a tree. A symbolic link has its target in `link`, and the hash of that text."""

    path: str
    sha256: Sha256
    size: int
    executable: bool = False
    link: str | None = None

    @property
    def blob(self) -> Blob:
        return Blob(sha256=self.sha256, size=self.size)


class Tree(Value):
    """Files by relative POSIX path, sorted."""

    files: tuple[File, ...]
    older: tuple[tuple[str, ...], ...] | None = None
    """Groups of files, oldest first, that predate the rest. Set if a program compares times."""


class Problem(Value):
    """An error as the record keeps it."""

    code: Code
    message: str

    @classmethod
    def of(cls, error: ScholarError) -> Self:
        return cls(code=error.code, message=error.message)

    def error(self) -> ScholarError:
        return ScholarError(self.code, self.message)


def to_json_data(value: object) -> Any:
    """Values, and dicts and sequences of them, as JSON data.

    Fields that are None are left out, so an optional field added in a later release changes
    no hash.
    """
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, dict):
        return {key: to_json_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_data(item) for item in value]
    return value


def canonical_json(value: object) -> bytes:
    """RFC 8785 JSON: the bytes that are hashed and signed."""
    data = to_json_data(value)
    try:
        return rfc8785.dumps(data)
    except rfc8785.IntegerDomainError:
        # The standard writes the float 1e17 in plain digits, which Python reads back as an int.
        return rfc8785.dumps(json.loads(json.dumps(data), parse_int=float))


def digest(value: object) -> str:
    return hashlib.sha256(canonical_json(value)).hexdigest()


def slug(text: str, fallback: str, length: int = 24) -> str:
    """The part of an id that people read: lower-case ASCII letters, digits and hyphens."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", letters))[:length].strip("-") or fallback
