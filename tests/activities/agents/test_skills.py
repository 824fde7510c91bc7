import re

import pytest

from activities.agents.skills import all_skills, skills_for

CORE, LEARNING, DATA = "Research practice", "Machine learning", "Data science"


def headings(domain="", venue=""):
    return re.findall(r"(?m)^#+ (.+)", "\n".join(skills_for(domain, venue)))


def test_four_skills_ship():
    names = ["research-core", "domain-machine-learning", "domain-data-science", "venue-templates"]
    assert [skill.name for skill in all_skills()] == names
    assert all(skill.description and skill.text.startswith("# ") for skill in all_skills())


@pytest.mark.parametrize(
    ("typed", "skills"),
    [
        (
            "ML|Machine Learning|machine_learning|deep learning|机器学习|ＭＬ|AI/ML|用ML做",
            [LEARNING],
        ),
        ("data-science|Data Science|DataScience|statistics|数据科学", [DATA]),
        ("data science and ML", [LEARNING, DATA]),
        ("|HTML parsing|Thai phonology|seeds|learning sciences", []),
    ],
)
def test_the_domain_is_known_as_people_type_it(typed, skills):
    for domain in typed.split("|"):
        assert headings(domain) == [CORE, *skills], domain


@pytest.mark.parametrize(
    ("venue", "part"),
    [
        ("NeurIPS2026", "Machine learning conferences"),
        ("ICLR '27 workshop", "Workshops"),
        ("Findings of EMNLP", "Language conferences"),
        ("cvpr", "Vision conferences"),
        ("SIGKDD", "Data mining conferences"),
        ("计算机学报", "Journals"),
        ("arXiv", "Preprints and reports"),
    ],
)
def test_only_the_venues_part_is_given(venue, part):
    assert headings(venue=venue) == [CORE, "The venue", part]


def test_an_unknown_venue_adds_nothing():
    assert headings(venue="Oracle meet-up") == [CORE]
