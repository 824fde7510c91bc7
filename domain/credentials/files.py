"""Tells files of credentials, and source code, by their names and their form.

It also runs on a cluster's Python 3.9.
"""

import codecs
import re

from domain.credentials.values import could_be_password, is_random

_COPY = r"(?:[._-](?:bak|backup|old|orig|save|copy|\d+))?"
_CERTAIN = re.compile(
    r"(?:^|/)(?:"
    r"\.(?:ssh|aws|gnupg|kube|azure|oci|kaggle|password-store)(?:/.*)?"
    r"|\.config/(?:gcloud|gh|rclone)(?:/.*)?|\.docker/config\.json|\.huggingface/token"
    r"|\.env(?:rc|[._-][^/]*)?|[^/]*\.env|\.dev\.vars|[._]netrc|\.authinfo|pgpass\.conf"
    r"|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|s3cfg|boto|dockercfg|my\.cnf|vault-token"
    r"|databrickscfg|cdsapirc|renviron|passwd-s3fs|httr-oauth|comet\.config)"
    r"|\.[\w.-]+[_-]history|\.(?:[rz]?history|histfile|dbshell|viminfo|mylogin\.cnf)"
    r"|fish_history|consolehost_history\.txt|\.ipython/.*history\.sqlite"
    r"|(?:[^/]*[._-])?cookies\.(?:txt|sqlite)|\.?cookie[._-]?jar|key4\.db"
    r"|kaggle(?: \(\d+\))?\.json|rclone\.conf|clearml\.conf|(?:[^/]*\.)?kubeconfig(?:\.ya?ml)?"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*|ssh_host_\w+_key"
    r"|[^/]*\.(?:p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|tfstate)"
    r"|[^/]*(?:accesskeys|rootkey)\.csv|client_secret[^/]*\.json|token\.pickle"
    r"|(?:[^/]*[._-]|\.)?(?:secrets?|credentials?|creds|api[_-]?keys?|service[_-]?account(?:.?key)?)"
    r"(?:\.(?:local|dev|prod|production))?\.(?:json|ya?ml|toml|ini|cfg|conf|properties|tfvars)"
    r"|\.?(?:secrets?|credentials)"
    rf"){_COPY}$",
    re.IGNORECASE,
)
_PUBLIC = re.compile(r"\.pub$|\.(?:example|sample|template|dist)$", re.IGNORECASE)
_KEY_FILE = re.compile(rf"\.(?:pem|key|der){_COPY}$", re.IGNORECASE)
_SUGGESTIVE = re.compile(
    r"(?:^|[/._-])(?:token|(?:api)?keys?|secrets?|credentials?|passw(?:or)?ds?)(?:\.txt)?$"
    r"|(?:^|/)\.?(?:secrets|credentials)/[^/]+$",
    re.IGNORECASE,
)
_PASSWORD_LIST = re.compile(
    rf"(?:^|[/._-])(?:passwords?|passwd|pwds)(?:\.(?:txt|md|csv|tsv|json|ya?ml))?{_COPY}$",
    re.IGNORECASE,
)
_LARGEST_PASSWORD_LIST = 4096
"""A longer file is a data set of passwords, not a person's own."""
_SOURCE = re.compile(
    r"\.(?:py[iwx]?|ipynb|r|rmd|qmd|jl|m|(?:ba|z|k)?sh|fish|slurm|sbatch|pbs|ps1|bat|pl|rb|lua|php"
    r"|c|cc|cpp|cxx|h|hpp|cu|cuh|f|f90|rs|go|java|kt|scala|cs|swift|[cm]?js|tsx?|jsx|sql|do|sas"
    r"|stan|smk|nf|mk|cmake)$|(?:^|/)(?:makefile|snakefile|justfile|dockerfile)$",
    re.IGNORECASE,
)
_PRIVATE_FORM = re.compile(
    rb"\A\s*(?:-----BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-\d|---- BEGIN SSH2 ENCRYPTED)"
    rb"|\A# (?:Netscape )?HTTP Cookie File"
    rb"|\A\x30(?:\x82..|\x81.|[\x2e-\x7f])\x02\x01[\x00\x01][\x30\x02\x04]",  # DER, version first.
    re.DOTALL,
)
_PGPASS = re.compile(rb"(?:#.*\n)*[\w.*-]+:(?:5432|\*):[\w*-]+:[\w*-]+:\S+\s")
_PUBLIC_FORM = re.compile(rb"-----BEGIN [A-Z0-9 ]*(?:CERTIFICATE|PUBLIC KEY|PARAMETERS|CRL)|\Assh-")
_SNIFFED = 8192
_LARGEST_SETTINGS = 2**15


def is_named_like_credentials(path: str) -> bool:
    """Whether the name alone says that a file or folder holds credentials."""
    return bool(_CERTAIN.search(path)) and not _PUBLIC.search(path)


def is_credential_file(path: str, content: bytes) -> bool:
    """Whether a file is there to hold credentials, by its name or by its form as a whole."""
    text = as_text(content[:_SNIFFED])
    if is_source(path, text):
        return bool(re.search(r"(?:^|/)\.env\.", path))
    if is_named_like_credentials(path) or _PRIVATE_FORM.match(text) or _PGPASS.match(text + b"\n"):
        return True
    if _PASSWORD_LIST.search(path) and len(content) <= _LARGEST_PASSWORD_LIST:
        return any(map(could_be_password, re.split(r"[\s,;\"']+", text.decode(errors="replace"))))
    if b"PRIVATE KEY" not in text and _PUBLIC_FORM.search(text):
        return False
    if path.lower().endswith(".pem") and _PUBLIC_FORM.search(content) is None:
        return True
    if not (_KEY_FILE.search(path) or _SUGGESTIVE.search(path)) or len(content) > 1024:
        return False
    if is_binary(text) or not text.isascii():
        return path.lower().endswith(".key")
    words = text.decode().split()
    return any(map(is_random, words)) or (len(words) == 1 and could_be_password(words[0]))


def is_source(path: str, text: bytes) -> bool:
    return bool(_SOURCE.search(path)) or text.startswith(b"#!")


def is_data_set(path: str, text: bytes) -> bool:
    """Whether it is a file of records that is too large to be one of settings."""
    return len(text) > _LARGEST_SETTINGS and path.endswith((".json", ".jsonl", ".csv", ".tsv"))


def is_binary(text: bytes) -> bool:
    return b"\0" in text[:_SNIFFED]


def as_text(content: bytes) -> bytes:
    """UTF-16 and UTF-32, which Windows programs write, as UTF-8. Anything else as it is."""
    start = content[:64]
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif re.fullmatch(rb"(?:[\t-~]\0){8,}", start):
        encoding = "utf-16-le"
    elif re.fullmatch(rb"(?:\0[\t-~]){8,}", start):
        encoding = "utf-16-be"
    else:
        return content.removeprefix(codecs.BOM_UTF8)
    return content.decode(encoding, "replace").encode()
