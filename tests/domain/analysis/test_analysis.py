import random
from collections import Counter
from dataclasses import replace

import pytest

from domain.analysis.verdicts import analyse
from domain.process import commands as c
from tests.domain.statistics.test_formulas import SLEEP_BASELINE, SLEEP_TREATMENT
from tests.domain.stories import approved, experiment, rising, submission

ARMS = {"baseline": ["0"], "shifted": ["1"]}


def study(code="code", **changes):
    return submission(code, experiment=experiment(**{"arms": ARMS, **changes}))


def measured(baseline, shifted, **metric):
    """The one claim of a study whose arms gave these values."""
    metrics = [{"name": "accuracy", "better": "higher", **metric}]
    values = {"baseline": baseline, "shifted": shifted}
    story = approved(study(seeds=len(baseline), metrics=metrics))
    story.work(lambda spec: {"accuracy": values[spec.arm][spec.seed - 1]})
    [claim] = analyse(story.project).claims
    return claim


def amend(story, amended):
    story.submit(amended, amend=True, approve=True)
    return story.work()


def test_the_sleep_data_support_the_claim_unless_lower_is_better():
    claim = measured(SLEEP_BASELINE, SLEEP_TREATMENT)
    assert (claim.verdict, claim.n, claim.warnings) == ("supported", 10, ())
    assert claim.p_adjusted == claim.p == pytest.approx(0.002833, abs=5e-7)
    assert (claim.pairs[8].seed, claim.pairs[8].value, claim.pairs[8].against_value) == (9, 4.6, 0)
    assert measured(SLEEP_BASELINE, SLEEP_TREATMENT, better="lower").verdict == "contradicted"
    assert measured(SLEEP_TREATMENT, SLEEP_BASELINE, better="lower").verdict == "supported"


def test_one_study_in_twenty_finds_an_effect_that_is_not_there():
    seeds = 5
    project, noise, verdicts = approved(study(seeds=seeds)).work().project, random.Random(seeds), []
    for _ in range(2000):
        shared = {seed: noise.gauss(0.8, 0.05) for seed in range(1, seeds + 1)}
        jobs = {}
        for id, job in project.jobs.items():
            values = {"accuracy": shared[job.spec.seed] + noise.gauss(0, 0.01)}
            jobs[id] = job.but(result=job.result.but(values=values))
        verdicts += [claim.verdict for claim in analyse(replace(project, jobs=jobs)).claims]
    counts = Counter(verdicts)
    standard_error = (0.05 * 0.95 / 2000) ** 0.5
    found = (counts["supported"] + counts["contradicted"]) / 2000
    assert found == pytest.approx(0.05, abs=2.58 * standard_error)
    assert min(counts["supported"], counts["contradicted"]) > 25


def test_an_effect_inside_the_margin_is_equivalent():
    baseline, shifted = [0.80, 0.82, 0.84, 0.81], [0.801, 0.819, 0.842, 0.809]
    assert measured(baseline, shifted, margin=0.01).verdict == "equivalent"
    assert measured(baseline, shifted, margin=0.001).verdict == "inconclusive"
    assert measured(baseline, shifted).verdict == "inconclusive"


def test_arms_that_ignore_their_arguments_are_not_equivalent_but_inconclusive():
    claim = measured(SLEEP_BASELINE, SLEEP_BASELINE, margin=1)
    assert (claim.verdict, claim.effect) == ("inconclusive", 0)
    assert "identical on every seed" in claim.warnings[0]


def test_seeds_that_change_nothing_prove_nothing_however_many():
    claim = measured([0.5] * 12, [0.9] * 12)
    assert (claim.verdict, claim.p, claim.p_adjusted) == ("inconclusive", None, None)
    assert claim.effect == pytest.approx(0.4)
    assert "uses its seed" in claim.warnings[0]


def test_equal_differences_need_six_seeds():
    five, six = (measured(list(range(n)), [v + 0.5 for v in range(n)]) for n in (5, 6))
    assert (five.verdict, six.verdict) == ("inconclusive", "supported")
    assert "cannot be below 0.0625" in five.warnings[1]
    assert len(six.warnings) == 1


def test_an_effect_too_large_for_a_float_keeps_its_direction():
    claim = measured([1.70e308, 1.71e308, 1.72e308], [-1.7e308] * 3)
    assert (claim.verdict, claim.effect) == ("contradicted", None)


def test_holm_covers_every_condition_arm_and_metric():
    metrics = [
        {"name": "accuracy", "better": "higher", "margin": 5},
        {"name": "loss", "better": "lower"},
    ]
    grid = study(
        command=["python", "train.py", "{size}"],
        matrix={"size": ["small", "large"]},
        arms=ARMS | {"wide": ["2"]},
        metrics=metrics,
    )
    analysis = analyse(
        approved(grid).work(lambda s: rising(s) | {"loss": rising(s)["accuracy"]}).project
    )
    assert (analysis.family, len(analysis.claims), len(analysis.arms)) == (8, 8, 12)
    claim = analysis.claims[0]
    assert claim.p_adjusted == pytest.approx(8 * claim.p)
    assert claim.p_equivalence_adjusted == pytest.approx(4 * claim.p_equivalence)
    assert (analysis.arms[0].n, analysis.arms[0].mean, analysis.arms[0].sd) == pytest.approx(
        (3, 0.52, 0.01)
    )


@pytest.mark.parametrize(("dropped", "n"), [({2}, 2), ({1, 2}, 1)])
def test_a_dropped_run_takes_its_pair_with_it_and_says_why(dropped, n):
    story = approved(study())
    while ids := story.startable():
        spec = story.project.jobs[ids[0]].spec
        story.start(spec.id)
        if spec.arm == "shifted" and spec.seed in dropped:
            story.fail(spec.id)
            story.do(c.DropJob(job=spec.id, reason="The node lost power."))
        else:
            story.succeed(spec.id)
    analysis = analyse(story.project)
    [claim] = analysis.claims
    assert [pair.seed for pair in claim.pairs] == sorted({1, 2, 3} - dropped)
    assert sum("The node lost power." in warning for warning in claim.warnings) == len(dropped)
    assert [arm.n for arm in analysis.arms] == [3, n]
    if n == 1:
        assert (claim.verdict, claim.effect, claim.p, analysis.family) == (
            "inconclusive",
            None,
            None,
            1,
        )


def test_a_comparison_that_an_amendment_carries_on_counts_once():
    story = amend(approved(study()).work(), study(arms=ARMS | {"wide": ["2"]}))
    analysis = analyse(story.project)
    assert analysis.family == 2
    assert [(x.arm, x.contract, x.verdict) for x in analysis.claims] == [
        ("shifted", 2, "supported"),
        ("wide", 2, "supported"),
    ]


def test_seeds_added_to_a_result_already_seen_confirm_nothing():
    analysis = analyse(amend(approved(study()).work(), study(seeds=6)).project)
    extended, original = analysis.claims
    assert (extended.verdict, extended.n, extended.p_adjusted) == ("exploratory", 6, None)
    assert extended.p < 0.05
    assert "had been seen" in extended.warnings[0]
    assert (original.contract, original.n, original.confirmatory, analysis.family) == (
        1,
        3,
        True,
        1,
    )


def test_other_code_on_fresh_seeds_pays_for_the_first_try_unless_it_is_void():
    story = amend(approved(study()).work(), study("other code", seeds=[4, 5, 6]))
    assert analyse(story.project).family == 2
    story.do(c.VoidContract(version=1, reason="The labels were shuffled."))
    analysis = analyse(story.project)
    assert (analysis.family, [claim.contract for claim in analysis.claims]) == (1, [2])


@pytest.mark.parametrize("seeds", [[1, 2, 3], [7, 8, 9], list(range(1, 9))])
def test_stopping_early_by_amendment_confirms_nothing(seeds):
    story = approved(study(seeds=6))
    for _ in range(6 + 3):
        story.start(id := story.startable()[0])
        story.succeed(id)
    latest, stopped = analyse(amend(story, study(seeds=seeds)).project).claims
    assert (stopped.verdict, stopped.p, stopped.p_adjusted) == ("inconclusive", 1, 1)
    assert "Stopping early" in stopped.warnings[0]
    if 1 in seeds:
        assert latest.verdict == "exploratory"
    else:
        assert latest.p_adjusted == pytest.approx(2 * latest.p)
