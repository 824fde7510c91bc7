"""Judges one word: whether it is a number, a placeholder, or random enough to be a key."""

import re

_NUMBERS = re.compile(
    r"[-+±]?(?:\d[\d,_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?(?:[A-Za-z]{1,3}(?:/[a-z]{1,4})?)?[.,]?"
    r"|[-+\d.,:/%eE]*\d\.\d[-+\d.,:/%eE]*"
)
_PLACEHOLDER = re.compile(
    r"example|placeholder|change.?(?:me|this)|replace.?(?:me|this|with)|redacted|dummy|not.?needed"
    r"|(?<![a-z0-9])(?:your|fake|sample|insert|todo|here|none|null|empty|unused)(?![a-z0-9])"
    r"|^your|x{5}|\*{3}|\.{3}|…|^[$%]|\$\(|[<{].*[>}]|^[<{\[]",
    re.IGNORECASE,
)
_STOCK_PASSWORD = re.compile(
    r"(?:my|the|a|test|db|new|old|user|admin|wrong|some|top|super|[\d\W_])*"
    r"(?:pass(?:word|wd|phrase)?|pwd?|secret|token|(?:api.?|secret.?)?key|test|admin|root|postgres|abc"
    r"|foo|bar|tiger|guest|true|false|anonymous)[\d\W_]*",
    re.IGNORECASE,
)
_LOCATION = re.compile(r"(?:~|\.{0,2})/[\w.-]+(?:/[\w.-]+)*/?|\w+://.*|[\w./-]+\.[a-z]{2,5}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_RUN = re.compile(r"[A-Za-z0-9]{10,}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


def is_number(word: str) -> bool:
    """Whether it is a measurement, such as `0.97`, `1e-5`, `12ms` or `0.91/0.93`."""
    return bool(_NUMBERS.fullmatch(word))


def is_placeholder(word: str) -> bool:
    """Whether it stands where a key would go, such as `YOUR_KEY`, `${TOKEN}` or `hf_xxxxxx`."""
    return bool(_PLACEHOLDER.search(word) or _STOCK_PASSWORD.fullmatch(word))


def is_random(word: str) -> bool:
    """Whether it looks generated: letters, capitals and digits alternate more than in names."""
    if len(word) < 16 or is_number(word) or is_placeholder(word):
        return False
    if _UUID.search(word):
        return True
    runs = "".join(_RUN.findall(word))
    longest_syllable = 3 if runs.isalpha() else 4.5
    return len(runs) >= 12 and len(_SYLLABLE.findall(runs)) * longest_syllable >= len(runs)


def could_be_password(word: str) -> bool:
    """Whether it is anything but a number, a path, a placeholder or a manual's stock password."""
    return len(word) >= 6 and not (
        is_number(word)
        or is_placeholder(word)
        or (_LOCATION.fullmatch(word) and not is_random(word))
    )


def is_like_password(word: str) -> bool:
    """Whether it could be a password, and mixes letters with digits as a name or label does not."""
    mixed = re.search(r"[A-Za-z]", word) and re.search(r"\d", word)
    return is_random(word) or (could_be_password(word) and bool(mixed))


def is_chosen_password(word: str) -> bool:
    """Whether a word in a password's place is a real one, and not like `johnpassword`."""
    is_sample = re.search(r"(?i)pass|pwd|secret|test|token|key|wrong|invalid|demo", word)
    return is_random(word) or (could_be_password(word) and not is_sample)
