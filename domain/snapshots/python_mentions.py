"""The paths and modules that a Python file mentions, read from its syntax tree."""

import ast
import re
import warnings
from collections.abc import Iterator

from domain.snapshots.mentions import Mention, Use, text_mentions

_TESTS = {"exists", "lexists", "isfile", "isdir", "is_file", "is_dir", "access", "read"}
_LISTS = {"listdir": "*", "scandir": "*", "iterdir": "*", "walk": "**/*"}
_READS = re.compile(r"open|(?:load|read)\w*|from_(?:pretrained|file)|fromfile|genfromtxt")
_WRITES = re.compile(r"(?:save|write|to_|dump|mk|make|touch|rename|move)\w*")
_REMOVES = {"remove", "unlink", "rmtree", "rmdir"}
_JOINS = {"join", "joinpath", "Path", "PurePath"}
_CASTS = {"str", "fspath", "abspath", "realpath", "normpath", "expanduser", "resolve", "absolute"}
_SPAWNS = {"system", "popen", "run", "call", "check_call", "check_output", "Popen"}
_DEEPEST = 8


def python_mentions(text: str, folder: str) -> list[Mention]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # It is for a newer Python, say.
        return list(text_mentions(text, folder))
    return list(dict.fromkeys(_Reader(tree, folder).mentions()))


class _Reader:
    def __init__(self, tree: ast.Module, folder: str) -> None:
        self._tree, self._folder = tree, folder
        self._values: dict[str, list[ast.expr]] = {}
        self._guarded: set[ast.AST] = set()
        self._in_functions: set[ast.AST] = set()
        self._suffixes: dict[ast.AST, list[str]] = {}
        """By listing, the endings that the loop over it picks out."""
        for node in ast.walk(tree):
            if isinstance(node, ast.For | ast.comprehension):
                self._suffixes |= dict.fromkeys(ast.walk(node.iter), _suffixes_in(node))
            match node:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    self._values.setdefault(_name(target), []).append(value)
                case ast.For(target, ast.List(items) | ast.Tuple(items)):
                    self._values.setdefault(_name(target), []).extend(items)
                case ast.Call(ast.Attribute(_, "add_argument"), [*_, ast.Constant(str(flag))]):
                    # A default that is a folder is often for outputs, and replaced by the command.
                    for default in (k.value for k in node.keywords if k.arg == "default"):
                        if isinstance(default, ast.Constant) and "." in str(default.value):
                            self._values[flag.lstrip("-").replace("-", "_")] = [default]
                case ast.Try(body, [_, *_]):
                    self._guarded.update(inner for part in body for inner in ast.walk(part))
                case ast.With([ast.withitem(ast.Call(called)), *_]) if _name(called) == "suppress":
                    self._guarded.update(ast.walk(node))
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.If():
                    self._in_functions.update(ast.walk(node))

    def mentions(self) -> Iterator[Mention]:
        for node in ast.walk(self._tree):
            match node:
                case ast.Import(names):
                    yield from self._imports(node, [alias.name for alias in names], 0)
                case ast.ImportFrom(module, names, level):
                    inner = [".".join(filter(None, [module, alias.name])) for alias in names]
                    yield from self._imports(node, inner, level)
                case ast.Call():
                    yield from self._call(node)
                case ast.Constant(str(text)) if re.fullmatch(r"\S{1,300}", text):
                    yield Mention(text, "names", self._folder)
                case ast.JoinedStr():
                    yield from self._each(self._paths(node), "names")

    def _imports(self, node: ast.AST, modules: list[str], level: int) -> Iterator[Mention]:
        is_lazy = node in self._in_functions and node not in self._guarded
        lead = "../" * (level - 1) if level else "**/" * (node in self._guarded)
        for parts in (module.split(".") for module in modules):
            for path in (lead + "/".join(parts[: n + 1]) for n in range(len(parts))):
                files = [f"{path}.py", f"{path}/__init__.py", f"{path}.so", f"{path}.*.so"]
                yield from self._each(files, "may import" if is_lazy else "imports")

    def _call(self, call: ast.Call) -> Iterator[Mention]:
        name, given = _name(call.func), [*call.args, *(k.value for k in call.keywords)]
        owner = self._paths(call.func.value) if isinstance(call.func, ast.Attribute) else []
        owner = [path for path in owner if path != "*"]
        first = self._paths(given[0]) if given else []
        if name in ("import_module", "__import__", "find_spec"):
            yield from self._imports(call, [module for module in first if module != "*"], 0)
        elif name in ("load_dotenv", "dotenv_values", "find_dotenv"):
            yield from self._each([p for p in first if p != "*"] or ["**/.env"], "tests")
        elif name in _TESTS:
            yield from self._each(owner or first, "tests")
        elif name in _REMOVES:
            yield from self._each(owner or first, "removes")
        elif name in _LISTS:
            folders, suffixes = owner or first or ["."], self._suffixes.get(call) or [""]
            globs = [f"{folder}/{_LISTS[name]}{end}" for folder in folders for end in suffixes]
            yield from self._each(globs, "lists")
        elif name in ("glob", "iglob", "rglob"):
            is_method = isinstance(call.func, ast.Attribute) and _name(call.func.value) != "glob"
            leads = (
                [f"{p}/" + "**/" * (name == "rglob") for p in owner or "*"] if is_method else [""]
            )
            yield from self._each([lead + path for lead in leads for path in first], "lists")
        elif name in _SPAWNS and given:
            words = given[0].elts if isinstance(given[0], ast.List | ast.Tuple) else given[:1]
            yield from text_mentions(" ".join(self._paths(w)[0] for w in words), self._folder)
        elif _WRITES.fullmatch(name) or (name == "open" and any(map(_is_writing_mode, given))):
            yield from self._each([*owner, *(p for x in given for p in self._paths(x))], "writes")
        elif _READS.fullmatch(name):
            yield from self._each(owner or first, "tests" if call in self._guarded else "reads")

    def _each(self, patterns: list[str], use: Use) -> Iterator[Mention]:
        return (Mention(pattern, use, self._folder) for pattern in patterns if pattern != "*")

    def _paths(self, node: ast.expr, depth: int = 0) -> list[str]:
        """A few globs that the expression may stand for. There is always one."""

        def joined(parts: list[ast.expr], between: str) -> list[str]:
            found = self._paths(parts[0], depth + 1)
            for part in parts[1:]:
                found = [a + between + b for a in found for b in self._paths(part, depth + 1)][:4]
            return [re.sub(r"\*{3,}|(?<=[^/])\*\*|\*\*(?=[^/])", "*", path) for path in found]

        match node if depth < _DEEPEST else None:
            case ast.Constant(str(text)):
                return [text]
            case ast.JoinedStr([_, *_] as parts):
                return joined(parts, "")
            case ast.FormattedValue(value):
                return self._paths(value, depth + 1)
            case ast.BinOp(left, ast.Div() | ast.Add() as operator, right):
                return joined([left, right], "/" * isinstance(operator, ast.Div))
            case ast.BinOp(ast.Constant(str(text)), ast.Mod()):
                return [re.sub(r"%[\d.]*\w", "*", text)]
            case ast.Call(ast.Attribute(ast.Constant(str(text)), "format")):
                return [re.sub(r"\{[^{}]*\}", "*", text)]
            case ast.Call(called, [_, default]) if _name(called) in ("get", "getenv"):
                return self._paths(default, depth + 1)
            case ast.Call(ast.Attribute(owner, "joinpath"), parts):
                return joined([owner, *parts], "/")
            case ast.Call(ast.Attribute(_, "with_name"), [name]):
                return [f"*/{path}" for path in self._paths(name, depth + 1)]
            case ast.Call(called, [_, *_] as parts) if _name(called) in _JOINS | _CASTS:
                return joined(parts, "/")
            case ast.Call(ast.Attribute(owner, method), []) if method in _CASTS:
                return self._paths(owner, depth + 1)
            case ast.Name(name) | ast.Attribute(_, name) if name in self._values:
                values = self._values[name][:3]
                return [path for value in values for path in self._paths(value, depth + 2)][:4]
        return ["*"]


def _name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _suffixes_in(loop: ast.For | ast.comprehension) -> list[str]:
    """The file endings in the condition of a comprehension, or of a loop that is one `if`."""
    match loop:
        case (
            ast.comprehension(ifs=[test])
            | ast.For(body=[ast.If(test, [ast.Assign() | ast.Expr() | ast.With(), *_], [])])
        ):
            inside = list(ast.walk(test))
        case _:
            return []
    if any(isinstance(node, ast.Not | ast.NotEq | ast.NotIn | ast.Or) for node in inside):
        return []
    texts = (str(node.value) for node in inside if isinstance(node, ast.Constant))
    return [text for text in texts if re.fullmatch(r"\.\w+", text)]


def _is_writing_mode(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and bool(re.fullmatch(r"[wax][bt+]*", str(node.value)))
