"""Sentences of a model's that plainly say more than the verdicts do.

These are patterns in English, which catch the blunt cases and prove no prose fair. That is why the
generated verdicts are printed whatever the prose says, and why a person decides on release.
"""

import re
from collections.abc import Iterator, Sequence

from domain.manuscript.reading import RESULT, Sentence
from domain.manuscript.results import Results
from domain.study.changes import join_words
from domain.study.claims import Claim


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.I)


_OURS = _any_of(r"we|our|this (?:study|paper|work|report|experiment)|the(?:se)? (?:results|runs)")
_DENIED = r"not|no|nor|neither|never|cannot|\w+n't|without|nothing|none|fail(?:s|ed)? to"
_SUPPOSED = (
    r"whether|if|unless|would|could|may|might|should|can|hypothesi[sz]ed?|conjecture|claim"
    r"|hypothesis (?:that|was|is)|expect(?:ed)?|predict(?:s|ed)?|ask(?:s|ed)?|to (?:show|establish)"
    r"|compatible with|consistent with|prior|earlier|previous"
)
_UNASSERTED = _any_of(f"{_DENIED}|{_SUPPOSED}")
_CLAUSE_END = re.compile(r"[;:]|, (?:yet|and|so|while|unlike)\b|\b(?:but|whereas|although)\b", re.I)
_CONCESSION = re.compile(r"^((?:although|though|even though|while|despite)\b[^,]*),", re.I)
_CONFIRMS = (
    r"(?:confirm|support|validat|verifi|verify|prov)(?:e|s|es|ed)? (?:our|the|this) hypothesis"
    r"|hypothesis (?:is|was) (?:\w+ly )?(?:confirmed|supported|validated|proven?d?|correct)"
)
_WINS = (
    r"outperform(?:s|ed)?|(?<!an )(?<!to )improve[sd]?|boost(?:s|ed)|beats?|surpass(?:es|ed)"
    r"|help(?:s|ed)?(?=[.,]|$| accuracy| performance)"
    r"|(?:is|are|was|were) (?:\w+ly )?(?:better than|superior|effective|beneficial)"
    r"|(?:clear|consistent|reliable|robust|substantial|real) (?:gain|improvement|benefit)s?"
)
_SIGNIFICANT = (
    r"significantly|(?:statistically|is|are|was|were) (?:\w+ly )?significant"
    r"|(?<!non-)significant (?:gain|improvement|difference|effect|increase|decrease|drop|rise)s?"
)
_MEASURE = "(?:accuracy|error|loss|score|performance|mean)"
_OUTCOME = "(?:result|comparison|verdict|improvement|gain|effect|finding)s?"
_ASSERTIONS: tuple[tuple[re.Pattern[str], tuple[str, ...]], ...] = (
    (_any_of(f"{_CONFIRMS}|{_WINS}"), ("supported",)),
    *(
        (_any_of(rf"{_OUTCOME} (?:is|was|are|were) (?:\w+ly )?{verdict}"), (verdict,))
        for verdict in ("supported", "contradicted", "inconclusive")
    ),
    (_any_of(_SIGNIFICANT), ("supported", "contradicted")),
    (
        _any_of(
            r"ha[sd] no effect|ma(?:kes?|de) no difference|(?:is|are|was|were) equivalent"
            rf"|{_MEASURE} (?:is|was|remain(?:s|ed)|stay(?:s|ed)) (?:unchanged|unaffected)"
        ),
        ("equivalent",),
    ),
)
_REPRODUCED = re.compile(
    r"\b(?:success|fully)\w* rep(?:roduc|licat)\w+|\bwe rep(?:roduce|licate)d?\b", re.I
)
_NEVER = {
    _any_of(
        r"(?:marginally|nearly|almost|borderline) significant|(?:approach\w*|towards?) significance"
    ): "A test is significant or it is not. Give the interval.",
    _any_of(
        r"(?:are|is|as) the first (?:to|study|work|paper)|for the first time"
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
_STATED = (
    r"\b(?:{})(?: (?:on|for|with|in|of|under)(?: [\w-]+){{1,3}})? (?:was|were) "
    r"(?:about |only |just )?-?(?:\d*\.\d+|\d+ ?(?:%|per))"
)
_SETTING = _any_of("margin|tolerance|target|threshold|weight|coefficient|level|planned|hoped")
_EVERYWHERE = _any_of(
    r"(?<!not )(?<!nearly )(?<!almost )(?:(?:on|in|for|across|under) (?:all|every|each|both)"
    r"(?! but| except)(?! (?:\S+ ){0,2}(?:seed|run|pair)s?\b)|always|everywhere)"
)
_DENIAL = _any_of(f"{_DENIED}|except|than")
_MOVED = re.compile(
    r"\b(?:(?P<up>raise[sd]|increase[sd]|rose|rises|grew)|lower(?:s|ed)|reduce[sd]|decrease[sd]"
    r"|fell|falls|drop(?:s|ped))\b(?:(?! and | or )[^,;()])* by $",
    re.I,
)
_ALTERED = {
    rf"[\d.]{RESULT}|{RESULT}\.?\d|{RESULT}\.?{RESULT}|(?<![A-Za-z])[-+–]{RESULT}|{RESULT}e-?\d": (
        "Put no digit, sign or dash against a placeholder, which has its own sign. In a range, "
        "write “to”."
    ),
    rf"{RESULT} ?(?:×|x\b|times\b|-?fold\b)": "No placeholder is a ratio. Remove the factor.",
}
_PERCENT = re.compile(r" ?(?:%|per ?cent|(?:pp|points?)\b)")
_AS_P = re.compile(r"\bp(?:[- ]value)?(?: of| was| ?=) ?$")
_NEGATED = re.compile(r"\b(?:not|far from|hardly|only nominally|anything but) $", re.I)


def overclaims(sentence: Sentence, results: Results, speaks_of_results: bool) -> Iterator[str]:
    """Faults for the statements that say more than the verdicts do.

    `speaks_of_results`: in its section, a statement that cites nothing is about this study.
    """
    yield from _placeholders(sentence, results)
    if sentence.words.endswith("?"):
        return
    unsourced = not sentence.works and (speaks_of_results or _OURS.search(sentence.words))
    for clause, keys in _clauses(sentence):
        if not (keys or unsourced or _OURS.search(clause)):
            continue
        faults = (*_unfounded(clause, results), *_past_verdicts(clause, keys, results))
        yield from (f"“{words}” in {sentence.quoted}: {advice}" for words, advice in faults)


def _clauses(sentence: Sentence) -> Iterator[tuple[str, list[str]]]:
    """A sentence's clauses, each with the keys of its results."""
    keys = iter(sentence.results)
    for clause in _CLAUSE_END.split(_CONCESSION.sub(r"\1;", sentence.words)):
        yield clause, [next(keys) for _ in range(clause.count(RESULT))]


def _asserted(pattern: re.Pattern[str], clause: str) -> re.Match[str] | None:
    """The first match, unless a word before it denies it or only supposes it."""
    found = pattern.search(clause)
    return None if found is None or _UNASSERTED.search(clause[: found.start()]) else found


def _unfounded(clause: str, results: Results) -> Iterator[tuple[str, str]]:
    for pattern, advice in _NEVER.items():
        if found := _asserted(pattern, clause):
            yield found[0], advice
    if (found := _asserted(_TYPED_RESULT, clause)) and not _names_alpha(found[0], results):
        yield found[0], "That is a typed result. Use its placeholder."
    metrics = (re.escape(metric.name) for design in results.designs for metric in design.metrics)
    stated = re.compile(_STATED.format("|".join([_MEASURE, *metrics])), re.I)
    if (found := _asserted(stated, clause)) and not _SETTING.search(clause[: found.start()]):
        yield found[0], "That is a typed result. Use its placeholder."


def _past_verdicts(clause: str, keys: Sequence[str], results: Results) -> Iterator[tuple[str, str]]:
    verdict = results.reproduction and results.reproduction.verdict
    if verdict and verdict != "pass" and (found := _asserted(_REPRODUCED, clause)):
        yield found[0], f"The reproduction's verdict is {verdict}. Give each number's own verdict."
    for pattern, needed in _ASSERTIONS:
        if (found := _asserted(pattern, clause)) is None:
            continue
        subject = clause[: found.start()]
        claims = _claims_meant(clause, subject, keys, results)
        for where, meant in _scopes(clause, found.end(), claims, results):
            verdicts = list(dict.fromkeys(claim.verdict for claim in meant))
            # "The baseline was better" is true to a contradicted claim.
            lost = any(c.verdict == "contradicted" and _names(subject, c.against) for c in meant)
            if not lost and set(needed).isdisjoint(verdicts):
                advice = (
                    f"That needs a verdict of {' or '.join(needed)}, and what it speaks of is "
                    f"{join_words(verdicts) or 'not compared'}{where}. Report that verdict, "
                    "whatever "
                    "anybody hoped for. If the sentence is about other work, cite it there."
                )
                yield found[0], advice
                break


def _scopes(
    clause: str, after: int, claims: list[Claim], results: Results
) -> list[tuple[str, list[Claim]]]:
    """The groups of claims in each of which the clause must hold, with words for where that is.

    It speaks of the metrics that it names, and of each condition that it names or takes in, up
    to any denial that follows the asserting words, which end at `after`.
    """
    affirmed = clause[:after] + _DENIAL.split(clause[after:])[0]
    claims = [claim for claim in claims if _names(affirmed, claim.metric)] or claims
    groups = []
    for design in results.designs:
        ours = [claim for claim in claims if claim.experiment == design.name]
        for factor in design.conditions[0].values:
            values = {condition.label: condition.values[factor] for condition in design.conditions}
            for value in dict.fromkeys(values.values()):
                if re.search("[A-Za-z]{2}", value) and _names(affirmed, value):
                    under = [claim for claim in ours if values.get(claim.condition) == value]
                    groups.append((f" for {value}", under))
    if not groups and _EVERYWHERE.search(clause) and affirmed == clause:
        for label in dict.fromkeys(claim.condition for claim in claims if claim.condition):
            groups.append((f" for {label}", [c for c in claims if c.condition == label]))
    return [group for group in groups if group[1]] or [("", claims)]


def _names_alpha(words: str, results: Results) -> bool:
    bound = re.search(r"[<>≤≥] ?(\d*\.\d+)\.?$", words)
    return bool(bound and any(float(bound[1]) == design.alpha for design in results.designs))


def _claims_meant(clause: str, subject: str, keys: Sequence[str], results: Results) -> list[Claim]:
    """The claims that a clause is about: by its placeholders, else by its arms, else any."""
    used = {key.rpartition("/")[0] for key in keys}
    claims = results.analysis.claims
    quoted = [c for c in claims if results.of(c, "verdict").key.rpartition("/")[0] in used]
    between = [c for c in results.claims if _names(clause, c.arm) and _names(clause, c.against)]
    of_subject = [c for c in results.claims if _names(subject, c.arm)]
    return quoted or between or of_subject or results.claims


def _names(words: str, name: str) -> bool:
    return bool(re.search(_name_pattern(name), words, re.I))


def _name_pattern(name: str) -> str:
    return rf"(?<![\w-]){re.escape(name).replace('_', '[_ ]')}(?![\w-])"


def _placeholders(sentence: Sentence, results: Results) -> Iterator[str]:
    """Faults where the words that touch a placeholder turn it into another number."""
    for pattern, advice in _ALTERED.items():
        if re.search(pattern, sentence.words):
            yield f"In {sentence.quoted}: {advice}"
    pieces = sentence.words.split(RESULT)
    for key, before, after in zip(sentence.results, pieces, pieces[1:], strict=False):
        if key not in results.printed:
            continue
        shown, statistic = f"{{{{{key}}}}} prints {results.printed[key]}", key.rpartition("/")[2]
        if (unit := _PERCENT.match(after)) and not _is_in_percent(key, results):
            yield (
                f"{shown}, and the contract says nothing of percent. Remove “{unit[0].strip()}”."
            )
        if _AS_P.search(before) and not re.fullmatch(r"p(_\w+)?", statistic):
            yield f"{shown}, which is no p-value. Use the placeholder that ends in `p_adjusted`."
        if statistic == "verdict" and _NEGATED.search(before):
            yield f"{shown}, and {sentence.quoted} denies it. State the verdict as it is."
        if _runs_against_its_sign(key, before, results):
            yield f"{shown}, and {sentence.quoted} gives it the opposite direction."
        if other := _other_arm(key, before, after, results):
            yield f"{shown}, which is not the mean of {other}, as {sentence.quoted} says it is."


def _runs_against_its_sign(key: str, before: str, results: Results) -> bool:
    """Whether "lowered … by" stands before a positive effect, or "raised … by" a negative one."""
    claim = next((c for c in results.claims if results.of(c, "effect").key == key), None)
    clause = _CLAUSE_END.split(before)[-1]
    if not (claim and claim.effect and (moved := _asserted(_MOVED, clause))):
        return False
    subject = clause[: moved.start()]
    is_reversed = _names(subject, claim.against) and not _names(subject, claim.arm)
    return not is_reversed and bool(moved["up"]) != (claim.effect > 0)


def _other_arm(key: str, before: str, after: str, results: Results) -> str | None:
    """The arm to which the words around a mean give it, if that is not the mean's own."""
    arms = results.analysis.arms
    own = next((arm.arm for arm in arms if results.of(arm, "mean").key == key), None)

    def is_given_to(arm: str) -> bool:
        name = _name_pattern(arm)
        follows = rf"%? (?:for|with|in|under) (?:the )?{name}(?: arm)?(?:[.,;)]| and | against |$)"
        leads = rf"{name}(?: arm)? (?:reached|scored|had|gave|averaged|achieved)(?: a [\w ]+ of)? $"
        return bool(re.match(follows, after, re.I) or re.search(leads, before, re.I))

    given = [name for name in dict.fromkeys(arm.arm for arm in arms) if is_given_to(name)]
    return given[0] if own and given and own not in given else None


def _is_in_percent(key: str, results: Results) -> bool:
    subject = key.rpartition("/")[0]
    units = {(d.name, metric.name): metric.unit for d in results.designs for metric in d.metrics}
    known = [(results.of(claim, "effect").key, claim.unit) for claim in results.analysis.claims]
    known += [
        (results.of(a, "mean").key, units[a.experiment, a.metric]) for a in results.analysis.arms
    ]
    return any(k.rpartition("/")[0] == subject and _PERCENT.match(unit) for k, unit in known)
