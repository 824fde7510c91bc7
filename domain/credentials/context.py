"""Finds credentials by what stands before them: a telling name, a URL's user, a key's header.

The scanner knows each provider's exact format. These rules add the credentials that have none.
Every pattern begins with a literal, which is what keeps a search of a large repository quick.
"""

import re
from collections.abc import Callable, Iterator

from domain.credentials.findings import Finding
from domain.credentials.values import (
    could_be_password,
    is_chosen_password,
    is_like_password,
    is_placeholder,
    is_random,
)

PRIVATE_KEY = "private-key"

_VALUE = (
    rb"""(?:\\?(?P<quote>["'`])(?P<quoted>[^\s"'`\\]{6,2000})\\?(?P=quote)"""
    rb"""|(?P<bare>[^\s"'`\\,;&()\[\]{}<>=]{6,2000}+=*+)(?![(\[]))"""
)
_ASSIGNED = rb"""(?:\\?["'])?\]?(?:: ?str)?(?P<sign>[ \t]{0,20}(?::=|=>|<-|[:=,])[ \t]{0,20}| )"""
_WORDS = (b"key", b"token", b"secret", b"pass(?:w(?:or)?d|phrase)?", b"pwd", b"auth", b"key-data")
_NAMED = [re.compile(b"(?P<word>%s)%s%s" % (word, _ASSIGNED, _VALUE)) for word in _WORDS]
_NAME_BEFORE = re.compile(rb"[\w.-]{0,60}\Z")

_PASSWORD_NAME = re.compile(r"pass(?:w(?:or)?d|phrase)$|[a-z][_-](?:pwd)$|(?:db|smtp|user)_pass$")
_KEY_NAME = re.compile(
    r"(?:api|access|secret|private|auth|app|account|subscription|master|signing|encryption|license"
    r"|client|openai|wandb|kaggle)[_.-]?key(?:-data)?$|secret$|token$|(?:^|_)auth$"
)
_NO_CREDENTIAL = re.compile(
    r"(?:^|[_.-])(?:pad|eos|bos|unk|sep|cls|mask|start|end|stop|special|image|next|last|first|per"
    r"|page|continuation|sample|scene|instance|data|frame|log|annotation|pose|sensor|category"
    r"|cache|sort|public|pub|gpg|hash|primary|object|s3|metric|label|text|idempotency)"
    r"[_.-]?(?:token|key)$|public"
)

_VARIABLE = re.compile(r"[A-Za-z_]\w*(?:\.\w+)+|\w*(?:[Kk]ey|[Tt]oken|[Ss]ecret|[Pp]ass|Type)\w*")

_PREFIXES = ("sk-", "hf_", "gh[pousr]_", "github_pat_", "glpat-", "xox[abprs]-", "pypi-ag")
_PREFIXED = [re.compile(rb"%s[\w-]{20,400}" % prefix.encode()) for prefix in _PREFIXES]
_AWS_ID = re.compile(rb"A[KS]IA[A-Z0-9]{16}(?![\w+/])")
_HEADER = re.compile(rb"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_BODY_LINE = re.compile(
    rb"""(?:[\s"',]|\\+[nr]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*)*+"""
    rb"""([A-Za-z0-9+/=]{20,}|[A-Za-z0-9+/=]+(?=(?:[\s"',]|\\+[nr])*-----END))"""
)

_WORD = rb"""\\?["']?([^\s"'\\]+)"""
_USER_AND_PASSWORD = (
    rb"""[(\[]\s*(?:\w+ ?= ?)?([^\s,()]{1,100}),\s*(?!\1)\\?["']([^\s"'\\]+)\\?["']\s*[,)\]]"""
)
_PASSWORD_ARGUMENTS = (
    rb"sshpass +-p *" + _WORD,
    rb"mysql\w*(?: [^\n|;]{0,200}?)? -p" + _WORD,
    rb"mariadb[\w-]*(?: [^\n|;]{0,200}?)? -p" + _WORD,
    rb"mongo\w*(?: [^\n|;]{0,200}?)? -p +" + _WORD,
    rb"docker login(?: [^\n|;]{0,200}?)? -p +" + _WORD,
    rb"redis-cli(?: [^\n|;]{0,200}?)? -a +" + _WORD,
    rb"""curl(?: [^\n|;]{0,200}?)? (?:-u|--user)[ =]?["']?[^\s:/]+:(?!//)""" + _WORD,
    rb"auth ?= ?" + _USER_AND_PASSWORD,
    rb"auth(?:(?<=basicauth)|(?<=digestauth)|(?<=basic_auth))" + _USER_AND_PASSWORD,
    rb"login(?<!\wlogin)" + _USER_AND_PASSWORD,
)

_PHRASES: list[tuple[str, re.Pattern[bytes], Callable[[str], bool]]] = [
    (kind, re.compile(pattern), judge)
    for kind, pattern, judge in (
        ("password in a URL", rb"""://[^\s:/@"']{0,100}:([^\s/@"',\\]+)@\w""", is_like_password),
        (
            "password in a URL",
            rb"""://([^\s:/@"']{1,100}):(?!\1@)([^\s/@"',\\]{10,})@\w""",
            could_be_password,
        ),
        ("token in a URL", rb"://([\w-]{20,200})(?::[\w-]*)?@\w", is_random),
        ("webhook", rb"/api/webhooks/\d+/([\w-]{40,})", is_random),
        ("bearer token", rb"bearer ([\w.~+/-]{20,}=*)", is_random),
        (
            "authorization header",
            rb"""authorization["':, ]{1,6}(?:basic|token) ([\w+/-]{16,}=*)""",
            is_random,
        ),
        ("key of a login", rb"""login\(\s*(?:key ?= ?)?\\?["']([\w-]{20,})""", is_random),
        ("key of a login", rb"login (?:--relogin )?([\w-]{32,})", is_random),
        (
            "Kaggle key",
            rb"""username["']: ?["'][^"']+["'],\s*["']key["']: ?["'](\w+)""",
            is_random,
        ),
        (".netrc password", rb"machine \S+\s+login \S+\s+password (\S+)", could_be_password),
        *(("password", pattern, is_chosen_password) for pattern in _PASSWORD_ARGUMENTS),
    )
]


def find_by_context(text: bytes, *, is_code: bool) -> Iterator[Finding]:
    """Finds credentials by what stands before them.

    In code a bare word is a variable, so there a value must look more like a credential.
    """
    lower = text.lower()
    for pattern in _NAMED:
        for match in pattern.finditer(lower):
            if found := _named(text, match, is_code):
                yield found
    for kind, pattern, judge in _PHRASES:
        for match in pattern.finditer(lower):
            start, end = match.span(pattern.groups)
            if judge(_word(text, start, end)):
                yield Finding(start, end, kind)
    for pattern in _PREFIXED:
        for match in pattern.finditer(lower):
            if _is_provider_key(text, *match.span()):
                yield Finding(*match.span(), "API key")
    for match in _AWS_ID.finditer(text):
        if _starts_word(text, match.start()) and re.search(rb"\d", match[0]):
            yield from [Finding(*match.span(), "AWS key")] * (not is_placeholder(match[0].decode()))
    for match in _HEADER.finditer(text):
        yield from _key_lines(text, match.end())


def is_credential_name(name: str) -> bool:
    """Whether a variable's name says that it holds a credential, as `MAX_TOKENS` does not."""
    lower = name.lower()
    if _NO_CREDENTIAL.search(lower):
        return False
    return bool(_PASSWORD_NAME.search(lower) or _KEY_NAME.search(lower))


def is_credential_variable(name: str, value: str) -> bool:
    """Whether a variable that a person sets for a job is a credential, whatever its form."""
    if not is_credential_name(name):
        return False
    if _PASSWORD_NAME.search(name.lower()):
        return could_be_password(value) or bool(re.fullmatch(r"(?=.*\d)\w{6,}", value))
    return is_like_password(value) or (len(value) >= 12 and could_be_password(value))


def _named(text: bytes, match: re.Match[bytes], is_code: bool) -> Finding | None:
    start, end = match.span("quoted" if match["quoted"] else "bare")
    value = _word(text, start, end)
    before = _NAME_BEFORE.search(text, max(0, match.start() - 60), match.start())
    name = _word(text, before.start() if before else match.start(), match.end("word"))
    sign = match["sign"].strip()
    if (not sign and not name.startswith("--")) or (
        sign == b"," and not (match["quoted"] and (name.isupper() or name.startswith("--")))
    ):
        return None
    if not is_credential_name(name):
        is_some_key = name.endswith("_KEY") and not _NO_CREDENTIAL.search(name.lower())
        is_credential = is_some_key and is_random(value)
    elif is_code and not match["quoted"] and _VARIABLE.fullmatch(value):
        is_credential = False
    elif not is_code and name.isupper() and sign != b",":
        is_credential = could_be_password(value) and not re.search(r"\d\.\d", value)
        is_distinct = len(value) >= 12 or is_like_password(value)
        is_credential = is_credential and (is_distinct or name.endswith("PASSWORD"))
    elif _PASSWORD_NAME.search(name.lower()) and sign != b",":
        is_credential = is_like_password(value)
    else:
        # Data sets name their records by a bare `token` of 32 hexadecimal digits.
        is_record = name == "token" and re.fullmatch(r"[0-9a-f]{32}", value)
        is_credential = is_random(value) and not is_record
    return Finding(start, end, f"value of {name[-40:]}") if is_credential else None


def _is_provider_key(text: bytes, start: int, end: int) -> bool:
    """A provider's prefix, then one long run with digits in it, whatever its exact length."""
    word = _word(text, start, end)
    runs = re.findall(r"[A-Za-z0-9]{20,}", word)
    is_mixed = any(re.search(r"\d", run) and not run.isdigit() for run in runs)
    return (
        _starts_word(text, start)
        and word[:2].islower()
        and not is_placeholder(word)
        and (is_mixed or (len(word) >= 40 and is_random(word)))
    )


def _starts_word(text: bytes, at: int) -> bool:
    before = text[max(0, at - 2) : at]
    return before in (rb"\n", rb"\t") or not re.search(rb"[\w+-]\Z", before)


def _key_lines(text: bytes, at: int) -> Iterator[Finding]:
    """Each line of a private key by itself, so that a key cut short hides nothing after it."""
    while line := _BODY_LINE.match(text, at):
        at = line.end()
        if not is_placeholder(line[1].decode()) and not line[1].isdigit():
            yield Finding(*line.span(1), PRIVATE_KEY)


def _word(text: bytes, start: int, end: int) -> str:
    return text[start:end].decode(errors="replace")
