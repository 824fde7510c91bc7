"""A claim that an agent noted, held against the analysis."""

import pytest

from domain.analysis.assertions import discrepancies
from domain.analysis.verdicts import analyse
from domain.study.notes import Note
from tests.domain.stories import approved

SCORES = {"baseline": (0.70, 0.72, 0.71), "shifted": (0.80, 0.83, 0.815)}


@pytest.fixture(scope="module")
def analysis():
    story = approved().work(lambda s: {"accuracy": SCORES[s.arm][s.seed - 1]}, until="analyse")
    return analyse(story.project)


def faults(analysis, text, asserts="supported", cites=None):
    note = Note(kind="claim", text=text, cites=cites or (analysis.claims[0].id,), asserts=asserts)
    return list(discrepancies(note, analysis, ["Digits of 8x8 pixels, as in CIFAR-10."]))


@pytest.mark.parametrize(
    "text",
    [
        "Shifted copies raise accuracy.",
        "Accuracy rises by 0.105, from 0.71 to 0.815, over 3 seeds.",
        "A gain of 10.5% on CIFAR-10 (95% interval 0.093 to 0.117, p < 0.001).",
    ],
)
def test_what_the_analysis_found_is_consistent(analysis, text):
    assert faults(analysis, text) == []


@pytest.mark.parametrize(
    ("text", "stray"),
    [
        ("Accuracy rises by 0.15.", "0.15"),
        ("It holds over 30 seeds.", "30"),
        ("It is significant (p < 0.0001).", "0.0001"),
        ("A gain of 10.6%.", "10.6%"),
    ],
)
def test_another_number_is_named(analysis, text, stray):
    [fault] = faults(analysis, text)
    assert fault.startswith(f"“{stray}”")


def test_the_verdict_is_the_analysiss_own(analysis):
    assert "is supported, and not equivalent" in faults(analysis, "No change.", "equivalent")[0]
    assert "no verdict" in faults(analysis, "It helps.", cites=("gone",))[0]
    assert "superseded" in faults(analysis.but(contract=2), "It helps.")[0]
