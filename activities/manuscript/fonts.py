"""Finds a font for every character, or says that there is none."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import typst
from fontTools.ttLib import TTFont, TTLibError

FIGURE_FONT = "STIXGeneral"
_BUNDLED = (FIGURE_FONT, "DejaVu Sans")
# It has a box for every character, which would pass for a glyph.
_LAST_RESORT = "lastresort"


@dataclass(frozen=True)
class FontCoverage:
    """The fonts that cover a text, and the characters that none has."""

    fonts: typst.Fonts
    coverage: Mapping[str, frozenset[int]]
    """The characters of each family that is needed. This machine's families come last."""
    missing: str

    @property
    def families(self) -> tuple[str, ...]:
        return tuple(self.coverage)

    def family_for(self, label: str) -> str:
        """The first family that covers most of a label, since an SVG's label has one font."""
        codes = set(map(ord, label))
        if label.isascii() or not self.coverage:
            return FIGURE_FONT
        return max(self.coverage, key=lambda family: len(codes & self.coverage[family]))

    @property
    def local_family(self) -> str:
        return next((family for family in self.families if family not in _BUNDLED), "")

    def visible(self, text: str) -> str:
        """The text, with each character that no font has written as its code point."""
        return text.translate({ord(char): f"[U+{ord(char):04X}]" for char in self.missing})


def fonts_for(text: str, system_fonts: bool) -> FontCoverage:
    wanted = {char for char in set(text) if not (" " <= char <= "~" or _needs_no_glyph(char))}
    # Fonts do map control and private-use characters, but not to what the writer meant.
    hopeless = {char for char in wanted if unicodedata.category(char) in ("Cc", "Co", "Cn")}
    wanted, coverage = wanted - hopeless, {}
    # Looking through the machine's fonts is slow, and most texts never need it.
    for local in (False, True) if system_fonts else (False,):
        fonts = _fonts(local)
        for family, path, index in _faces(local):
            if wanted and (found := {c for c in wanted if ord(c) in _characters(path, index)}):
                coverage[family] = _characters(path, index)
                wanted -= found
        if not wanted:
            break
    return FontCoverage(fonts, coverage, "".join(sorted(wanted | hopeless)))


def _needs_no_glyph(char: str) -> bool:
    invisible = char in "\u00ad\u200b\u200c\u200d\u2060\ufeff" or "\ufe00" <= char <= "\ufe0f"
    return invisible or char.isspace()


@cache
def _fonts(local: bool) -> typst.Fonts:
    spec = find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    folder = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf"
    return typst.Fonts(include_system_fonts=local, font_paths=[folder])


@cache
def _faces(local: bool) -> list[tuple[str, str, int]]:
    """The plainest face of each family and file: ours, then serifs, Simplified Chinese first."""
    faces: dict[str, tuple[str, str, int]] = {}
    for face in sorted(_fonts(local).fonts(), key=_plainness):
        usable = _LAST_RESORT not in face.family.replace(" ", "").lower()
        if face.path and usable and (local or face.family in _BUNDLED):
            faces.setdefault(face.family, (face.family, face.path, face.index))
    ours = [faces.pop(family) for family in _BUNDLED if family in faces]
    order = sorted(faces, key=lambda name: ("Serif" not in name, " SC" not in name, name))
    # The faces of one collection have the same characters, and are large.
    by_file = {faces[name][1]: faces[name] for name in reversed(order)}
    return ours + sorted(by_file.values(), key=lambda face: order.index(face[0]))


def _plainness(face: typst.FontInfo) -> tuple[bool, int, str]:
    return face.style != "normal", abs(face.weight - 400), face.path or ""


@cache
def _characters(path: str, index: int) -> frozenset[int]:
    try:
        with TTFont(path, fontNumber=index, lazy=True) as font:
            # Made-up names spare fontTools the reading of every glyph's own.
            font.setGlyphOrder([f"g{n}" for n in range(font["maxp"].numGlyphs)])
            return frozenset(font.getBestCmap() or ())
    except (TTLibError, KeyError, OSError):
        return frozenset()
