"""Picks out the credentials inside a file of them, or inside a declared secret."""

import re
from urllib.parse import unquote

from domain.credentials.context import is_credential_name
from domain.credentials.files import as_text
from domain.credentials.values import could_be_password, is_like_password, is_random

_SETTING = re.compile(
    r"""([\w.-]+)["']?[ \t]*[:= ][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'{\[]+))"""
    r"(?=[ \t]*(?:[,}#]|$))",
    re.MULTILINE,
)


def values_in(content: bytes) -> set[str]:
    """The credentials in a file such as `.env`, without its ordinary settings and its numbers."""
    text = re.sub(r"\r\n?", "\n", as_text(content).decode(errors="replace"))
    words = re.findall(r"[\w+/-]{16,}=*", text)
    found = {word for word in words if is_random(word) and not word.startswith("/")}
    for name, *forms in _SETTING.findall(text):
        value = "".join(forms)
        if is_credential_name(name) or re.search(r"(?i)(?:^|_)(?:key|pass|pw)$", name):
            # A plain short word may also be the label of a score.
            is_distinct = is_like_password(value) or len(value) >= 12
            found |= {value} if is_distinct and could_be_password(value) else set()
    last_fields = re.findall(r"(?m):([^\s:@/]+)@|^(?:[^\s:]+:){4}(\S+)$|\A(\S+)\s*\Z", text)
    lone = ("".join(fields) for fields in last_fields)
    return found | {word for word in lone if "=" not in word and is_like_password(word)}


def secret_parts(secret: str) -> set[str]:
    """A declared secret, with the credentials inside it, such as the password in a URL."""
    inside = re.findall(
        r"(?i)://[^\s:/@]*:(\S+)@|\A[^\s:/]+:([^\s/]+)\Z"
        r"|(?:pass(?:word)?|pwd|token|key|secret|sig)=([^\s;&]+)",
        secret,
    )
    words = {form for groups in inside for form in ("".join(groups), unquote("".join(groups)))}
    found = {*filter(could_be_password, words), *values_in(secret.encode(errors="replace"))}
    return {secret, *found} - {""}
