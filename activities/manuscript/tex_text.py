"""Plain text as LaTeX that prints it as typed, in any engine and with no package."""

import re
import unicodedata
from functools import cache

from activities.manuscript.symbols import KERNEL_SYMBOLS

# LaTeX's first font encoding lacks these, and a PI's paper may well be in it.
_BEYOND_OT1 = {
    **{'"': "textquotedbl", "«": "guillemotleft", "»": "guillemotright", "„": "quotedblbase"},
    **{"ð": "dh", "Ð": "DH", "þ": "th", "Þ": "TH", "đ": "dj", "Đ": "DJ", "ŋ": "ng", "Ŋ": "NG"},
}
_NAMED = {
    **{"\\": "textbackslash", "{": "textbraceleft", "}": "textbraceright", "|": "textbar"},
    **{"<": "textless", ">": "textgreater", "~": "textasciitilde", "^": "textasciicircum"},
    **{"'": "textquotesingle", "`": "textasciigrave", "–": "textendash", "—": "textemdash"},
    **{"‘": "textquoteleft", "’": "textquoteright", "“": "textquotedblleft", "…": "ldots"},
    **{"”": "textquotedblright", "°": "textdegree", "µ": "textmu", "·": "textperiodcentered"},
    **{"•": "textbullet", "†": "dag", "‡": "ddag", "§": "S", "¶": "P", "£": "pounds"},
    **{"€": "texteuro", "¥": "textyen", "©": "textcopyright", "®": "textregistered"},
    **{"™": "texttrademark", "‰": "textperthousand", "½": "textonehalf", "¼": "textonequarter"},
    **{"¡": "textexclamdown", "¿": "textquestiondown", "ß": "ss", "ø": "o", "Ø": "O", "ł": "l"},
    **{"Ł": "L", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ı": "i"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328",
        "`'^~=u.\"rHvdck",
        strict=True,
    )
)
_CHARACTERS = {
    **{char: rf"\ensuremath{{\{name}}}" for name, char in KERNEL_SYMBOLS.items()},
    **{char: rf"\UseTextSymbol{{T1}}{{\{name}}}" for char, name in _BEYOND_OT1.items()},
    **{char: rf"{{\{name}}}" for char, name in _NAMED.items()},
    **{char: f"\\{char}" for char in "#$%&_"},
    # After a line break or an item, these would be read as its options.
    **{char: f"{{{char}}}" for char in "[]*"},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    **{"\u00a0": "~", "−": r"\ensuremath{-}", "‐": "-", "‑": "-", "′": r"\ensuremath{'}"},
}


def tex(text: str) -> str:
    """Escapes text for LaTeX. What pdfTeX has no glyph for goes to `\\ScholarText`."""
    text = unicodedata.normalize("NFC", re.sub(r"[^\S\u00a0]+", " ", text))
    pieces = (_character(char) or _foreign(char) for char in text)
    # Fonts join these pairs into dashes and low quotes.
    return re.sub(r"([-,])(?=\1)", r"\1{}", "".join(pieces))


def beyond_pdftex(source: str) -> str:
    """The characters of a generated LaTeX file that pdfTeX prints as code points."""
    found = re.findall(r"\\ScholarText\{[^{}]*\}\{([0-9A-F]+)\}", source)
    return "".join(chr(int(code, 16)) for code in dict.fromkeys(found))


def _foreign(char: str) -> str:
    shown = char if char.isprintable() else f"[U+{ord(char):04X}]"
    return rf"\ScholarText{{{shown}}}{{{ord(char):04X}}}"


@cache
def _character(char: str) -> str | None:
    if char in _CHARACTERS:
        return _CHARACTERS[char]
    if " " <= char <= "~":
        return char
    base, *marks = list(unicodedata.normalize("NFD", char))
    if marks and base.isascii() and base.isalpha() and all(mark in _ACCENTS for mark in marks):
        letter = r"\i" if base == "i" and unicodedata.combining(marks[0]) == 230 else base
        for accent in (_ACCENTS[mark] for mark in marks):
            command = r"\UseTextAccent{T1}{\k}" if accent == "k" else f"\\{accent}"
            letter = f"{command}{{{letter}}}"
        return f"{{{letter}}}"
    kind, plain = unicodedata.decomposition(char), unicodedata.normalize("NFKC", char)
    if plain != char and all(_character(part) for part in plain):
        form = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}
        if (tag := kind.partition(" ")[0]) != "<font>":
            return form.get(tag, "") + f"{{{tex(plain)}}}"
    return None
