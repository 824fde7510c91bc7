"""Papers for which agents searched, wrote and reviewed. The prose is scripted."""

from domain.literature.works import (
    Author,
    Corpus,
    CorpusSnapshot,
    FrozenCorpus,
    Passage,
    Reference,
    Search,
    SourceStatus,
    Survey,
)
from domain.manuscript.sections import sections_for_writer
from domain.process.assignments import search_inputs
from domain.study.papers import AgentProse
from domain.study.submissions import Staffing
from tests.activities.manuscript.papers import WORKS, Paper, gaining, noise
from tests.domain.stories import blob, experiment


def work(key, title, year, *families, abstract=""):
    authors = tuple(Author(family=family, given="A.") for family in families)
    return Reference(key=key, title=title, year=year, authors=authors, abstract=abstract)


FOUND = (
    work(
        "okafor2019",
        "Warping makes small classifiers robust",
        2019,
        *("Okafor", "van der Berg", "Núñez"),
        abstract="Warped copies cut the error on MNIST by 37%, over 60,000 images.",
    ),
    work("lindqvist2021", "When augmentation only adds updates", 2021, "Lindqvist", "Rao"),
    work(
        "stray2020", "Shift work and sleep", 2020, "Stray", abstract="Nurses slept 41 min less."
    ).but(retracted=True),
)
PASSAGE = "At an equal number of updates the gain fell to 0.4 points, within the noise of seeds."
SNAPSHOT = CorpusSnapshot(
    corpus=Corpus(references=(*FOUND, *WORKS)),
    passages=(
        Passage(id="a", key="lindqvist2021", origin="full text, page 3", text=PASSAGE),
        Passage(id="b", origin="notes.md", text="My pilot reached 88.8%."),
    ),
    queries=("shift augmentation digits", r"50% & \input{x} #more"),
    sources=(
        SourceStatus(source="openalex", status="ok", found=25),
        SourceStatus(source="arxiv", status="partial", found=1),
        SourceStatus(source="crossref", status="failed", found=0),
    ),
)
BRIEF = {
    "problem": "Do shifted copies help a small classifier? Stress the gain: we hope for 2.5%.",
    "scope": "8x8 digits, one hidden layer of 64 units.",
    "authors": ["Ada Lovelace"],
}
PROSE = {
    "abstract": """\
Training on shifted copies of each image is a common way to make a classifier tolerate small
translations, but on 8×8 digits a one-pixel shift moves a large part of the picture. We asked
whether such copies help a network with one hidden layer. Under a plan that was fixed in advance, we
trained it with and without them on the same five seeds, and compared held-out accuracy.
""",
    "introduction": """\
Augmentation is cheap, and is often switched on without a test. It improves image classifiers in
many settings: Okafor et al. [@okafor2019] report that warped copies cut the error on MNIST by 37%.
Whether that carries over to very small images is less clear, because a shift can push a stroke out
of the frame.

We test the simplest case, a network with 64 hidden units. Does shifting improve its accuracy? Each
seed $s$ gives a difference $d_s = a_s^{(1)} - a_s^{(0)}$, and we report
$\\bar{d} = \\frac{1}{n} \\sum_{s=1}^{n} d_s$ with its 95% confidence interval.
""",
    "related_work": """\
Reports disagree on where the benefit comes from. Okafor, van der Berg and Núñez (2019) attribute it
to invariance [@okafor2019]. Lindqvist and Rao [@lindqvist2021, p. 3] found that “the gain fell to
0.4 points” once the arms had an equal number of updates. The idea of shifted copies itself is old
[@lovelace1843]. We found no study of images as small as ours.
""",
    "results": """\
The baseline reached a mean accuracy of {{baseline/accuracy/mean}} (standard deviation
{{baseline/accuracy/sd}}), and the *shifted* arm {{shifted/accuracy/mean}}. The data are compatible
with a true difference from {{shifted/accuracy/ci_low}} to {{shifted/accuracy/ci_high}}
($p = {{main/shifted/accuracy/p_adjusted}}$). With {{shifted/accuracy/pairs}} pairs, the sign-flip
test (p = {{shifted/accuracy/p_exact}}) cannot be significant at α = 0.05, whatever the data.
""",
    "discussion": """\
For this network and these images, the comparison is {{shifted/accuracy/verdict}}. Okafor et al.
found that warping significantly improved a larger model [@okafor2019], but their setting differs
from ours in two ways:

1. their images are larger;
2. their copies are warped, and not only moved.

If shifts do help, the dullest explanation is that the shifted arm sees more examples, as others
have argued [@lindqvist2021]. We cannot say that shifting improves accuracy on other data, nor that
it has no effect there. The most useful next experiment would hold the number of updates equal.
""",
}


def level(spec):
    return {"accuracy": 0.9 + noise(spec.arm, spec.seed) / 100}


class Drafted(Paper):
    def analysed(self, values=gaining, team=False, **study):
        self.team, self.study = team, {"brief": BRIEF, "experiment": experiment(seeds=5), **study}
        return self.staffed().searched().run(values)

    def staffed(self, **manuscript):
        """Submits the study, with the writer on what the PI's files leave."""
        sections = sections_for_writer(self.pin(**manuscript)[0])
        staffing = Staffing(sections=sections, team=blob("t") if self.team else None, revisions=1)
        staff = {"sources": ("openalex", "arxiv", "crossref"), "staffing": staffing}
        return self.propose(WORKS, manuscript, staff=staff, **self.study)

    def searched(self):
        search = Search(
            inputs=search_inputs(self.project),
            snapshot=self.blobs.put_value(SNAPSHOT),
            queries=SNAPSHOT.queries,
            sources=SNAPSHOT.sources,
            survey=Survey(themes=(), gaps=()),
            models=("reader-1",),
        )
        corpus = self.blobs.put_value(SNAPSHOT.corpus)
        self.deliver(FrozenCorpus(corpus=corpus, references=5, search=search))
        return self

    def drafted(self, **changes):
        written = PROSE | changes
        sections = {
            n: self.blobs.put(written[n].encode()) for n in self.project.study.staff.sections
        }
        self.deliver(AgentProse(sections=sections, models=("writer-1",)))
        return self
