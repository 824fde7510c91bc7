"""The plain text that the TeX in a BibTeX field stands for."""

import re
from functools import cache

from pylatexenc import latex2text
from pylatexenc.latex2text import LatexNodes2Text, MacroTextSpec

from activities.literature.entries import clean_field

_SILENT = """bf it em rm sc sf tt sl bfseries itshape scshape upshape normalfont relax protect
    mbox text textnormal textup textsf texttt textmd textsuperscript textsubscript ensuremath
    mathrm mathit mathbf mathsf mathtt boldsymbol bm operatorname nocase NoCaseChange mkbibemph
    mkbibquote mkbibitalic mkbibbold enquote xspace left right"""
_WORDS = {
    **dict.fromkeys([*_SILENT.split(), "-", "/", "@"], ""),
    **{word: word for word in ("TeX", "LaTeX", "BibTeX", "log", "exp", "min", "max")},
    **{"textbackslash": "\\", "textless": "<", "textgreater": ">", "textbar": "|"},
    **{"textunderscore": "_", "textbraceleft": "{", "textbraceright": "}", "textdollar": "$"},
    **{"textquotesingle": "'", "textquotedbl": '"', "textasciigrave": "`", "slash": "/"},
    **{"textasciitilde": "~", "textasciicircum": "^", "textendash": "–", "textemdash": "—"},
}
# Unicode's noncharacters carry what must stay as typed past the TeX parser.
_HIDE = str.maketrans("\\{}", "\ufdd0\ufdd1\ufdd2")
_SHOW = str.maketrans("\ufdd0\ufdd1\ufdd2", "\\{}")
_SCRIPTS = {
    "^": str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"),
    "_": str.maketrans("0123456789+-", "₀₁₂₃₄₅₆₇₈₉₊₋"),
}
_MATH = re.compile(r"(?<!\\)\$(?!\s)(?:\\.|[^$\\])+(?<!\s)\$(?!\d+\b[^-])")


def plain_text(tex: str) -> str:
    """TeX as plain text. A command that stands for no text, such as `\\input{x}`, stays."""
    if not re.search(r"[\\$~`]|--|''", tex):
        return clean_field(re.sub("[{}]", "", tex))
    escaped = re.sub(r"\\href\{[^{}]*\}", "", tex)
    escaped = re.sub(r"\\([A-Za-z]+)(\{[^{}]*\})?|\\.", _keeping_unknown, escaped)
    escaped = re.sub(f"({_MATH.pattern})|\\\\.|[%&#$]", _escape_bare, escaped)
    try:
        return clean_field(_converter().latex_to_text(escaped).translate(_SHOW))
    except (LookupError, AttributeError, TypeError, ValueError, RecursionError):
        # pylatexenc fails in many ways on a command that lacks its arguments.
        return clean_field(tex)


def _keeping_unknown(command: re.Match[str]) -> str:
    name = command[1]
    return command[0] if name is None or _stands_for_text(name) else command[0].translate(_HIDE)


def _escape_bare(found: re.Match[str]) -> str:
    """Escapes a bare `%`, `&`, `#` or lone `$`, and raises or lowers a formula's digits."""
    if found[1]:
        return re.sub(
            r"([_^])(?:(\d)|\{([\d+-]+)\})|(?<!\\)%",
            lambda m: (m[2] or m[3]).translate(_SCRIPTS[m[1]]) if m[1] else r"\%",
            found[1],
        )
    return found[0] if len(found[0]) > 1 else "\\" + found[0]


@cache
def _stands_for_text(name: str) -> bool:
    spec = _converter().latex_context.get_macro_spec(name)
    if spec is None or name in ("input", "include", "cite", "citep", "citet", "ref"):
        return False
    return name in _WORDS or bool(spec.simplify_repl) or not spec.discard


@cache
def _converter() -> LatexNodes2Text:
    context = latex2text.get_default_latex_context_db()
    words = [MacroTextSpec(name, text, discard=False) for name, text in _WORDS.items()]
    words.append(MacroTextSpec("url", discard=False))
    context.add_context_category("bibliography", macros=words, prepend=True)
    return LatexNodes2Text(latex_context=context, math_mode="text")
