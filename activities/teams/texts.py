"""Turns files into the text that reviewers read. Secrets go no further than this."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from activities.files.credentials.scanner import find_credentials
from activities.settings.teams import TeamSettings
from domain.core.errors import ScholarError
from domain.core.values import File, Tree
from domain.credentials.files import is_named_like_credentials
from domain.teams.reports import is_report
from domain.teams.requests import Cause, Omission, ReviewSubject
from outbox.blobs import Blobs

WITHHELD = "[secret withheld]"

# A reviewer loses little by a false alarm, so these withhold more than a bundle's rules do.
_DOUBTFUL_FILE = re.compile(
    r"(^|/)(\.docker/.*|\.env\.[^/]*|[^/]*\.(pem|key|tfvars)"
    r"|([^/]*[._-]|\.)?(secrets?|credentials?|api[_-]?keys?|service[_-]?account|token)"
    r"(\.(json|ya?ml|toml|ini|cfg|conf|txt|properties))?)$",
    re.IGNORECASE,
)
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----"
    r"(?:(?:(?!-----)[\s\S]){1,20000}-----END [A-Z ]{1,40}-----)?"
)
# What is kept comes first: a URL's user, or a name that says what its value is.
_NAMED_SECRET = re.compile(
    r"(://[^\s:/@]{0,100}:)[^\s/@${}]{1,200}(?=@)"
    r"|((?:password|passwd|secret|token|(?:api|access|secret)[_-]?key)[\"']?\s{0,3}[:=]\s{0,3})"
    r"(?:(?=[\"'][^\s\"']{0,200}\d)[\"'][^\s\"']{8,200}[\"']"
    r"|(?=[\w+/-]{0,200}\d)[\w+/-]{16,200}=*$)",
    re.IGNORECASE | re.MULTILINE,
)


def is_secret_file(path: str) -> bool:
    return is_named_like_credentials(path) or bool(_DOUBTFUL_FILE.search(path))


def without_secrets(text: str) -> str:
    """Text with a marker in place of each secret. Every line keeps its number."""
    text = _KEY_BLOCK.sub(lambda found: WITHHELD + "\n" * found[0].count("\n"), text)
    text = _NAMED_SECRET.sub(lambda found: (found[1] or found[2]) + WITHHELD, text)
    content = bytearray(text.encode(errors="replace"))
    for found in reversed(find_credentials(bytes(content), is_code=True)):
        breaks = content.count(b"\n", found.start, found.end)
        content[found.start : found.end] = WITHHELD.encode() + b"\n" * breaks
    return content.decode(errors="replace")


def pdf_text(content: bytes) -> str:
    """A PDF's text with page marks. Empty for a scan, and for a damaged or locked file."""
    try:
        from activities.manuscript.pdfs import pages_of  # Loads pypdf.

        pages = pages_of(content)
    except ScholarError:
        return ""
    return "".join(f"[page {n}]\n{page}\n" for n, page in enumerate(pages, 1) if page.strip())


@dataclass
class SubjectBuilder:
    """Collects, file by file, the text that reviewers are given and the files left out."""

    blobs: Blobs
    settings: TeamSettings
    files: dict[str, File] = field(default_factory=dict)
    omissions: dict[str, Cause] = field(default_factory=dict)
    _pdfs: int = 0

    def take(self, path: str, size: int, read: Callable[[], bytes]) -> str:
        """Adds a file, or notes why it is left out. Returns its text, or "" if left out."""
        is_pdf = path.lower().endswith(".pdf")
        self._pdfs += is_pdf
        if is_secret_file(path):
            return self.omit(path, "secret")
        if size > self.settings.max_file_size:
            return self.omit(path, "too large")
        if is_pdf and self._pdfs > self.settings.max_pdfs:
            return self.omit(path, "too many")
        try:
            text = pdf_text(read()).replace("\0", "") if is_pdf else read().decode("utf-8-sig")
        except UnicodeDecodeError:
            return self.omit(path, "not text")
        except OSError:
            return self.omit(path, "unreadable")
        if is_pdf and not text:
            return self.omit(path, "unreadable")
        if "\0" in text:
            return self.omit(path, "not text")
        return "" if is_report(text) else self.add(path, text)

    def add(self, path: str, text: str) -> str:
        text = without_secrets(re.sub(r"\r\n?", "\n", text))
        blob = self.blobs.put(text.encode(errors="replace"))
        self.files[path] = File(path=path, sha256=blob.sha256, size=blob.size)
        return text

    def omit(self, path: str, cause: Cause) -> str:
        self.omissions[path] = cause
        return ""

    def subject(self, name: str, opening: Iterable[str]) -> ReviewSubject:
        tree = Tree(files=tuple(self.files[path] for path in sorted(self.files)))
        return ReviewSubject(
            name=name,
            files=self.blobs.put_value(tree),
            opening=tuple(path for path in opening if path in self.files),
            omissions=tuple(Omission(path=p, cause=c) for p, c in sorted(self.omissions.items())),
        )
