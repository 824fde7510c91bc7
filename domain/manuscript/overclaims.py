"""Sentences of a model's that plainly say more than the verdicts do.

These are patterns in English, which catch the blunt cases and prove no prose fair. That is why the
generated verdicts are printed whatever the prose says, and why a person decides on release.
"""

import re
from collections.abc import Iterator, Sequence

from domain.changes import listing
from domain.claims import Claim
from domain.manuscript.reading import RESULT, Sentence
from domain.manuscript.results import Results


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.I)


_OURS = _any_of(r"we|our|this (?:study|paper|work|report|experiment)|the(?:se)? (?:results|runs)")
_DENIED = r"not|no|nor|neither|never|cannot|\w+n't|without|nothing|none|fail(?:s|ed)? to"
_SUPPOSED = (
    r"whether|if|unless|would|could|may|might|should|can|hypothesi[sz]ed?|hypothesis (?:that|was|is)"
    r"|expect(?:ed)?|predict(?:s|ed)?|conjecture|ask(?:s|ed)?|test(?:s|ed)?|to (?:show|establish)"
    r"|compatible with|consistent with|claim|prior|earlier|previous"
)
_UNASSERTED = _any_of(f"{_DENIED}|{_SUPPOSED}")
_CLAUSE_END = re.compile(r"[;:]|, (?:but|yet|and|so)\b|\bbut\b", re.I)
_CONFIRMS = (
    r"(?:confirm|support|validat|verifi|verify|prov)(?:e|s|es|ed)? (?:our|the|this) hypothesis"
    r"|hypothesis (?:is|was) (?:\w+ly )?(?:confirmed|supported|validated|proven?d?|correct)"
)
_WINS = (
    r"outperform(?:s|ed)|improve[sd]|boost(?:s|ed)|beats?|surpass(?:es|ed)|help(?:s|ed)"
    r"|(?:is|are|was|were) (?:\w+ly )?(?:better|superior|effective|beneficial)"
    r"|(?:clear|consistent|reliable|robust|substantial|real) (?:gain|improvement|benefit)s?"
)
_ASSERTIONS: tuple[tuple[re.Pattern[str], tuple[str, ...]], ...] = (
    (_any_of(f"{_CONFIRMS}|{_WINS}"), ("supported",)),
    (_any_of(r"(?<!non-)significant(?:ly)?"), ("supported", "contradicted")),
    (
        _any_of(r"ha[sd] no effect|ma(?:kes?|de) no difference|(?:is|are|was|were) equivalent"),
        ("equivalent",),
    ),
)
_NEVER = {
    _any_of(
        r"(?:marginally|nearly|almost|borderline) significant|(?:approach\w*|towards?) significance"
    ): "A test is significant or it is not. Give the interval.",
    _any_of(
        r"(?:we are|(?:is|as) the|ours is the) first (?:to|study|work|paper)|for the first time"
        r"|no (?:one|body|prior work|previous study) has|nobody has|has never been (?:studi|test)ed"
    ): "A search cannot show that. Write that you found no such work.",
    _any_of(r"(?:we|results?|study|data) (?:proves?|proved|conclusively)"): (
        "An experiment proves nothing. Say what was measured."
    ),
}
_TYPED_RESULT = re.compile(
    r"\bp(?:[- ]values?)?(?: of| was| is| ?[=<>≤≥≈]) ?\.?\d[\d.]*"
    r"|\b(?:reached|achieved|attained|scored|gained|averaged|(?:rose|fell|dropped|grew|improved"
    r"|increased|decreased|raised|lowered|reduced)(?: \w+){0,3}? (?:by|to|from))"
    r" (?:about |over |nearly |roughly )?(?:\d*\.\d+|\d+ ?(?:%|per|point))",
    re.I,
)
_ALTERED = {
    rf"[\d.]{RESULT}|{RESULT}\.?\d|{RESULT}\.?{RESULT}|(?<![A-Za-z])[-+–]{RESULT}|{RESULT}e-?\d": (
        "Put no digit, sign or dash against a placeholder: it has its own sign. Write “to” in a range."
    ),
    rf"{RESULT} ?(?:×|x\b|times\b|-?fold\b)": "No placeholder is a ratio. Remove the factor.",
}
_PERCENT = re.compile(r" ?(?:%|per ?cent|(?:pp|points?)\b)")
_AS_P = re.compile(r"\bp(?:[- ]value)?(?: of| was| ?=) ?$")
_NEGATED = re.compile(r"\b(?:not|far from|hardly|only nominally|anything but) $", re.I)


def overclaims(sentence: Sentence, results: Results, speaks_of_results: bool) -> Iterator[str]:
    """`speaks_of_results` is for a section in which an uncited statement is one about this study."""
    yield from _placeholders(sentence, results)
    for pattern, advice in _NEVER.items():
        if (found := pattern.search(sentence.words)) and _is_asserted(found, sentence):
            yield f"“{found[0]}” in {sentence.quoted}: {advice}"
    if not (
        sentence.results
        or _OURS.search(sentence.words)
        or (speaks_of_results and not sentence.works)
    ):
        return
    if not sentence.works or _OURS.search(sentence.words):
        for found in _TYPED_RESULT.finditer(sentence.words):
            if _is_asserted(found, sentence, others=False) and not _names_alpha(found[0], results):
                yield f"“{found[0]}” in {sentence.quoted} is a typed result. Use its placeholder."
    claims = _subjects(sentence, results)
    verdicts = list(dict.fromkeys(claim.verdict for claim in claims))
    for pattern, needed in _ASSERTIONS:
        found = next(
            (m for m in pattern.finditer(sentence.words) if _is_asserted(m, sentence)), None
        )
        if found and claims and not {*needed} & {*verdicts} and not _is_reversed(found, claims):
            yield (
                f"“{found[0]}” in {sentence.quoted} needs a verdict of {' or '.join(needed)}, and "
                f"what it speaks of is {listing(verdicts)}. Report that verdict, whatever anybody "
                "hoped for. If the sentence is about other work, cite it there."
            )


def _is_asserted(found: re.Match[str], sentence: Sentence, others: bool = True) -> bool:
    """Whether its clause states it outright: with `others`, of this study and not of a cited one."""
    if sentence.words.endswith("?"):
        return False
    before = _CLAUSE_END.split(sentence.words[: found.start()])[-1]
    if others and sentence.works and not _OURS.search(before):
        return False
    return not _UNASSERTED.search(before)


def _is_reversed(found: re.Match[str], claims: Sequence[Claim]) -> bool:
    """ "The baseline was better" is true to a contradicted claim."""
    before = found.string[: found.start()]
    return any(c.verdict == "contradicted" and _names(before, c.against) for c in claims)


def _names_alpha(words: str, results: Results) -> bool:
    bound = re.search(r"[<>≤≥] ?(\d*\.\d+)\.?$", words)
    return bool(bound and any(float(bound[1]) == design.alpha for design in results.designs))


def _subjects(sentence: Sentence, results: Results) -> list[Claim]:
    """The claims that it may speak of: by its placeholders, else by the arms that it names."""
    used = {key.rpartition("/")[0] for key in sentence.results}
    claims = results.analysis.claims
    quoted = [c for c in claims if results.of(c, "verdict").key.rpartition("/")[0] in used]
    arms = {name for claim in results.claims for name in (claim.arm, claim.against)}
    named = {arm for arm in arms if _names(sentence.words, arm)}
    between = [claim for claim in results.claims if {claim.arm, claim.against} == named]
    return quoted or between or results.claims


def _names(words: str, arm: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(arm)}(?![\w-])", words, re.I))


def _placeholders(sentence: Sentence, results: Results) -> Iterator[str]:
    """The words that touch a placeholder must not turn it into another number."""
    for pattern, advice in _ALTERED.items():
        if re.search(pattern, sentence.words):
            yield f"In {sentence.quoted}: {advice}"
    pieces = sentence.words.split(RESULT)
    for key, before, after in zip(sentence.results, pieces, pieces[1:], strict=False):
        if key not in results.printed:
            continue
        shown, statistic = f"{{{{{key}}}}} prints {results.printed[key]}", key.rpartition("/")[2]
        if (unit := _PERCENT.match(after)) and not _is_in_percent(key, results):
            yield f"{shown}, which the contract does not give in percent. Remove “{unit[0].strip()}”."
        if _AS_P.search(before) and not re.fullmatch(r"p(_\w+)?", statistic):
            yield f"{shown}, which is no p-value. Use the placeholder that ends in `p_adjusted`."
        if statistic == "verdict" and _NEGATED.search(before):
            yield f"{shown}, and {sentence.quoted} denies it. State the verdict as it is."


def _is_in_percent(key: str, results: Results) -> bool:
    subject = key.rpartition("/")[0]
    units = {(d.name, metric.name): metric.unit for d in results.designs for metric in d.metrics}
    known = [(results.of(claim, "effect").key, claim.unit) for claim in results.analysis.claims]
    known += [
        (results.of(a, "mean").key, units[a.experiment, a.metric]) for a in results.analysis.arms
    ]
    return any(k.rpartition("/")[0] == subject and _PERCENT.match(unit) for k, unit in known)
