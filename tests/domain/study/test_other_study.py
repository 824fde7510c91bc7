import pytest

from domain.core.values import File, Tree, canonical_json
from domain.study.other_study import signs_of_another_study
from domain.study.study_file import study_of
from tests.domain.stories import blob, experiment, submission

SCRIPT = "".join(f"step_{n}()\n" for n in range(10))
TITLE = {"name": "Weight decay"}
QUESTION = {"idea": {"hypothesis": "Decay lowers the loss."}}
ARMS = {"experiment": experiment(arms={"baseline": [], "decay": ["--decay", "1"]})}


@pytest.mark.parametrize(
    ("changes", "script", "signs"),
    [
        (TITLE | QUESTION | ARMS, SCRIPT, ["title", "question", "experiment"]),
        (TITLE | ARMS, SCRIPT, ["title", "experiment"]),
        (TITLE | QUESTION, SCRIPT + "decay()\n", ["title", "question"]),
        (TITLE, "another_program()\n", ["title", "experiment"]),
        (TITLE, SCRIPT + "plot()\n", []),
        (TITLE | QUESTION, SCRIPT, []),
        (TITLE | {"experiment": experiment(seeds=9)}, SCRIPT, []),
        (ARMS, SCRIPT, []),
    ],
)
def test_two_of_title_question_and_experiment_make_another_study(changes, script, signs):
    stored = {}

    def pinned(script, **changes):
        tree = canonical_json(Tree(files=(File(path="train.py", **dict(blob(script))),))).decode()
        stored.update({blob(text): text.encode() for text in (script, tree)})
        return submission(tree, **changes)

    before, after = pinned(SCRIPT), pinned(script, **changes)
    written = study_of(
        {"name": after.name, "brief": {"problem": after.brief.problem}}
        | {"idea": {"hypothesis": after.idea.hypothesis}, "experiment": experiment()}
        | changes
    )

    assert signs_of_another_study(before, written, after.plan, stored.__getitem__) == signs
