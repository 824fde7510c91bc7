import pytest

from domain.manuscript.sections import WRITTEN_BY_AGENT, sections_for_writer
from domain.study.submissions import AuthorProse, SectionFile


@pytest.mark.parametrize(
    ("own", "taken"),
    [
        ("methods appendix", ""),
        ("Abstract intro", "abstract introduction"),
        ("question related-work", "introduction related_work"),
        ("Prior_Work results_and_discussion", "related_work results discussion"),
    ],
)
def test_the_writer_gets_what_the_pi_has_not_written(own: str, taken: str) -> None:
    writing = AuthorProse(
        sections=tuple(SectionFile(name=name, path="a.md") for name in own.split())
    )
    left = tuple(name for name in WRITTEN_BY_AGENT if name not in taken.split())
    assert sections_for_writer(writing) == left


def test_a_paper_in_latex_leaves_the_writer_nothing() -> None:
    assert sections_for_writer(AuthorProse(latex="paper/main.tex")) == ()
