"""Writes a team's review as a Markdown report, and as a short summary."""

from collections.abc import Iterable, Iterator, Sequence

from domain.core.values import Blob, Value
from domain.teams.markdown import escape_inline, one_line, paragraphs
from domain.teams.proceedings import Proceedings, Verdict
from domain.teams.requests import Omission, ReviewRequest
from domain.teams.wording import WORDS

Words = dict[str, str]
_LISTED = 20


class TeamReview(Value):
    verdict: Verdict
    summary: tuple[str, ...]
    proceedings: Proceedings
    report: Blob
    """The full report, in Markdown."""
    models: tuple[str, ...]


def summary(review: Proceedings) -> tuple[str, ...]:
    """A review's summary in plain English: the verdict's reasons, then the findings behind it."""
    weighty = (f"{f.severity} from {by}: {f.title}" for by, f in review.findings("P0", "P1"))
    return tuple(map(one_line, (*_reasons(review, WORDS["en"]), *weighty)))


def report(request: ReviewRequest, review: Proceedings, models: Sequence[str]) -> str:
    words = WORDS[request.team.manifest.language]
    about = {"team": request.team.name, "models": ", ".join(models), "focus": request.focus}
    blockers = (
        _labelled(o.by, escape_inline(b), words) for o in review.opinions for b in o.blockers
    )
    sections = {
        "summary": list(_closing(review, words)),
        "blockers": [_listed(blockers)],
        "findings": list(_findings(review, words)) or [words["no findings"]],
        "scores": [_listed(_scores(review, words))],
        "escalations": [_listed(_escalations(review, words))],
        "coverage": [
            *paragraphs(review.triage.overview if review.triage else ""),
            _listed(_coverage(review, words)),
        ],
        "omissions": [_listed(_omissions(request.subject.omissions, words))],
    }
    blocks = [
        f"# {words['title'].format(subject=escape_inline(request.subject.name))}",
        f"**{words['verdict'].format(verdict=words[review.verdict])}**",
        _listed(map(escape_inline, _reasons(review, words))),
        *(
            block
            for name, parts in sections.items()
            if any(parts)
            for block in (f"## {words[name]}", *parts)
        ),
        "---",
        _listed(
            _labelled(words[key], escape_inline(said), words) for key, said in about.items() if said
        ),
        words["colophon"],
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def is_report(text: str) -> bool:
    """Whether a text is a review's report, which is left out when its folder is reviewed again."""
    return text.rstrip().endswith(tuple(f"\n{words['colophon']}" for words in WORDS.values()))


def _reasons(review: Proceedings, words: Words) -> Iterator[str]:
    if review.verdict == "go":
        yield words["clean"]
    for severity in ("P0", "P1"):
        if found := review.findings(severity):
            yield words["counted"].format(severity=severity, count=len(found))
    for by, score in review.failing_scores:
        yield words["failing"].format(by=by, dimension=score.dimension, value=score.value)
    for failure in review.failures:
        yield words["failure"].format(by=failure.by, code=failure.problem.code)
    yield from dict.fromkeys(words["open"].format(**dict(q)) for q in review.open_questions)


def _closing(review: Proceedings, words: Words) -> Iterator[str]:
    if review.closing is None:
        yield words["no summary"]
        return
    yield from paragraphs(review.closing.summary)
    yield "\n".join(
        f"{n}. {escape_inline(text)}" for n, text in enumerate(review.closing.priorities, 1)
    )


def _findings(review: Proceedings, words: Words) -> Iterator[str]:
    for by, finding in review.findings("P0", "P1", "P2"):
        yield f"### {finding.severity}{words['colon']}{escape_inline(finding.title)}"
        parts = {
            "from": f"{by} {finding.id}",
            "files": ", ".join(finding.files),
            "evidence": finding.evidence,
            "recommendation": finding.recommendation,
        }
        yield _listed(
            _labelled(words[k], escape_inline(said), words) for k, said in parts.items() if said
        )


def _scores(review: Proceedings, words: Words) -> Iterator[str]:
    for opinion in review.opinions:
        for score in opinion.scores:
            head = f"**{score.value}/10** {escape_inline(score.dimension)} ({opinion.by})"
            yield _labelled(head, escape_inline(score.evidence), words)


def _escalations(review: Proceedings, words: Words) -> Iterator[str]:
    for q in review.questions:
        asked = _labelled(f"{q.priority}, {q.source} → {q.target}", escape_inline(q.text), words)
        answer = q.response and _labelled(words["response"], escape_inline(q.response), words)
        yield f"{asked}\n  - {answer or words['no response']}"


def _coverage(review: Proceedings, words: Words) -> Iterator[str]:
    def row(expert: str, how: str, said: str) -> str:
        return _labelled(f"{expert}, {words[how]}", escape_inline(said), words)

    if triage := review.triage:
        yield from (row(referral.expert, "called", referral.brief) for referral in triage.called)
        for exempt in triage.not_needed:
            came = any(q.target == exempt.expert and q.response for q in review.questions)
            yield (
                f"{exempt.expert}, {words['called in']}"
                if came
                else row(exempt.expert, "not needed", exempt.reason)
            )
    for absence in (*review.failures, *review.absences):
        yield row(absence.by, "absent", f"{absence.problem.code}, {absence.problem.message}")


def _omissions(omissions: Sequence[Omission], words: Words) -> Iterator[str]:
    """Lists the files that were not read. Pictures and the like come last."""
    for omission in sorted(omissions, key=lambda o: o.cause == "not text")[:_LISTED]:
        yield _labelled(escape_inline(omission.path), words[omission.cause], words)
    if len(omissions) > _LISTED:
        yield words["more"].format(count=len(omissions) - _LISTED)


def _labelled(label: str, markdown: str, words: Words) -> str:
    return f"{label}{words['colon']}{markdown}"


def _listed(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
