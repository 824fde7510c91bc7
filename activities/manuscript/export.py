"""A project's results as files for the PI's own paper."""

import csv
import io
import re
from collections.abc import Sequence

from activities.manuscript.citable import citable_works
from activities.manuscript.curves import curves_of
from activities.manuscript.figures import draw
from activities.manuscript.fonts import FontCoverage, fonts_for
from activities.manuscript.latex_source import LatexWriter, bibtex_source
from activities.manuscript.macros import NOTICE, results_tex
from domain.core.errors import Code, ScholarError
from domain.manuscript.charts import Chart, charts_of
from domain.manuscript.curves import Curves
from domain.manuscript.document import find, printable
from domain.manuscript.ledger import (
    CORPUS_FILE,
    CURVE_COLUMNS,
    RESULTS_FILE,
    RUN_COLUMNS,
    exported_section,
)
from domain.manuscript.reproductions import reported_tables
from domain.manuscript.results import Results
from domain.manuscript.sections import writers_sections
from domain.manuscript.tables import effects_tables, means_tables
from domain.process.project import Project
from domain.study.sites import without_tokens
from outbox.blobs import Blobs

_LABEL_COLUMNS = ("condition_label", "arm_label", "metric_label")


def export_results(project: Project, blobs: Blobs) -> dict[str, bytes]:
    """By relative path: the results, the works that a search found, and the writer's sections."""
    if project.analysis is None:
        raise ScholarError(
            Code.WRONG_STATE,
            f"{project.id} has no results to export until its runs are analysed. "
            f"See `scholar status {project.id}`.",
        )
    results = Results(project)
    charts = figures_of(results, blobs)
    files = exports(results, charts, fonts_for(text_of(charts), system_fonts=True))
    for name, blob in writers_sections(project).items():
        files[f"sections/{name}.md"] = exported_section(name, blobs.read(blob))
    return files | searched_works(project, blobs)


def figures_of(results: Results, blobs: Blobs) -> list[Chart | Curves]:
    return [*charts_of(results), *curves_of(results, blobs)]


def searched_works(project: Project, blobs: Blobs) -> dict[str, bytes]:
    """A bibliography for the PI's own LaTeX, if the corpus is more than theirs."""
    if project.corpus is None or project.corpus.search is None:
        return {}
    return {
        CORPUS_FILE: "\n\n".join(
            [NOTICE, bibtex_source(citable_works(project, blobs).references)]
        ).encode()
    }


def exports(
    results: Results, charts: Sequence[Chart | Curves], lettering: FontCoverage
) -> dict[str, bytes]:
    files = {RESULTS_FILE: results_tex(results), "runs.csv": _runs_csv(results)}
    for design in results.designs:
        kinds = (means_tables, effects_tables, reported_tables)
        for table in (printable(table) for kind in kinds for table in kind(results, design)):
            needs = f"% It needs \\input{{{RESULTS_FILE}}}, and looks best with booktabs."
            path, writer = f"tables/{table.label.replace('.', '-')}", LatexWriter()
            files[f"{path}.tex"] = f"{NOTICE}\n{needs}\n{writer.blocks([table])}\n"
            files[f"{path}-tabular.tex"] = f"{NOTICE}\n{needs}\n{writer.bare(table)}\n"
    for curves in (chart for chart in charts if isinstance(chart, Curves)):
        files[f"{curves.figure.path.removesuffix('.pdf')}.csv"] = _curves_csv(curves)
    figures = {chart.figure.path: draw(chart, lettering) for chart in charts}
    return {path: text.encode() for path, text in files.items()} | figures


def text_of(charts: Sequence[Chart | Curves]) -> str:
    """Every character that the charts can show."""
    return "−×" + "".join(find(str, charts))


def _runs_csv(results: Results) -> str:
    """One row for each run and metric of the contract in force, at full precision."""
    text = io.StringIO()
    rows = csv.writer(text)
    rows.writerow([*RUN_COLUMNS, "seconds", "dropped_because", *_LABEL_COLUMNS])
    labels = results.labels
    for cell in results.contract.cells:
        design = results.contract.plan.design(cell.experiment)
        for seed, id in zip(design.seeds, cell.jobs, strict=True):
            job = results.project.jobs[id]
            status = "dropped" if job.dropped else job.status
            for metric in design.metrics:
                row = [cell.experiment, without_tokens(cell.condition), cell.arm, seed, metric.name]
                row += [job.values.get(metric.name), status, id]
                row += [job.result and job.result.seconds, job.dropped]
                row.append(without_tokens(labels.condition(cell.experiment, cell.condition)))
                row.append(labels.arm(cell.experiment, cell.arm))
                row.append(labels.metric(cell.experiment, metric.name))
                rows.writerow(map(_without_formula, row))
    # The mark tells a spreadsheet that this is UTF-8, but trips some other readers.
    return text.getvalue() if text.getvalue().isascii() else "\ufeff" + text.getvalue()


def _curves_csv(curves: Curves) -> str:
    """The points of a figure's lines and bands, for drawing it in another style."""
    text = io.StringIO()
    rows = csv.writer(text)
    rows.writerow(CURVE_COLUMNS)
    for arm in curves.arms:
        names = [*map(_without_formula, (arm.arm, arm.label))]
        rows.writerows(
            [*names, *x, arm.seeds] for x in zip(arm.steps, arm.mean, arm.sd, strict=True)
        )
    return text.getvalue() if text.getvalue().isascii() else "\ufeff" + text.getvalue()


def _without_formula(cell: object) -> object:
    """A CSV cell, quoted if a spreadsheet would run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-]", cell) else cell
