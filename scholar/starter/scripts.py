"""What a Python file says about how to run it."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

_SEED = re.compile(r"-{0,2}((random|rng|manual|global)[-_]?)?seed|--random[-_]state")
_FLAGS_FROM_NAMES = {"fire", "typer", "tyro", "simple_parsing", "jsonargparse"}


@dataclass(frozen=True)
class Option:
    """An argument that a script declares."""

    flag: str
    """The option's name. With no leading hyphen, it is positional, or a key of Hydra's."""
    required: bool = False
    default: object = None


@dataclass(frozen=True)
class Script:
    path: PurePosixPath
    imports: frozenset[str] = frozenset()
    """Each part of the name of each module that it imports."""
    libraries: frozenset[str] = frozenset()
    """The first part of each absolute import."""
    names: frozenset[str] = frozenset()
    """Every identifier and string in it."""
    options: tuple[Option, ...] = ()
    acts: bool = True
    """Whether running it does more than define things."""

    @property
    def seed_option(self) -> Option | None:
        if declared := [option for option in self.options if _SEED.fullmatch(option.flag)]:
            return declared[0]
        if "LightningCLI" in self.names:
            return Option("--seed_everything")
        by_name = "seed" in self.names and self.libraries & _FLAGS_FROM_NAMES
        return Option("--seed") if by_name or "HfArgumentParser" in self.names else None

    @property
    def uses_hydra(self) -> bool:
        return "hydra" in self.libraries and not self.seed_option

    @property
    def takes_seed(self) -> bool:
        return bool(self.seed_option or self.uses_hydra or "SCHOLAR_SEED" in self.names)

    @property
    def is_tooling(self) -> bool:
        """Whether it is a test, or part of packaging or documentation."""
        return (
            self.path.stem in ("setup", "conftest", "noxfile", "__init__")
            or self.path.stem.startswith("test_")
            or bool({"test", "tests", "docs"} & set(self.path.parts[:-1]))
        )


def read_script(folder: Path, path: PurePosixPath) -> Script:
    """What a Python file says of itself. One that cannot be parsed is known by name alone."""
    with suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse((folder / path).read_bytes())
        nodes = list(ast.walk(tree))
        modules = [name.split(".") for name in _modules(nodes)]
        libraries, names = frozenset(parts[0] for parts in modules), frozenset(_names(nodes))
        options = list(_options(nodes))
        if libraries & _FLAGS_FROM_NAMES or "HfArgumentParser" in names:
            options += _fields(nodes, "-" if "tyro" in libraries else "_")
        imports = frozenset(part for parts in modules for part in parts)
        return Script(path, imports, libraries, names, tuple(options), any(map(_acts, tree.body)))
    return Script(path)


def _acts(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return not isinstance(statement.value, ast.Constant)
    if isinstance(statement, ast.If | ast.Try):
        return any(map(_acts, statement.body))
    return isinstance(statement, ast.For | ast.While | ast.With | ast.Raise)


def _modules(nodes: list[ast.AST]) -> Iterator[str]:
    """The dotted name of all that is imported. A relative one starts with a dot."""
    for node in nodes:
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module=module, level=level, names=aliases):
                yield from (f"{'.' * level}{module or ''}.{alias.name}" for alias in aliases)


def _names(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(value=str(name)):
                yield name
            case ast.arg(arg=name):
                yield name


def _options(nodes: list[ast.AST]) -> Iterator[Option]:
    """The options that a script declares with argparse, click or absl."""
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        called = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
        if called not in ("add_argument", "option") and not called.startswith("DEFINE_"):
            continue
        words = [_constant(argument) for argument in call.args]
        keywords = {keyword.arg: _constant(keyword.value) for keyword in call.keywords}
        flags = [word for word in words if isinstance(word, str)]
        if flags and called.startswith("DEFINE_"):
            yield Option(f"--{flags[0]}", default=next(iter(words[1:]), None))
        elif flags:
            flag = next((flag for flag in flags if flag.startswith("--")), flags[0])
            positional = not flag.startswith("-") and keywords.get("nargs") not in ("?", "*")
            required = positional or keywords.get("required") is True
            yield Option(flag.partition("/")[0], required, keywords.get("default"))


def _fields(nodes: list[ast.AST], joint: str) -> Iterator[Option]:
    """The options that a library such as tyro makes of the fields of a class."""
    for field in (one for node in nodes if isinstance(node, ast.ClassDef) for one in node.body):
        match field:
            case ast.AnnAssign(target=ast.Name(id=name), value=value):
                yield Option(f"--{name.replace('_', joint)}", default=value and _constant(value))


def _constant(node: ast.expr) -> object:
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return None
