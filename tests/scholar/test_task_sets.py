import json
import re

import numpy as np
import pytest
from scipy import stats

from activities.harness.task_sets import read_task_set
from scholar.cli.harness_eval import PACKAGED
from scholar.tasksets.analysis.grade import grade, solution

TASKS = read_task_set(PACKAGED)


def test_each_task_asks_for_what_is_graded_and_only_right_answers_score(tmp_path):
    assert len(TASKS.tasks) >= 10
    for name, text in TASKS.tasks.items():
        right = solution(PACKAGED / name)
        assert re.findall(r"(?m)^- `(\w+)`", text) == list(right)
        last = {list(right)[-1]: 12345.678}
        for given, score in ((right, 1), (right | last, 2 / 3), ([right], 0)):
            (tmp_path / "answer.json").write_text(json.dumps(given))
            assert grade(PACKAGED / name, tmp_path) == pytest.approx(score)
    assert TASKS.grade(name, tmp_path / "nothing") == 0


def test_the_statistical_answers_agree_with_scipy():
    def table(task, name):
        return np.loadtxt(PACKAGED / task / "inputs" / f"{name}.csv", str, delimiter=",")[1:].T

    _, months, status = table("churn", "customers")
    stays = stats.ecdf(stats.CensoredData.right_censored(months.astype(int), status == "active")).sf
    assert solution(PACKAGED / "churn")["stay_12"] == pytest.approx(stays.evaluate(12))

    _, label, score = table("classifier", "scores")
    positive, negative = (score[label == kind].astype(float) for kind in ("pos", "neg"))
    auc = stats.mannwhitneyu(positive, negative).statistic / len(positive) / len(negative)
    assert solution(PACKAGED / "classifier")["auc"] == pytest.approx(auc)

    mouse, group, _, glucose = table("mice", "glucose")
    arms = (
        [glucose[mouse == one].astype(float).mean() for one in set(mouse[group == arm])]
        for arm in ("drug", "placebo")
    )
    assert solution(PACKAGED / "mice")["t"] == pytest.approx(
        stats.ttest_ind(*arms, equal_var=False)[0]
    )
