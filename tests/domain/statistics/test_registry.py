"""A new statistical test takes one class and one line, and cannot be swapped in afterwards."""

from contextlib import contextmanager

from scipy.stats import binomtest

from domain.analysis.verdicts import analyse
from domain.core.errors import Code
from domain.process import commands as c
from domain.statistics import protocol
from domain.statistics.registry import TESTS
from tests.domain.stories import approved, experiment, refused, submission

EIGHT = experiment(seeds=8)


class SignTest:
    name, title, method = "sign", "Sign test", "Each comparison is a sign test at {}."

    def applies(self, design, metric):
        return True

    def run(self, pairs, comparison):
        wins = sum(pair.value > pair.against_value for pair in pairs)
        return protocol.TestResult(p=float(binomtest(wins, len(pairs)).pvalue))


@contextmanager
def registered(test):
    TESTS.insert(0, test)
    try:
        yield
    finally:
        TESTS.remove(test)


def test_the_test_that_a_contract_froze_gives_the_verdict():
    with registered(SignTest()):
        story = approved(submission(experiment=EIGHT)).work()
        [claim] = analyse(story.project).claims

    assert (claim.verdict, claim.p) == ("supported", 2 / 2**8)
    assert "`sign`" in refused(Code.RECORD_TOO_NEW, analyse, story.project)


def test_another_test_on_seen_results_is_exploratory():
    story = approved(submission(experiment=EIGHT)).work()
    [first] = story.project.contract.comparisons
    with registered(SignTest()):
        longer = submission(experiment=EIGHT | {"timeout": "2h"})
        story.do(c.SubmitStudy(study=longer, amend=True, approve=True))
        new, old = analyse(story.work().project).claims

    assert first.test is None, "the paired t-test stores no name, so earlier ids hold"
    assert (old.id, old.confirmatory) == (first.id, True)
    assert (new.verdict, new.p) == ("exploratory", 2 / 2**8)
