"""Ways of choosing among results within one project, none of which may give `supported`."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.analysis.verdicts import analyse
from domain.process import commands as c
from domain.study.arguments import command_key
from domain.study.plans import Invocation
from tests.domain.analysis.test_analysis import amend, study
from tests.domain.stories import approved, rising

LOWER = [{"name": "accuracy", "better": "lower"}]


def key(line):
    return command_key(Invocation(argv=tuple(line.split()), env={}))


def stopped_and_retried(**how):
    story = approved(study())
    story.stop(story.startable()[0], **how)
    story.do(c.Retry())
    return story.work()


@pytest.mark.parametrize("how", ["cancelled", "killed"])
def test_stopping_a_run_that_showed_its_metric_makes_the_comparison_exploratory(how):
    analysis = analyse(stopped_and_retried(how=how).project)

    [claim] = analysis.claims
    assert (claim.verdict, claim.p_adjusted, analysis.family) == ("exploratory", None, 1)
    assert "stopped the run of baseline on seed 1 after accuracy" in claim.warnings[0]


def test_dropping_such_a_run_does_too():
    story = approved(study(seeds=6))
    story.stop(id := story.startable()[0])
    story.do(c.DropJob(job=id, reason="It looked odd."))

    assert analyse(story.work().project).claims[0].verdict == "exploratory"


@pytest.mark.parametrize("shown", [(), ("loss",)])
def test_stopping_a_run_before_it_showed_that_metric_costs_nothing(shown):
    [claim] = analyse(stopped_and_retried(shown=shown).project).claims
    assert (claim.verdict, claim.warnings) == ("supported", ())


def test_a_run_that_failed_by_itself_is_named_and_changes_no_verdict():
    [claim] = analyse(stopped_and_retried(how="failed").project).claims
    assert claim.verdict == "supported" and "failed or was lost after" in claim.warnings[0]


def test_fresh_seeds_confirm_after_a_stopped_run_and_pay_for_the_first_try():
    latest, _ = analyse(amend(stopped_and_retried(), study(seeds=[4, 5, 6])).project).claims
    assert latest.verdict == "supported" and latest.p_adjusted == pytest.approx(2 * latest.p)


@pytest.mark.parametrize("arguments", [["--method=new"], ["--method", "new", "--verbose"]])
def test_flipping_renaming_and_respelling_is_exploratory(arguments):
    arms = {"baseline": ["--method", "old"], "new": ["--method", "new"]}
    story = approved(study(arms=arms, metrics=LOWER)).work()

    amend(story, study(arms={"baseline": ["--method=old"], "ours": arguments}))

    assert [x.verdict for x in analyse(story.project).claims] == ["exploratory", "contradicted"]


def test_a_renamed_arm_with_an_idle_argument_is_known_by_its_values():
    story = approved(study(alpha=1e-9)).work()
    amend(story, study(arms={"baseline": ["0"], "ours": ["1", "--idle"]}))
    assert analyse(story.project).claims[0].verdict == "exploratory"


@given(st.permutations(["--lr 0.10", "--batch_size 32", "--fast", "data=./a.csv"]), st.booleans())
def test_a_command_is_the_same_in_any_spelling(options, joined):
    spelt = " ".join(option.replace(" ", "=") if joined else option for option in options)
    plain = "python train.py --batch-size 32 --fast --lr 1e-1 data=a.csv"
    assert key(f"python3 ./train.py {spelt}") == key(plain) != key(plain.replace("32", "33"))


def test_an_unchanged_comparison_on_fresh_seeds_is_a_replication():
    analysis = analyse(amend(approved(study()).work(), study(seeds=[4, 5, 6])).project)

    again, first = analysis.claims
    assert (again.verdict, again.p_adjusted, first.verdict) == ("replication", None, "supported")
    assert analysis.first_test(again) == first and (analysis.family, analysis.tries) == (1, 2)


def test_ten_tries_on_fresh_seeds_find_nothing_that_the_first_did_not():
    passed_later = 0
    for number in range(6):
        noise = random.Random(number)

        def nothing(spec, noise=noise):
            return {"accuracy": noise.gauss(0.8, 0.01)}

        story = approved(study(alpha=0.2)).work(nothing)
        [first] = analyse(story.project).claims
        for seed in range(4, 31, 3):
            story.submit(study(alpha=0.2, seeds=[*range(seed, seed + 3)]), amend=True, approve=True)
            story.work(nothing)
        *later, standing = analyse(story.project).claims
        assert standing == first and [claim.verdict for claim in later] == ["replication"] * 9
        passed_later += sum(claim.p < 0.2 for claim in later)
    assert passed_later > 3


def test_a_void_before_the_next_try_allows_a_new_test_and_is_counted():
    story = approved(study()).work()
    story.do(c.VoidContract(version=1, reason="The labels were shuffled."))
    analysis = analyse(amend(story, study(seeds=[4, 5, 6])).project)

    assert ([x.verdict for x in analysis.claims], analysis.tries) == (["supported"], 2)
    assert [(x.contract, x.n, x.confirmatory) for x in analysis.earlier] == [(1, 3, False)]


def test_a_void_after_the_next_try_does_not_promote_it():
    story = amend(approved(study()).work(), study(seeds=[4, 5, 6]))
    story.do(c.VoidContract(version=1, reason="I prefer the second."))

    [claim] = analyse(story.project).claims
    assert claim.verdict == "replication" and "voided only after" in claim.warnings[0]


def test_tries_count_changes_of_code_but_not_added_arms():
    story = approved(study()).work()
    amend(story, study(arms={"baseline": ["0"], "shifted": ["1"], "wide": ["2"]}))
    assert analyse(story.project).tries == 1
    amend(story, study("other code", seeds=[4, 5, 6], arms={"baseline": ["0"], "ours": ["3"]}))
    assert analyse(story.project).tries == 2


def test_the_rules_of_the_earlier_formats_know_no_replication():
    story = amend(approved(study()).work(rising), study(seeds=[4, 5, 6]))
    analysis = analyse(story.project, history=None)
    assert ([x.verdict for x in analysis.claims], analysis.family) == (["supported"] * 2, 2)
    assert analysis.history is analysis.earlier is analysis.tries is None
