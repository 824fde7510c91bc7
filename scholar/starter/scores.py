"""Finds the score that a script prints, and a pattern that reads it back."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

# NaN is matched too. Otherwise a run that diverged would pass with its last good value.
_NUMBER = r"([-+]?(?:\d+\.?\d*(?:[eE][-+]?\d+)?|nan|inf))"
_HOLE = "\0"
_FIELD = re.compile(r"\{[^{}]*\}|%[-+0#]*\d*(?:\.\d+)?[dfegsr]")
_LABELLED = re.compile(
    rf"((?:[A-Za-z][\w/@-]* ){{0,2}}[A-Za-z][\w/@-]*)(\s*[:=]\s*|\s+){_HOLE}(%?)"
)
_PRINTERS = {"print", "info", "warning", "write", "echo", "success"}
_HIGHER = {"accuracy", "acc", "f1", "auc", "auroc", "bleu", "rouge", "reward", "return", "r2"}
_HIGHER |= {"score", "precision", "recall", "map", "iou", "miou", "dice", "psnr", "top1"}
_LOWER = {"loss", "error", "err", "mse", "rmse", "mae", "perplexity", "ppl", "wer", "fid", "nll"}
_SPLITS = {"test": 2, "final": 2, "val": 1, "valid": 1, "validation": 1, "eval": 1, "train": -2}


@dataclass(frozen=True)
class Score:
    name: str
    better: Literal["higher", "lower"]
    pattern: str | None
    unit: str = ""


def printed_score(tree: ast.AST) -> Score | None:
    found = [
        _score(label, rf"\b{_literal(label + gap)}\s*{_NUMBER}", unit)
        for line in _printed_lines(tree)
        for label, gap, unit in _LABELLED.findall(line)
    ]
    return _best(found)


def written_score(tree: ast.AST) -> Score | None:
    """The likeliest key of a `metrics.json`."""
    keys = [key for node in ast.walk(tree) if isinstance(node, ast.Dict) for key in node.keys]
    names = [key.value for key in keys if isinstance(key, ast.Constant)]
    return _best([_score(n, None) for n in names if re.fullmatch(r"\w[\w/@ -]{0,80}", str(n))])


def _score(label: object, pattern: str | None, unit: str = "") -> Score | None:
    words = _words(str(label))
    if not words & (_HIGHER | _LOWER):
        return None
    name = re.sub(r"\W+", "_", str(label).lower())[-80:] if pattern else str(label)
    return Score(name, "lower" if words & _LOWER else "higher", pattern, unit)


def _best(scores: list[Score | None]) -> Score | None:
    """The likeliest score: held-out before training data, any before a loss, then the last."""

    def rank(score: Score) -> tuple[int, bool]:
        words = _words(score.name)
        return sum(_SPLITS.get(word, 0) for word in words), "loss" not in words

    return max(filter(None, reversed(scores)), key=rank, default=None)


def _words(label: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", label.lower()))


def _literal(text: str) -> str:
    return r"\s+".join(re.escape(word) for word in text.split()).replace(r"\-", "-")


def _printed_lines(tree: ast.AST) -> Iterator[str]:
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: call.lineno):
        if called_name(call) in _PRINTERS:
            yield " ".join(_with_holes(argument) for argument in call.args)


def called_name(call: ast.Call) -> str:
    match call.func:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return ""


def _with_holes(node: ast.expr) -> str:
    """The text of an expression, with a hole for each value that is known only when it runs."""
    match node:
        case ast.Constant(value=str(text)):
            filled = _FIELD.sub(lambda m: _HOLE + "%" * m[0].endswith("%}"), text)
            return filled.replace("%%", "%")
        case ast.JoinedStr(values=parts):
            return "".join(_with_holes(part) for part in parts)
        case ast.FormattedValue(format_spec=ast.JoinedStr(values=[ast.Constant(value=str(spec))])):
            return _HOLE + "%" * spec.endswith("%")
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _with_holes(left) + _with_holes(right)
        case ast.BinOp(left=text, op=ast.Mod()) | ast.Call(func=ast.Attribute(text, "format")):
            return _with_holes(text)
    return _HOLE
