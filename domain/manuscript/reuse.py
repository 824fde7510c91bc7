"""What a paper says of runs that were made before an edit, and still count."""

from collections.abc import Iterator

from domain.core.numbers import format_exact, format_together
from domain.manuscript.attempts import run_name
from domain.manuscript.document import count
from domain.process.keeping import checked_values
from domain.process.project import Project
from domain.study.contracts import Contract


def reuse_in_words(project: Project, contract: Contract) -> Iterator[str]:
    keeping = contract.keeping
    if contract.unread and any(_is_older(project, contract)):
        which = "Other runs" if keeping and keeping.passed else "Runs"
        yield f"{which} from before an edit were reused only if they had read no file that changed."
    if keeping is None:
        return
    runs, checked = count(len(keeping.jobs), "run"), list(checked_values(project, contract))
    if keeping.passed:
        how = "exactly the same values"
        if any(r.rerun != r.original for r in checked):
            widest = format_exact(max(r.tolerance for r in checked))
            how = f"the same values to within {widest}, a tolerance fixed earlier"
        yield (
            f"We kept {runs} from before this change. One seed of each of their arms was run "
            f"again after it, and gave {how}. The other seeds were not run again."
        )
    elif miss := next((r for r in checked if not r.matches and r.rerun is not None), None):
        first, second = format_together([miss.original, miss.rerun])
        name = run_name(project, project.jobs[miss.job].spec)
        yield (
            f"We meant to keep {runs} from before this change, but {name} gave {first} before "
            f"it and {second} after it, so none was kept."
        )
    else:
        yield f"We meant to keep {runs} from before this change, but their check was not finished."


def _is_older(project: Project, contract: Contract) -> Iterator[bool]:
    """For each run that needed no check, whether it ran on other code or data."""
    plan, kept = contract.plan, contract.keeping.jobs if contract.keeping else ()
    for cell in contract.cells:
        for spec in (project.jobs[id].spec for id in cell.jobs if id not in kept):
            yield spec.inputs != plan.inputs(cell.experiment, cell.condition, cell.arm, spec.seed)
