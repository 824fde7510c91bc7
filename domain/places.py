"""Keeps this machine's paths out of the record, so that a project's events can be published.

A plan writes each absolute path as a token such as `{@home}`. The `Site`, a private blob that no
bundle holds, says where each token is.
"""

import re

from domain.values import Value

_TOKEN = re.compile(r"\{@[^{}]+\}")
_ABSOLUTE = re.compile(r"(?<![\w.~}/:…>)\]-])/(?:[^\s/'\"`]+/)+(?=[^\s/'\"`])")


class Site(Value):
    folder: str
    """The study folder."""
    search_path: str
    """The PATH of the person who ran the study."""
    places: dict[str, str] = {}
    """Absolute paths by token, braces included."""

    def conceal(self, text: str) -> str:
        """Writes each known path as its token. The longest path wins."""
        tokens = {path: token for token, path in self.places.items() if path != "/"}
        if not tokens:
            return text
        paths = "|".join(re.escape(path) for path in sorted(tokens, key=len, reverse=True))
        return re.sub(rf"(?<![\w.}}])(?:{paths})(?![\w-]|\.\w)", lambda m: tokens[m[0]], text)

    def reveal(self, text: str) -> str:
        return _TOKEN.sub(lambda match: self.places.get(match[0], match[0]), text)


def without_paths(message: str) -> str:
    """Shortens each absolute path in an error message to its last part."""
    return _ABSOLUTE.sub("…/", message)
