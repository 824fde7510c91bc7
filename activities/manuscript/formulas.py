"""TeX math, read against an allow-list and translated for Typst.

Only what this parser knows reaches either typesetter, so no formula can read a file, define a
macro or run a command.
"""

import re
from collections.abc import Callable

from activities.manuscript.symbols import SYMBOLS
from activities.manuscript.tex_text import tex
from domain.core.validation import nearest
from domain.manuscript.document import Math

_TEXT = (
    r"\\(?P<font>text(?:rm|it|bf|tt|sf)?|mbox|operatorname\*?)\s*\{(?P<words>(?:\\.|[^\\{}])*)\}"
)
_TOKEN = re.compile(rf"{_TEXT}|\\(?:begin|end)\s*\{{[a-zA-Z*]+\}}|\\[A-Za-z]+|\\.|\S", re.S)
_OPERATORS = """arccos arcsin arctan arg cos cosh cot deg det dim exp gcd inf ker lg lim liminf
    limsup ln log max min Pr sec sin sinh sup tan tanh""".split()  # noqa: SIM905
_ALONE = {
    **{name: name for name in _OPERATORS},
    **{",": "thin", ":": "med", ";": "thick", "!": "#h(-1em/6)", " ": "space", "\n": "space"},
    **{"quad": "quad", "qquad": "wide", "bmod": "mod"},
    **{f"arg{name}": f'op("arg {name}", limits: #true)' for name in ("min", "max")},
    **dict.fromkeys(["displaystyle", "textstyle"], ""),
}
_WITH_ARGUMENTS = {
    **{"frac": "frac({}, {})", "dfrac": "display(frac({}, {}))", "tfrac": "inline(frac({}, {}))"},
    **{"binom": "binom({}, {})", "sqrt": "sqrt({})", "mathrm": "upright({})", "mathbb": "bb({})"},
    **{"mathbf": "upright(bold({}))", "boldsymbol": "bold({})", "bm": "bold({})"},
    **{"mathit": "italic({})", "mathsf": "upright(sans({}))", "mathtt": "mono({})"},
    **{"mathcal": "cal({})", "mathfrak": "frak({})", "hat": "hat({})", "widehat": "hat({})"},
    **{"tilde": "tilde({})", "widetilde": "tilde({})", "bar": "macron({})", "vec": "arrow({})"},
    **{"dot": "dot({})", "ddot": "dot.double({})", "overline": "overline({})"},
    **{"underline": "underline({})", "pmod": "quad (mod {})"},
    **{"underbrace": "limits(underbrace({}))", "overbrace": "limits(overbrace({}))"},
    **dict.fromkeys(["overset", "stackrel"], "attach(limits({1}), t: {0})"),
    "underset": "attach(limits({1}), b: {0})",
}
_FONTS = {"textit": "italic", "textbf": "bold", "texttt": "mono", "textsf": "sans"}
_SIZES = {"big": 1.2, "Big": 1.8, "bigg": 2.4, "Bigg": 3}
_MATRICES = {"matrix": "#none", "pmatrix": '"("', "bmatrix": '"["', "vmatrix": '"|"'}
_ALIGNED = {"aligned": "aligned", "align": "aligned", "split": "aligned"}
_ALIGNED |= dict.fromkeys(["gathered", "gather", "equation"], "gathered")
_DELIMITERS = "()[]{}|‖⟨⟩⌊⌋⌈⌉/"
_MOST_DEPTH = 40


class FormulaError(ValueError):
    pass


def formula(source: str, display: bool) -> Math:
    parser = _Parser(source)
    typst = parser.sequence(lambda token: False)
    return Math(tex="".join(parser.tex).strip(), typst=typst, display=display)


class _Parser:
    """Translates TeX math to Typst, and notes in `tex` the LaTeX for each token that it accepts."""

    def __init__(self, source: str) -> None:
        self._tokens = list(_TOKEN.finditer(source))[::-1]
        self._depth = 0
        self.tex: list[str] = []

    def sequence(self, ends: Callable[[str], bool]) -> str:
        items: list[str] = []
        while self._tokens and not ends(self._next):
            item = self._scripted()
            # Typst would set the digits of one number apart.
            if items and re.fullmatch(r"[\d.]+", items[-1]) and re.match(r"\d|\\\.$", item):
                items[-1] += item.lstrip("\\")
            else:
                items.append(item)
        return " ".join(filter(None, items)) or '""'

    @property
    def _next(self) -> str:
        return re.sub(r"\s+(?=\{)", "", self._tokens[-1][0], count=1) if self._tokens else ""

    def _take(self, expected: str = "", instead: str | None = None) -> str:
        token = self._next
        if not token or (expected and token != expected):
            raise FormulaError(f"`{expected}` is missing" if expected else "it ends too soon")
        self._tokens.pop()
        written = token if instead is None else instead
        self.tex.append(written + " " * bool(re.fullmatch(r"\\[A-Za-z]+", written)))
        return token

    def _scripted(self) -> str:
        base = '""' if self._next in ("^", "_", "'") else self._atom() or '""'
        if self._next in (r"\limits", r"\nolimits"):
            base = f"{'scripts' if 'no' in self._take() else 'limits'}({base})"
        scripts, primes = {}, ""
        while self._next in ("^", "_", "'"):
            sign = self._take()
            if sign in scripts or (sign == "'" and "^" in scripts):
                raise FormulaError(f"it has two `{sign}` on one symbol. Group them in braces")
            if sign == "'":
                primes += sign
            else:
                scripts[sign] = self._atom()
        if (scripts or primes) and " " in base and not base.endswith(")"):
            base = f"attach({base})"
        return base + primes + "".join(f"{sign}({script})" for sign, script in scripts.items())

    def _atom(self) -> str:
        self._depth += 1
        if self._depth > _MOST_DEPTH:
            raise FormulaError("it is nested too deeply")
        token = self._next
        if token == "{":
            self._take()
            typst = self.sequence(lambda token: token == "}")
            self._take("}")
        elif token and self._tokens[-1]["font"]:
            typst = self._words()
        elif token.startswith("\\"):
            typst = self._command(token[1:])
        elif token in tuple("}^_&#$%"):
            raise FormulaError(f"`{token}` is out of place. For the character, write `\\{token}`")
        else:
            plain = token.isascii() and token.isprintable() and token not in '"`'
            self._take(instead=None if plain else rf"\text{{{tex(token)}}}")
            typst = _character(token)
        self._depth -= 1
        return typst

    def _words(self) -> str:
        font, words = self._tokens[-1]["font"], self._tokens[-1]["words"]
        if command := re.search(r"\\[^%&_#${} ,]\w*|(?<!\\)\$", words):
            raise FormulaError(f"`{command[0]}` cannot be used inside `\\{font}`")
        words = re.sub(r"\s+", " ", re.sub(r"\\(.)", lambda m: m[1].replace(",", " "), words))
        quoted = '"' + words.replace('"', r"\"") + '"'
        if font.startswith("operatorname"):
            self._take(instead=rf"\{font}{{\text{{{tex(words)}}}}}")
            return f"op({quoted}, limits: #{str(font.endswith('*')).lower()})"
        self._take(instead=rf"\{font}{{{tex(words)}}}")
        return f"""class("normal", {_FONTS.get(font, "upright")}({quoted}))"""

    def _command(self, name: str) -> str:
        if name.startswith("begin{"):
            return self._environment(name[6:-1].removesuffix("*"))
        if name in SYMBOLS:
            self._take()
            return _character(SYMBOLS[name])
        if name in _ALONE:
            defined = (
                rf"\operatorname*{{arg\,{name[3:]}}}" if name in ("argmin", "argmax") else None
            )
            self._take(instead=defined)
            return _ALONE[name]
        if name in _WITH_ARGUMENTS:
            self._take(instead=r"\boldsymbol" if name == "bm" else None)
            if name == "sqrt" and self._next == "[":
                self._take()
                index = self.sequence(lambda token: token == "]")
                self._take("]")
                return f"root({index}, {self._argument()})"
            template = _WITH_ARGUMENTS[name]
            return template.format(*(self._argument() for _ in range(template.count("{"))))
        if name == "left":
            self._take()
            opening = self._delimiter()
            inside = self.sequence(lambda token: token == r"\right")
            self._take(r"\right")
            return f"lr({opening} {inside} {self._delimiter()})"
        if name == "middle":
            self._take()
            return f"mid({self._delimiter()})"
        if size := _SIZES.get(name.rstrip("lrm")):
            self._take()
            return f"stretch({self._delimiter()}, size: #{size}em)"
        if name == "\\":
            raise FormulaError(r"`\\` needs an environment, such as `\begin{aligned}`")
        if name == "right" or name.startswith("end{"):
            raise FormulaError(f"`\\{name}` closes nothing")
        known = nearest(name, [*SYMBOLS, *_ALONE, *_WITH_ARGUMENTS])
        raise FormulaError(f"`\\{name}` is not an allowed command. The nearest is `\\{known}`")

    def _argument(self) -> str:
        self.tex.append("{")
        typst = self._atom()
        self.tex.append("}")
        return typst or '""'

    def _delimiter(self) -> str:
        token = self._take()
        char = SYMBOLS.get(token[1:], token) if token.startswith("\\") else token
        if token == ".":
            return '""'
        if char not in _DELIMITERS or token in "{}" or not token.isascii():
            raise FormulaError(f"`{token}` is not a bracket")
        return f"\\{char}"

    def _environment(self, name: str) -> str:
        if name != "cases" and name not in _MATRICES and name not in _ALIGNED:
            known = ", ".join(["cases", *_MATRICES, *_ALIGNED])
            raise FormulaError(f"`{name}` is not an allowed environment. These are: {known}")
        end = self._take(instead=rf"\begin{{{_ALIGNED.get(name, name)}}}{{}}").replace(
            "begin", "end"
        )
        rows: list[list[str]] = [[]]
        while True:
            rows[-1].append(self.sequence(lambda token: token in ("&", "\\\\", end)))
            if self._next == "\\\\":
                self._take(instead="\\\\{}")
                rows.append([])
            elif self._next == "&":
                self._take()
            else:
                self._take(end, instead=rf"\end{{{_ALIGNED.get(name, name)}}}")
                break
        rows = rows[:-1] if len(rows) > 1 and rows[-1] == ['""'] else rows
        if name in _MATRICES:
            return f"mat(delim: {_MATRICES[name]}, {'; '.join(', '.join(row) for row in rows)})"
        if name == "cases":
            return f"cases({', '.join(' & quad '.join(row) for row in rows)})"
        return " \\ ".join(" & ".join(row) for row in rows)


def _character(char: str) -> str:
    """A character for Typst, escaped so that it is no syntax, shorthand or stretchy bracket."""
    if char.isalnum() or char in "+-=" or (not char.isascii() and char not in "⟨⟩⌊⌋⌈⌉‖√"):
        return char
    if char in "|‖":
        return f'class("normal", \\{char})'
    return {"*": "∗", "~": "space"}.get(char, f"\\{char}")
