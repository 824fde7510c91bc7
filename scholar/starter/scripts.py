"""What a Python file says about how to run it."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from scholar.starter.scores import Score, called_name, printed_score, written_score

_SEED = re.compile(r"-{0,2}((random|rng|manual|global)[-_]?)?seed|--random[-_]state")
_NOT_A_METHOD = re.compile(
    r"seed|dir|path|file|out|save|log|data|device|gpu|cuda|worker|verbose|debug|resume|name|wandb"
)
_TRAINING = re.compile(r"train|main|run|experiment|finetune|fit")
_FLAGS_FROM_NAMES = {"fire", "typer", "tyro", "simple_parsing", "jsonargparse"}


@dataclass(frozen=True)
class Option:
    """An argument that a script declares."""

    flag: str
    """The option's name. With no leading hyphen, it is positional."""
    required: bool = False
    is_switch: bool = False
    default: object = None
    choices: tuple[object, ...] = ()

    @property
    def arms(self) -> tuple[list[str], list[str]] | None:
        """Arguments for a baseline and for a variant, if this looks like part of the method."""
        if not self.flag.startswith("-") or _NOT_A_METHOD.search(self.flag):
            return None
        if self.is_switch:
            return [], [self.flag]
        values = [value for value in (self.default, *self.choices) if value is not None]
        if isinstance(self.default, int | float) and not isinstance(self.default, bool):
            values.append(self.default * 2 or (1 if isinstance(self.default, int) else 0.1))
        texts = list(dict.fromkeys(map(str, values)))
        return ([self.flag, texts[0]], [self.flag, texts[1]]) if len(texts) > 1 else None


@dataclass(frozen=True)
class Script:
    path: PurePosixPath
    imports: frozenset[str]
    names: frozenset[str]
    """Every identifier and string in it."""
    options: tuple[Option, ...]
    score: Score | None

    @property
    def seed_option(self) -> Option | None:
        if declared := [option for option in self.options if _SEED.fullmatch(option.flag)]:
            return declared[0]
        by_name = "seed" in self.names and self.imports & _FLAGS_FROM_NAMES
        return Option("--seed") if by_name or "HfArgumentParser" in self.names else None

    @property
    def promise(self) -> int:
        """How much it looks like the script that trains. Zero or less: not at all."""
        if self.path.stem in ("setup", "conftest", "__init__") or "test" in self.path.parts[0][:4]:
            return 0
        return (
            3 * bool(_TRAINING.search(self.path.stem.lower()))
            + self.path.stem.startswith("train")
            + 3 * bool(self.seed_option or "hydra" in self.imports or "SCHOLAR_SEED" in self.names)
            + 2 * bool(self.score)
            + 2 * ("__main__" in self.names)
            + (len(self.path.parts) == 1)
        )


def read_script(folder: Path, path: PurePosixPath) -> Script:
    """What a Python file says of itself. One that cannot be parsed is known by name alone."""
    with suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse((folder / path).read_bytes())
        names = frozenset(_names(tree))
        reports = written_score(tree) if "SCHOLAR_OUTPUT" in names else None
        options = tuple(_options(tree))
        return Script(
            path, frozenset(_imports(tree)), names, options, reports or printed_score(tree)
        )
    return Script(path, frozenset(), frozenset(), (), None)


def _imports(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name.partition(".")[0] for alias in aliases)
            case ast.ImportFrom(module=str(module), level=0):
                yield module.partition(".")[0]


def _names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(value=str(name)):
                yield name
            case ast.arg(arg=name):
                yield name


def _options(tree: ast.AST) -> Iterator[Option]:
    """The options that a script declares with argparse, click or absl."""
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        words = [_constant(argument) for argument in call.args]
        keywords = {keyword.arg: _constant(keyword.value) for keyword in call.keywords}
        flags = [word for word in words if isinstance(word, str)]
        if flags and called_name(call).startswith("DEFINE_"):
            yield Option(f"--{flags[0]}", default=next(iter(words[1:]), None))
        elif flags and called_name(call) in ("add_argument", "option"):
            flag = next((flag for flag in flags if flag.startswith("--")), flags[0])
            positional = not flag.startswith("-") and keywords.get("nargs") not in ("?", "*")
            action, choices = keywords.get("action"), keywords.get("choices")
            yield Option(
                flag.partition("/")[0],
                required=positional or keywords.get("required") is True,
                is_switch=action in ("store_true", "store_false") or "is_flag" in keywords,
                default=keywords.get("default"),
                choices=tuple(choices) if isinstance(choices, list | tuple) else (),
            )


def _constant(node: ast.expr) -> object:
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return None
