"""Builds a project's manuscript: the built-in report, or the PI's own LaTeX."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from activities.manuscript.citable import citable_works
from activities.manuscript.comments import without_comments
from activities.manuscript.export import exports, figures_of, searched_works, text_of
from activities.manuscript.fonts import FontCoverage, fonts_for
from activities.manuscript.latex_source import bibtex_source, latex_source
from activities.manuscript.latexmk import build_latex
from activities.manuscript.markdown import read_section
from activities.manuscript.own_paper import build_own_paper
from activities.manuscript.tex_text import beyond_pdftex
from activities.manuscript.typesetting import picture_as_pdf, typeset
from activities.manuscript.typst_source import typst_source
from activities.manuscript.writer_briefing import written_sections
from activities.settings.manuscript import ManuscriptSettings
from domain.core.errors import Code, ScholarError
from domain.core.signatures import Signed
from domain.core.validation import decode
from domain.core.values import File, Tree, digest, slug
from domain.literature.works import Corpus
from domain.manuscript import document as d
from domain.manuscript.charts import Chart
from domain.manuscript.curves import Curves
from domain.manuscript.ledger import LEDGER_FILE, PDF_FILE, SOURCE_FOLDER, Ledger, drafted_path
from domain.manuscript.report import compose
from domain.manuscript.results import Results
from domain.process.project import Project
from domain.study.changes import join_words
from domain.study.papers import Manuscript
from domain.study.runs import Manifest, Run
from domain.study.submissions import AuthorProse
from outbox.blobs import Blobs

Files = dict[str, bytes]
_PROBE = rb"\documentclass{article}\begin{document}Ready.\end{document}"
_MOST_NAMED = 10


def check_typesetter(writing: AuthorProse, settings: ManuscriptSettings) -> str:
    """Typesets a page with what will build the manuscript, and says what that was."""
    try:
        lettering = fonts_for("≤", system_fonts=False)
        page = d.Document("Ready", (), "", (), (d.paragraph(("≤",)),), ())
        typeset(typst_source(page, lettering.families), {}, lettering, "Typst")
        if writing.latex:
            name = posixpath.basename(writing.latex)
            build_latex({name: _PROBE}, name, 0, settings)
    except ScholarError as error:
        if error.code is not Code.TYPESETTING_FAILED:
            raise
        fault = f"the typesetter fails on a one-line page. Reinstall it. {error.message}"
        raise ScholarError(Code.PROGRAM_MISSING, fault) from None
    return f"{'latexmk' if writing.latex else 'Typst'} typeset a test page"


def build_manuscript(project: Project, blobs: Blobs, settings: ManuscriptSettings) -> Manuscript:
    results, writing = Results(project), project.study.writing
    tree = blobs.read_value(writing.files, Tree).files if writing.files else ()
    own = {file.path: blobs.read(file.blob) for file in tree}
    charts = figures_of(results, blobs)
    drawn = charts[: settings.max_figures]
    if writing.latex:
        lettering = fonts_for(text_of(drawn), settings.system_fonts)
        exported = exports(results, drawn, lettering) | searched_works(project, blobs)
        files, ledger, warnings = build_own_paper(results, exported, own, writing.latex, settings)
        warnings += _fontless(lettering)
    else:
        files, ledger, warnings = _report(results, drawn, own, blobs, settings)
    if len(drawn) < len(charts):
        share = f"{len(drawn)} of {len(charts)}"
        warnings.append(f"Only {share} figures were drawn (setting `manuscript.max_figures`).")
    files[LEDGER_FILE] = ledger.model_dump_json(indent=1).encode() + b"\n"
    stored = {path: blobs.put(files[path]) for path in sorted(files)}
    return Manuscript(
        pdf=stored[PDF_FILE],
        files=tuple(File(path=path, sha256=b.sha256, size=b.size) for path, b in stored.items()),
        warnings=tuple(warnings),
    )


def _report(
    results: Results,
    charts: list[Chart | Curves],
    own: Files,
    blobs: Blobs,
    settings: ManuscriptSettings,
) -> tuple[Files, Ledger, list[str]]:
    study = results.project.study
    bibliography, corpus = (
        blobs.read_value(study.corpus, Corpus),
        citable_works(results.project, blobs),
    )
    works = {work.key for work in corpus.references}
    drafts = written_sections(results.project, blobs)
    prose = [
        # The heading is ours, whatever the writer put first.
        replace(read_section(text, name, drafted_path(name), results, works), title=())
        for name, text in drafts.items()
    ]
    prose += [
        read_section(
            decode(own[s.path], s.path, Code.INVALID_MANUSCRIPT), s.name, s.path, results, works
        )
        for s in study.writing.sections
    ]
    runs = list(_runs(results, blobs))
    most_listed = settings.max_listed_references
    document = compose(results, bibliography, corpus, prose, runs, charts, most_listed)
    lettering = fonts_for(typst_source(document) + text_of(charts), settings.system_fonts)

    files = exports(results, charts, lettering)
    files |= {
        f"{SOURCE_FOLDER}/{s.path}": without_comments(own[s.path], is_latex=False)
        for s in study.writing.sections
    }
    files |= {drafted_path(name): text.encode() for name, text in drafts.items()}
    document = _with_pictures(document, own, files, lettering)
    source = lettering.visible(typst_source(document, lettering.families))
    latex = latex_source(document, lettering.local_family)
    bibtex = bibtex_source(document.references)
    files[PDF_FILE] = typeset(source, files, lettering, "the manuscript")
    files |= {"manuscript.typ": source.encode(), "manuscript.tex": latex.encode()}
    files["references.bib"] = bibtex.encode()

    warnings = _fontless(lettering)
    if foreign := beyond_pdftex(latex + bibtex):
        warnings.append(
            f"In manuscript.tex, pdflatex shows {_named(foreign)} as code points. "
            "xelatex or lualatex can print them."
        )
    ledger = Ledger(
        source="built-in",
        numbers={result.key: result.text for result in d.find(d.ResultReference, document)},
        citations=tuple(work.key for work in document.references),
        disclosures=tuple(each.label for each in d.find(d.Disclosed, document)),
    )
    return files, ledger, warnings


def _runs(results: Results, blobs: Blobs) -> Iterator[Run]:
    for evidence in results.analysis.evidence:
        if result := results.project.jobs[evidence.job].result:
            yield Manifest.model_validate(blobs.read_value(result.manifest, Signed).body).run


def _with_pictures(
    document: d.Document, own: Files, files: Files, lettering: FontCoverage
) -> d.Document:
    """Adds the PI's pictures to `files`, in formats and under names that LaTeX can take too."""

    def placed(figure: d.Figure) -> d.Figure:
        path = figure.path.removeprefix(f"{SOURCE_FOLDER}/")
        if path == figure.path:
            return figure
        name = PurePosixPath(path)
        # Done for every format, so that a damaged picture is named.
        content, suffix = own[path], name.suffix.lower()
        converted = picture_as_pdf(content, suffix, lettering, path)
        content, suffix = (converted, ".pdf") if suffix == ".svg" else (content, suffix)
        target = f"figures/{slug(name.stem, 'figure')}-{digest(path)[:6]}{suffix}"
        files[target] = content
        return replace(figure, path=target)

    return d.replacing(d.Figure, placed, document)


def _fontless(lettering: FontCoverage) -> list[str]:
    if not lettering.missing:
        return []
    return [
        f"No font has {_named(lettering.missing)}, so the code points are shown instead. "
        "Install a font that does, such as Noto."
    ]


def _named(characters: str) -> str:
    names = [f"{c} (U+{ord(c):04X})" if c.isprintable() else f"U+{ord(c):04X}" for c in characters]
    return join_words(names, _MOST_NAMED)
