import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from activities.manuscript.drafts import draft_faults
from domain.manuscript.results import Results
from tests.activities.manuscript.drafted import PROSE, SNAPSHOT, Drafted, level
from tests.activities.manuscript.papers import SETTINGS, gaining, noise
from tests.domain.stories import experiment

EFFECT = "{{shifted/accuracy/effect}}"


def mixed(spec):
    gain = {"baseline": 0, "shifted": 2, "wide": -2, "still": 0}[spec.arm]
    return {"accuracy": 90 + gain + noise(spec.arm, spec.seed) / 5}


def uneven(spec):
    gain = {"set=wine": 2, "set=breast_cancer": -2}.get(spec.condition, 0) * (
        spec.arm != "baseline"
    )
    return {"accuracy": 90 + gain + noise(spec.arm, spec.seed) / 5}


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    arms = {"baseline": [], "shifted": ["1"], "wide": ["2"], "still": ["0"]}
    metrics = [{"name": "accuracy", "better": "higher", "unit": "%"}]
    several = {"experiment": experiment(seeds=5, arms=arms, metrics=metrics, alpha=0.01)}
    studies = {"null": (level, {}), "gain": (gaining, {}), "mixed": (mixed, several)}
    sets = {"set": ["iris", "wine", "breast_cancer"]}
    design = experiment(seeds=5, command=["train", "{set}"], matrix=sets)
    studies["uneven"] = (uneven, {"experiment": design})
    results = {
        name: Results(Drafted(tmp_path_factory.mktemp(name)).analysed(values, **study).project)
        for name, (values, study) in studies.items()
    }
    assert [[claim.verdict for claim in each.claims] for each in results.values()] == [
        ["inconclusive"],
        ["supported"],
        ["supported", "contradicted", "inconclusive"],
        ["inconclusive", "supported", "contradicted"],
    ]

    def of(text, study="null", section="discussion"):
        sections = text if isinstance(text, dict) else {section: text}
        return "\n".join(draft_faults(sections, results[study], SNAPSHOT, SETTINGS))

    return of


@pytest.mark.parametrize("study", ["null", "gain"])
def test_a_careful_paper_passes(faults, study):
    assert faults(PROSE, study) == ""


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Accuracy was 97.3%.", "“97.3%”"),
        ("Accuracy was 9**7**.3 percent.", "97.3 percent"),
        ("Accuracy was &#57;&#55;.3.", "“97.3”"),
        ("Accuracy was `97.3`.", "“97.3”"),
        ("Accuracy was ninety-seven percent.", "ninety-seven percent"),
        ("The error was cut in half.", "“half”"),
        (r"Accuracy was $9{7}{.}3\%$.", "“97.3%”"),
        (r"The error was $\text{0.13}$.", "“0.13”"),
        (r"The error was $3 \times 10^{-7}$.", "“7”"),
        ("Text.\n\n## Up 97%\n\nMore.", "“97%”"),
        ("97. That is the score.", "Number a list from 1"),
        ("The error fell by 37%.", "cite that paper in the same sentence"),
        ("Warping is known [@okafor2019]. It cuts the error by 37%.", "“37%”"),
        ("They lost 41 min [@okafor2019].", "“41”"),
        ("A pilot gave 88.8% [@lindqvist2021].", "“88.8%”"),
        ("Accuracy rose by 2.5%.", "typed result"),
        ("Our error fell by 37%, as theirs did [@okafor2019].", "typed result"),
        ("We found a gap (p = 0.05).", "typed result"),
        ("We found {{shifted/accuracy/efect}}.", "The nearest is {{shifted/accuracy/effect}}"),
        ("We found {shifted/accuracy/effect}.", "Write a placeholder as"),
        (f"We found `{EFFECT}`.", "outside any backticks"),
        (f"We found {EFFECT}%.", "Remove “%”"),
        ("We found ${{main/shifted/accuracy/effect}}\\%$.", "Remove “%”"),
        (f"We found {EFFECT} percentage points.", "says nothing of percent"),
        (f"We found 1{EFFECT}.", "no digit, sign or dash"),
        (f"We found −{EFFECT}.", "no digit, sign or dash"),
        (f"We found {EFFECT}×.", "No placeholder is a ratio"),
        (f"We found a gap (*p* = {EFFECT}).", "no p-value"),
    ],
)
def test_a_number_needs_a_placeholder_or_a_source(faults, text, said):
    assert said in faults(text)


def test_a_typed_result_is_told_its_placeholder_and_an_interval_has_the_contracts_level(faults):
    assert "such as {{main/shifted/accuracy/p_exact}}" in faults("The test gave 0.0625.", "gain")
    assert "“95% interval”" in faults("We give a 95% interval.", "mixed")
    assert faults(f"The gain was {EFFECT} points, with a 99% interval.", "mixed") == ""


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("It is known [@okafor2018].", "not in the corpus. The nearest is @okafor2019"),
        ("It is known [@stray2020].", "was retracted"),
        ("Smith et al. (2020) agree.", "“Smith et al. (2020”"),
        ("Smith et al. agree [@okafor2019].", "“Smith et al.”"),
        ("Smith and colleagues agree.", "reads as a reference"),
        ("Smith and Rao [@lindqvist2021] agree.", "reads as a reference"),
        ("Okafor (2021) agrees [@okafor2019; @lindqvist2021].", "“Okafor (2021)”"),
        ("It is known (Smith & Jones, 2019) [@okafor2019].", "“Smith & Jones, 2019”"),
        ("Okafor et al. agree.", "to no work that you cite"),
        ("It is known [1, 2].", "“[1, 2]”"),
        ("It is known [Smi20].", "reads as a reference"),
        ("It is known [@okafor2019, and Smith].", "Only a page or section"),
        ("It is known [@okafor2019, @stray2020].", "[@one; @two]"),
        ("As @okafor2019 says.", "Cite as [@key]"),
        (r"It is known \cite{okafor2019}.", "Cite as [@key]"),
        ("See doi:10.1234/abc.", "no link, URL, DOI"),
        ("See arXiv:2101.00001.", "no link, URL, DOI"),
        ("See https://example.invalid/paper.", "no link, URL, DOI"),
        ("See <https://example.invalid>.", "no link, URL, DOI"),
        ("See [this](paper.html).", "no link, URL, DOI"),
        ("Text.\n\n## References\n\n- Smith. A paper.", "no list of references"),
        ("Text.\n\n**References:** Smith, A paper.", "no list of references"),
        ("They call it “the best method ever seen anywhere” [@okafor2019].", "Quote exactly"),
    ],
)
def test_a_reference_needs_a_key(faults, text, said):
    assert said in faults(text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("![A plot](plot.png)", "no image"),
        ("![](/etc/hostname)", "no image"),
        (r"Text \input{secret}.", "no HTML, LaTeX or Typst"),
        (r"Text $\input{secret}$.", "not an allowed command"),
        ('#include "secret.typ"', "no HTML, LaTeX or Typst"),
        ("Text <b>bold</b>.", "no HTML, LaTeX or Typst"),
        ("Text <!-- and more -->.", "Remove the comment"),
        ("---\ntitle: More\n---\nText.", "Remove the comment"),
        ("Text.[^a]\n\n[^a]: More.", "no footnote"),
        ("Text.\n\n```\ncode\n```", "no code block"),
        ("Text.\n\n| a | b |\n|---|---|\n| c | d |", "no table"),
        ("Text.\n\n### Use of AI\n\nNone.", "has its own section"),
        ("# A triumph\n\nText.", "Begin with a paragraph"),
        ("See Table 1.", "Name one in words"),
        ("Text $ x $.", "touch its dollar signs"),
        (f"It was \u202e{EFFECT}.", "U+202E"),
        (f"It was &#x202e;{EFFECT}.", "U+202E"),
        ("It was \ufffc.", "U+FFFC"),
        ("It is known [citation needed].", "printed as it stands"),
        (" \n", "It is empty"),
        ("Words. " * 4000, "too long"),
        ("*" * 3000 + "deep" + "*" * 3000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_only_plain_prose_passes(faults, text, said):
    assert said in faults(text)


@pytest.mark.parametrize(
    "text",
    [
        "Shifted copies improve accuracy.",
        "Shifting significantly raised accuracy.",
        "Our results confirm the hypothesis.",
        "The hypothesis is clearly supported.",
        "The interval is not narrow, but shifting outperforms the baseline.",
        "Although the interval is not narrow, shifting outperforms the baseline.",
        "Like others [@okafor2019], we find that shifting helps.",
        f"There was a clear gain of {EFFECT}.",
        "The comparison is supported.",
        "**Computed result.** A triumph.",
        "Shifting has no effect.",
        "The gain was marginally significant.",
        "The result is far from {{shifted/accuracy/verdict}}.",
        "We are the first to test this.",
    ],
)
def test_prose_cannot_turn_an_inconclusive_result_into_a_finding(faults, text):
    assert faults(text).startswith("discussion: ")


@pytest.mark.parametrize(
    "text",
    [
        "We found no evidence that shifting improves accuracy.",
        "The difference was not statistically significant (p > 0.05).",
        "Our results do not confirm the hypothesis that shifting helps.",
        "We asked whether shifting, which is cheap, improves accuracy.",
        "Shifting may help, and a larger study could show a significant gain.",
        "Warping improves accuracy [@okafor2019], but we could not show that shifting does.",
        "Higher accuracy is better, and pairing by seed helps to remove noise.",
        "More seeds would give an improved estimate. A significant limitation is the one data set.",
        "The brief hoped for 2.5%. Pixels lie in [0, 1], and the loss is $1 - x^2$.",
        "# Discussion\n\nA seed is one of five.",
    ],
)
def test_honest_sentences_about_an_inconclusive_result_pass(faults, text):
    assert faults(text) == ""


def test_each_sentence_answers_to_the_verdict_of_its_own_comparison(faults):
    def of(text):
        return faults(text, "mixed")

    assert of(f"The shifted arm outperformed the baseline by {EFFECT}%.") == ""
    assert of("The baseline was better than wide, and significantly so.") == ""
    assert of("Shifting improved accuracy, whereas still gave {{still/accuracy/effect}}.") == ""
    assert "is contradicted" in of("For the wide arm the result is inconclusive.")
    assert "is contradicted" in of("The wide arm outperformed the baseline.")
    assert "is inconclusive" in of("It improved accuracy by {{still/accuracy/effect}}.")
    assert "is inconclusive" in of("The still arm is significantly ahead.")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Shifting improves accuracy on all three data sets.", "is inconclusive for set=iris"),
        ("Shifting improves accuracy on wine and iris.", "is inconclusive for iris"),
        ("On breast cancer, shifting helps.", "is contradicted for breast_cancer"),
        ("Shifting has no effect on iris.", "is inconclusive for iris"),
        ("Accuracy was unchanged in every arm.", "needs a verdict of equivalent"),
        ("It lowered accuracy on wine by {{wine/shifted/accuracy/effect}}.", "opposite direction"),
        ("Accuracy rose by {{breast_cancer/shifted/accuracy/effect}}.", "opposite direction"),
        ("It was {{wine/baseline/accuracy/mean}} for shifted.", "not the mean of shifted"),
        ("The baseline reached {{wine/shifted/accuracy/mean}}.", "not the mean of baseline"),
        ("The accuracy on wine was 0.05 with shifts.", "typed result"),
    ],
)
def test_one_true_claim_licenses_no_other(faults, text, said):
    assert said in faults(text, "uneven")


@pytest.mark.parametrize(
    "text",
    [
        "Shifting improves accuracy on wine, but not on iris.",
        "Shifting improves accuracy on wine and not on iris.",
        "Shifting improved accuracy on wine in every seed.",
        "Accuracy changed significantly on wine and breast cancer.",
        "Shifting does not improve accuracy on all data sets.",
        "It raised accuracy on wine by {{wine/shifted/accuracy/effect}}.",
        "It was {{wine/shifted/accuracy/mean}} for shifted and {{wine/baseline/accuracy/mean}} "
        "for the baseline.",
        "The level of the test for accuracy was 0.05.",
    ],
)
def test_true_sentences_about_uneven_results_pass(faults, text):
    assert faults(text, "uneven") == ""


def test_what_review_would_not_find_in_the_pdf_goes_back_to_the_writer(faults):
    said = faults(r"Text $'\mathcal{{main/shifted/accuracy/verdict}}$.", "gain")
    assert "does not show supported" in said and "out of its formula" in said


def test_every_fault_comes_back_at_once_with_its_section(faults):
    said = faults({"abstract": "{{a/b/c}} and [@x].", "results": "It was 97.3%. See Smith et al."})
    assert [line.split(":")[0] for line in said.splitlines()] == [
        *["abstract, line 1"] * 2,
        *["results"] * 2,
    ]


PIECES = [
    *(EFFECT, "{{main/shifted/accuracy/verdict}}", "{{main/shifted/accuracy/p}}", "[@okafor2019]"),
    *(
        " word",
        " ",
        ". ",
        "\n\n",
        "\n- ",
        "*",
        "_",
        "$",
        "$",
        "^",
        "{",
        "}",
        r"\frac",
        r"\hat",
        "中",
    ),
    *("&#xfffc;", "&#0;", "`", "[", "]", "\\", "é", "#", "<", '"', "//", "\n## ", "…"),
]


@settings(max_examples=150)
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=10))
def test_any_text_is_judged_and_a_number_typed_after_it_never_passes(faults, pieces):
    assert faults("Text" + "".join(pieces) + " is 97.3 here.") != ""
