"""Builds the PI's own LaTeX in a scratch folder, where it reads its own files and runs nothing."""

import math
import os
import posixpath
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from activities.manuscript.includes import rewriting_includes
from activities.manuscript.sources import TEX_SOURCES
from activities.manuscript.typesetting import write_files
from activities.settings.manuscript import ManuscriptSettings
from domain.core.errors import Code, ScholarError
from domain.study.sites import without_paths

# latexmk would hand names that the paper chose, such as its bibliography's, to a shell.
_WITHOUT_A_SHELL = """
sub direct { system { $_[0] } @_ }
sub kpsewhich { open(my $out, "-|", "kpsewhich", @_) or return (); map { chomp; $_ } <$out> }
$bibtex = "internal direct bibtex %O %S";
$biber = "internal direct biber --noconf %O %S";
$makeindex = "internal direct makeindex %O -o %D %S";
"""
_CONFINEMENT = {
    **{"openin_any": "p", "openout_any": "p", "shell_escape": "f"},
    **{"max_print_line": "100000", "FORCE_SOURCE_DATE": "1", "MKTEXTFM": "0"},
}
_INHERITED = ("PATH", "HOME", "TEXMFHOME", "TEXMFVAR")
_PARENT = "scholar-parent"
"""A link to the folder above, since confined TeX refuses `..` even within the paper's files."""
_INSTALLED_ANYWHERE = (".otf", ".ttf", ".ttc", ".pfb", ".fmt")


@dataclass(frozen=True)
class LatexBuild:
    pdf: bytes
    log: str
    read: frozenset[str]
    """The given files that went into the PDF."""
    cited: tuple[str, ...]


def build_latex(
    files: Mapping[str, bytes], main: str, date: int, settings: ManuscriptSettings
) -> LatexBuild:
    """Builds `main` from `files`, by path. `date`, in Unix seconds, is what `\\today` gives."""
    program = shutil.which(settings.latexmk)
    if program is None:
        raise ScholarError(
            Code.PROGRAM_MISSING,
            f"{main} is built by `{Path(settings.latexmk).name}`, which was not found. Install TeX "
            "Live or MacTeX, or remove `manuscript.latex` to get the built-in manuscript.",
        )
    base, name = posixpath.split(main)
    environment = {key: os.environ[key] for key in _INHERITED if key in os.environ}
    # A program that was named by its path finds the rest of its TeX beside it.
    environment["PATH"] = f"{environment.get('PATH', os.defpath)}:{Path(program).parent}"
    environment |= {**_CONFINEMENT, "SOURCE_DATE_EPOCH": str(date)}
    options = ["-norc", "-e", _WITHOUT_A_SHELL, _engine(files[main], main), "-no-shell-escape"]
    options += ["-interaction=nonstopmode", "-halt-on-error", "-file-line-error", "-recorder"]
    with tempfile.TemporaryDirectory(prefix="scholar-latex-") as scratch:
        root = Path(scratch).resolve()
        _lay_out(root, files, base)
        job = root / main
        status, said = _run([program, *options, name], job.parent, environment, main, settings)
        inputs = _inputs(job)
        _check_confined(inputs, root, environment, main)
        log = _text(job.with_suffix(".log"))
        if status or not job.with_suffix(".pdf").is_file():
            fault = _fault(log, _text(job.with_suffix(".blg")), said, main)
            fault = without_paths(fault.replace(f"{root}/", "").replace(f"{_PARENT}/", "../"))
            raise ScholarError(Code.TYPESETTING_FAILED, fault)
        notes = "".join(_text(path) for path in sorted(inputs) if path.suffix == ".aux")
        return LatexBuild(
            pdf=job.with_suffix(".pdf").read_bytes(),
            log=log,
            read=frozenset(path for path in files if root / path in inputs),
            cited=_cited(notes, log),
        )


def _cited(notes: str, log: str) -> tuple[str, ...]:
    """The cited keys, found or not, without those by which some styles control BibTeX."""
    found = re.findall(r"\\(?:bibcite|abx@aux@cite(?:\{\d+\})?)\{([^{}*]+)\}", notes)
    undefined = re.findall(r"Citation [`'](.+?)' (?:on page \S+ )?undefined", log)
    return tuple(dict.fromkeys([*found, *undefined]))


def _engine(source: bytes, main: str) -> str:
    named = re.search(rb"(?im)^\W{0,3}%\s*!\s*TeX\s+(?:TS-)?program\s*=\s*(\w+)", source)
    engine = named[1].decode().lower() if named else "pdflatex"
    if engine not in ("pdflatex", "xelatex"):
        raise ScholarError(
            Code.INVALID_MANUSCRIPT,
            f"{main} asks for {engine}, which cannot be confined to the paper's files. "
            "Use pdflatex, or `% !TeX program = xelatex`.",
        )
    return "-pdf" if engine == "pdflatex" else "-pdfxe"


def _lay_out(root: Path, files: Mapping[str, bytes], base: str) -> None:
    def confined(content: bytes) -> bytes:
        source = content.decode("utf-8", "surrogateescape")
        source = rewriting_includes(source, lambda command: command.replace("../", f"{_PARENT}/"))
        return source.encode("utf-8", "surrogateescape")

    write_files(root, {p: confined(c) if p.endswith(TEX_SOURCES) else c for p, c in files.items()})
    folder = root / base
    while folder != root:
        (folder / _PARENT).symlink_to("..")
        folder = folder.parent


def _run(
    command: list[str],
    folder: Path,
    environment: dict[str, str],
    main: str,
    settings: ManuscriptSettings,
) -> tuple[int, str]:
    # These hold even if this process is killed, and so cannot end a build that loops.
    seconds, blocks = math.ceil(settings.latex_timeout) + 1, settings.max_writing_size // 512 + 2048
    limited = ["/bin/sh", "-c", f'ulimit -t {seconds}; ulimit -f {blocks}; exec "$@"', "sh"]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [*limited, *command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = process.wait(settings.latex_timeout)
        except subprocess.TimeoutExpired:
            raise ScholarError(
                Code.TYPESETTING_FAILED,
                f"{main} was not built within {settings.latex_timeout:g} s. Look for a macro that "
                "calls itself, or raise the setting `manuscript.latex_timeout`.",
            ) from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(max(0, output.seek(0, os.SEEK_END) - 2000))
        return status, output.read().decode("utf-8", "replace")


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""


def _inputs(job: Path) -> set[Path]:
    names = re.findall(r"(?m)^INPUT (.+)", _text(job.with_suffix(".fls")))
    return {
        job.parent / name if name[0] == "/" else (job.parent / name).resolve() for name in names
    }


def _check_confined(inputs: set[Path], root: Path, environment: dict[str, str], main: str) -> None:
    """Refuses a build that read outside files, for a TeX that does not enforce `openin_any`."""
    if not inputs:
        return
    asked = ["kpsewhich", "-expand-braces=$TEXMF:$TEXMFCNF"]
    trees = subprocess.run(asked, env=environment, capture_output=True, text=True, check=False)
    allowed = [
        root,
        *(Path(t.lstrip("!")) for t in trees.stdout.strip().split(":") if t.strip("!/")),
    ]
    for path in sorted(inputs):
        normal = Path(os.path.normpath(path))
        if path.suffix not in _INSTALLED_ANYWHERE and not any(map(normal.is_relative_to, allowed)):
            raise ScholarError(
                Code.INVALID_MANUSCRIPT,
                f"{main} reads {path.name}, which is outside the study folder. Copy it in.",
            )


def _fault(log: str, bibtex_log: str, said: str, main: str) -> str:
    def place(path: str, line: str) -> str:
        path = path.replace(f"{_PARENT}/", "../")
        return f"{posixpath.normpath(posixpath.join(posixpath.dirname(main), path))}, line {line}"

    located = re.search(r"(?m)^(\.?/.+?\.\w+):(\d+): (.+)", log)
    unlocated = re.search(r"(?m)^! (?! ==>)(.+)", log)
    context = re.search(r"(?m)^l\.\d+ (.*\S)", log)
    near = f" It stopped after `{context[1]}`." if context else ""
    if located or unlocated:
        # A missing file is named with no place, and the stop that follows has the place.
        first = min(filter(None, [located, unlocated]), key=lambda found: found.start())
        message = first[first.lastindex or 0].strip().rstrip(".")
        return f"{place(located[1], located[2]) if located else main}: {message}.{near}"
    if found := re.search(r"(?m)^(.+?)\n?---line (\d+) of file (.+)", bibtex_log):
        where = main if found[3].endswith(".aux") else place(found[3], found[2])
        return f"{where}: BibTeX says: {found[1]}."
    if found := re.search(r"I don't find the following files:\s+(.+)", said):
        return f"{main}: there is no bibliography {found[1].replace(f'{_PARENT}/', '../')}."
    return f"{main} gave no PDF. latexmk ended with: {' '.join(said.split())[-400:]}"
