import pytest

from activities.manuscript.export import export_results
from domain.literature.ideas import IdeaProposal
from domain.manuscript.credits import use_of_ai
from domain.manuscript.ledger import is_exported
from domain.manuscript.reading import as_markdown
from domain.manuscript.results import Results
from domain.manuscript.searches import search_report
from domain.process.events import IdeasProposed
from domain.process.evolve import evolve
from tests.activities.manuscript.drafted import FOUND, PROSE, Drafted, level
from tests.activities.manuscript.papers import needs_tex, pdflatex, squeezed
from tests.domain.stories import critique, idea

BOAST = "Shifting is a triumph."
OWN_LATEX = r"""\documentclass{article}\input{results}\begin{document}
As \cite{okafor2019} says, \result{shifted/accuracy/effect}. \ScholarSearch \par \ScholarUseOfAI
\bibliographystyle{plain}\bibliography{corpus}\end{document}
"""


def says(text, *phrases):
    missing = [phrase for phrase in phrases if squeezed(phrase) not in squeezed(text)]
    assert missing == [], text


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    """Its prose claims a finding that the runs do not give, in words that no pattern knows."""
    drafted = Drafted(tmp_path_factory.mktemp("drafted")).analysed(level, team=True)
    return drafted.drafted(abstract=BOAST, results=BOAST).build()


def test_the_verdict_is_printed_whatever_the_prose_says(paper):
    verdict = squeezed(
        "The result is inconclusive: it neither shows a difference nor rules one out"
    )
    abstract, _, body = squeezed(paper.text).partition("Introduction")
    assert verdict in abstract.partition(squeezed(BOAST))[2]
    assert verdict in body.partition(squeezed(BOAST))[0]
    assert paper.failures() == {}


def test_only_cited_works_are_listed_and_the_search_is_reported(paper):
    says(
        paper.text,
        "Warping makes small classifiers robust",
        "Notes on shifted copies",
        "We searched OpenAlex (25 hits) and arXiv (1 hit)",
        r"“50% & \input{x} #more”",
        "Some queries to arXiv failed. The search of Crossref failed.",
    )
    assert "Shift work" not in paper.text and "No literature search" not in paper.text
    assert b"stray2020" not in paper.files["references.bib"]
    assert paper.files["writer/discussion.md"] == PROSE["discussion"].encode()


def test_the_paper_says_which_model_did_what(paper):
    says(
        paper.text,
        "A language model (reader-1) chose the search queries and summarised",
        "(writer-1) wrote the text of the abstract, introduction, related work, results and discus",
        "This version goes to a team of language-model reviewers",
        "The authors supplied the question, the hypothesis and the code",
    )
    assert "no use of a language model" not in paper.text


@needs_tex
def test_its_latex_builds_and_says_the_same(paper, tmp_path):
    done, text = pdflatex(tmp_path, paper.files, "manuscript", bibtex=True)
    assert done.returncode == 0, done.stdout[-2000:]
    says(
        text, BOAST, "Computed result.", "Warping makes small", "The search of Crossref", "writer-1"
    )


def test_a_section_that_the_pi_takes_over_keeps_its_history_and_its_verdict(tmp_path):
    paper = Drafted(tmp_path).analysed(level, team=True).drafted().work(until="critique")
    paper.deliver(critique("limited").but(models=("referee-1",)))
    exported = export_results(paper.drafted().project, paper.blobs)["sections/abstract.md"]
    edited = exported + b"\nI agree with [@stray2020].\n"
    assert is_exported(exported) and not is_exported(edited)

    paper.write({"abstract.md": edited, "thanks.md": "Thanks."})
    paper.staffed(sections={"abstract": "abstract.md", "acknowledgements": "thanks.md"})
    assert (paper.action.step, paper.build().failures()) == ("write", {})
    says(
        paper.text,
        "held-out accuracy. I agree with [1]. Computed result.",
        "Shift work and sleep. 2020. Retracted.",
        "wrote the text of the introduction, related work, results and discussion, in 2 drafts",
        "(writer-1) drafted the abstract, which the authors then took over",
        "(referee-1) reviewed an earlier version",
        "some prose (acknowledgements)",
    )
    assert "scholar export" not in paper.text and "writer/abstract.md" not in paper.files
    assert "sections/abstract.md" not in export_results(paper.project, paper.blobs)


@pytest.mark.parametrize(
    ("hypothesis", "verdict", "said"),
    [
        ("They raise accuracy.", "overlap found", "It judged that 1 does: Okafor et al. (2019)"),
        ("They raise accuracy.", "inconclusive", "already tests the hypothesis, was inconclusive"),
        ("They raise accuracy.", "inconclusive", "The authors supplied the question and the code"),
        ("They lower the loss.", "overlap found", "the authors then stated the one that is tested"),
    ],
)
def test_a_models_idea_is_disclosed_with_its_audit(paper, hypothesis, verdict, said):
    audited = idea(hypothesis, verdict)
    audited = audited.but(audit=audited.audit.but(overlaps=FOUND[:1], examined=3))
    proposal = IdeaProposal(inputs="0" * 64, ideas=(audited,), models=("thinker-1",))
    results = Results(evolve(paper.project, IdeasProposed(proposal=proposal)))
    says(as_markdown([search_report(results), use_of_ai(results)]), "(thinker-1) proposed", said)


def test_a_paper_is_built_again_when_a_team_joins(tmp_path):
    paper = Drafted(tmp_path).analysed().drafted().work()
    paper.team = True
    assert paper.staffed().action.step == "write"


@needs_tex
def test_the_pis_own_latex_can_cite_what_the_search_found(tmp_path):
    paper = Drafted(tmp_path).analysed()
    stale = export_results(paper.project, paper.blobs)["corpus.bib"].replace(b"Warping", b"Old")
    paper.write({"paper/main.tex": OWN_LATEX, "paper/corpus.bib": stale})
    paper.staffed(latex="paper/main.tex").build()

    assert paper.failures() == {}
    says(paper.text, "Warping makes small", "We searched OpenAlex", "(reader-1) chose the search")
