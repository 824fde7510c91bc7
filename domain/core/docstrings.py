"""The docstring under each field of a class.

pydantic can read these as each class is defined, which costs every process most of a second.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise


def docstrings(model: type) -> dict[str, str]:
    ours = (base for base in reversed(model.__mro__) if getattr(base, "__pydantic_fields__", None))
    found = (_in_module(base.__module__).get(base.__name__, {}) for base in ours)
    return {field: text for fields in found for field, text in fields.items()}


@cache
def _in_module(name: str) -> dict[str, dict[str, str]]:
    tree = ast.parse(inspect.getsource(sys.modules[name]))
    return {node.name: _in_class(node) for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}


def _in_class(node: ast.ClassDef) -> dict[str, str]:
    found = {}
    for pair in pairwise(node.body):
        match pair:
            case ast.AnnAssign(ast.Name(field)), ast.Expr(ast.Constant(str(text))):
                found[field] = inspect.cleandoc(text)
    return found
