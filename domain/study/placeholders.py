"""The stand-ins that `scholar init` writes for what only the researcher can say."""

from domain.core.errors import Code, ScholarError
from domain.study.study_file import STUDY_FILE, Study

PROBLEM = "What do you want to find out?"
HYPOTHESIS = "The variant does better than the baseline."
ARGUMENT = "--your-option"
OVERRIDE = "your.option=value"
SCRIPT = "your_script.py"
METRIC = "your_metric"


def check_edited(study: Study) -> None:
    """Refuses a study that still has a stand-in, which would be approved and reach the paper."""
    left = ["`brief.problem`"] * (study.brief.problem == PROBLEM)
    left += ["`idea.hypothesis`"] * bool(study.idea and study.idea.hypothesis == HYPOTHESIS)
    for experiment in study.all_experiments.values():
        left += ["`command`"] * (SCRIPT in experiment.command)
        left += ["a metric's `name`" for metric in experiment.metrics if metric.name == METRIC]
        left += [
            f"the arm `{name}`"
            for name, arm in experiment.arms.items()
            if ARGUMENT in arm.args or OVERRIDE in arm.args
        ]
    if left:
        raise ScholarError(
            Code.INVALID_STUDY,
            f"{STUDY_FILE} still has the placeholder of `scholar init` in {', '.join(left)}. "
            "Write your own on each line marked EDIT.",
        )
