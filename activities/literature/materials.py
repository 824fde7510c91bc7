"""Reads adopted material into works and passages. Only works get a key to be cited by."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from activities.files.credentials.scanner import masked_text
from activities.installation.installation import Installation
from activities.literature.bibliography import read_bibliography
from activities.literature.markup import as_text, without_invisibles
from activities.literature.pdf_title import arxiv_id, title_of
from activities.literature.pdfs import pages_of_pdf
from activities.settings.literature import LiteratureSettings
from activities.settings.services import ExternalServices
from domain.core.clipping import clipped
from domain.core.errors import Code, ScholarError
from domain.core.validation import decode
from domain.core.values import File, Tree, slug
from domain.credentials.files import is_credential_file
from domain.literature.merging import keys_among, merge_works
from domain.literature.passages import LONGEST_PASSAGE, page_passages, split_passages
from domain.literature.works import Corpus, Passage, Reference
from domain.study.intake import Material, MaterialKind, MaterialLimits

_SUFFIXES: dict[MaterialKind, str] = {
    "bibliography": ".bib .bibtex .ris",
    "paper": ".pdf",
    "notes": ".md .markdown .txt .rst .tex .typ .org .qmd .rmd",
    "results": ".csv .tsv",
}
"""Each kind's file suffixes, in the order in which kinds are read while there is room."""
_CODE = {".py", ".r", ".jl", ".m", ".c", ".cc", ".cpp", ".cu", ".h", ".rs", ".go", ".java", ".sql"}
"""The suffixes of code that is read. Settings, logs and shell scripts are not: they hold keys."""
_ABOVE_HEADER = 20


def kind_of(name: str) -> MaterialKind | None:
    suffix = PurePosixPath(name).suffix.lower()
    return next((kind for kind, known in _SUFFIXES.items() if suffix in known.split()), None)


def is_read_in_a_folder(name: str) -> bool:
    return kind_of(name) is not None or PurePosixPath(name).suffix.lower() in _CODE


def opening_text(source: IO[bytes], name: str, limits: MaterialLimits) -> str:
    """The start of a text file, up to `material.max_text_size`, in whole characters."""
    content = source.read(limits.max_text_size)
    if b"\0" in content:
        raise ScholarError(
            Code.FILE_UNUSABLE,
            f"{name} is not UTF-8 text. Save a table as CSV and a document as PDF or plain text, "
            "or unpack an archive and import its folder.",
        )
    if source.read(1):
        content = content[:-3] + re.sub(rb"[\xc0-\xff][\x80-\xbf]*\Z", b"", content[-3:])
    return without_invisibles(re.sub(r"\r\n?", "\n", decode(content, name, Code.FILE_UNUSABLE)))


def pages_with_text(content: bytes, name: str, settings: LiteratureSettings) -> Sequence[str]:
    pages = pages_of_pdf(content, name, settings)
    if not any(page.strip() for page in pages):
        raise ScholarError(
            Code.FILE_UNUSABLE, f"{name} holds pictures and no text. Run it through OCR first."
        )
    return pages


def read_adopted(
    installation: Installation,
    services: ExternalServices,
    materials: Sequence[Material],
    own: Corpus,
) -> tuple[Corpus, tuple[Passage, ...]]:
    """`own` with the adopted works that it lacks, and the adopted text.

    A PDF of a work that a bibliography lists is that work's text. Files that cannot be read, or
    lie past a limit, are named in a passage that says so.
    """
    room = installation.settings.material.max_total_text
    reading = _Reading(installation, services, room, own.references)
    unread: list[str] = []
    for name, file, kind in _in_order(installation, materials):
        try:
            if kind == "bibliography":
                reading.add_bibliography(name, file)
            elif kind == "paper":
                reading.add_paper(name, file)
            else:
                reading.add_text(name, file, is_table=kind == "results")
        except ScholarError as error:
            if not error.code.refuses_input:
                raise
            unread.append(error.message)
    if unread:
        text = clipped("\n".join(unread), LONGEST_PASSAGE)
        reading.add_passages(None, f"{len(unread):,} of the adopted files, not read", [text])
    return Corpus(references=(*reading.listed, *reading.unlisted)), tuple(reading.passages)


def _in_order(
    installation: Installation, materials: Sequence[Material]
) -> list[tuple[str, File, MaterialKind | None]]:
    """Each file that holds text, once. Code comes last, and has no kind."""
    found: dict[str, tuple[str, File, MaterialKind | None]] = {}
    for material in materials:
        for file in installation.blobs.read_value(material.files, Tree).files:
            if material.kind != "folder":
                found.setdefault(file.sha256, (file.path, file, material.kind))
            elif is_read_in_a_folder(file.path):
                name = f"{material.name}/{file.path}"
                found.setdefault(file.sha256, (name, file, kind_of(name)))
    order = [*_SUFFIXES, None]
    return sorted(found.values(), key=lambda entry: (order.index(entry[2]), entry[0].count("/")))


@dataclass
class _Reading:
    installation: Installation
    services: ExternalServices
    room: int
    """The bytes of text that may still be read."""
    listed: tuple[Reference, ...]
    """The works of every bibliography."""
    unlisted: list[Reference] = field(default_factory=list)
    """The PDFs that no bibliography lists."""
    papers: int = 0
    passages: list[Passage] = field(default_factory=list)

    def add_bibliography(self, name: str, file: File) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self.installation.blobs.copy_to(file.blob, copy := Path(folder) / "copy")
            corpus = read_bibliography(copy, name, self.installation.settings.manuscript)
        self.listed = merge_works(self.listed, corpus.references)

    def add_paper(self, name: str, file: File) -> None:
        limits, settings = self.installation.settings.material, self.services.literature
        self._require(name, self.papers < limits.max_papers, "max_papers")
        self._require(name, file.size <= limits.max_pdf_size, "max_pdf_size")
        self._require(name, self.room > 0, "max_total_text")
        self.papers += 1
        content = self.installation.blobs.read(file.blob)
        pages = pages_with_text(content, name, settings)
        title = as_text(title_of(content, settings.full_text.timeout)) or PurePosixPath(name).stem
        key = f"{slug(title, 'paper')}-{file.sha256[:6]}"
        work = Reference(key=key, title=title, arxiv=arxiv_id(pages[0]))
        [twin] = keys_among(self.listed, [work])
        if twin is None:
            self.unlisted.append(work)
        for passage in page_passages(key, pages):
            self.add_passages(twin or key, f"{name}, {passage.origin}", [passage.text])

    def add_text(self, name: str, file: File, is_table: bool) -> None:
        limits = self.installation.settings.material
        self._require(name, self.room > 0, "max_total_text")
        with self.installation.blobs.open(file.blob) as source:
            text = opening_text(source, name, limits)
        if is_credential_file(name, text.encode()):
            return
        text = masked_text(text)
        origin = f"{name}, unverified {'results' if is_table else 'notes'} from the PI"
        if file.size > limits.max_text_size:
            origin += f", only its first {limits.max_text_size.human_readable()}"
            text = text.rpartition("\n")[0] or text  # Half a number is a wrong number.
        self.add_passages(None, origin, _table_pieces(text) if is_table else _pieces(text))

    def add_passages(self, key: str | None, origin: str, texts: Sequence[str]) -> None:
        for text in filter(None, texts):
            id = f"adopted-{len(self.passages) + 1}"
            self.passages.append(Passage(id=id, key=key, origin=origin, text=text))
            self.room -= len(text.encode())

    def _require(self, name: str, fits: bool, setting: str) -> None:
        if not fits:
            raise ScholarError(Code.LIMIT_EXCEEDED, f"{name} is past `material.{setting}`.")


def _table_pieces(text: str) -> list[str]:
    """Cuts a table into passages that each begin with its title and its column names."""
    lines = [line for line in text.split("\n") if re.search(r'[^\s,;"]', line)]
    cells = (re.findall(r'(?:"[^"]*"|[^,;\t"])+', line) for line in lines[:_ABOVE_HEADER])
    is_row = (len(found) > 1 and not found[0].startswith("#") for found in cells)
    last = next((number for number, row in enumerate(is_row) if row), 0)
    head = clipped("\n".join(lines[: last + 1]), LONGEST_PASSAGE)
    return [f"{head}\n{rows}" for rows in _pieces("\n".join(lines[last + 1 :]))] or [head]


def _pieces(text: str) -> list[str]:
    """Cuts text into passages, between lines if it can, to keep rows and lines of code whole."""
    found = [""]
    for line in text.split("\n"):
        for part in split_passages(line) if len(line) > LONGEST_PASSAGE else [line]:
            if len(found[-1]) + len(part) > LONGEST_PASSAGE:
                found.append("")
            found[-1] += f"{part}\n"
    return [piece.strip("\n") for piece in found if piece.strip()]
