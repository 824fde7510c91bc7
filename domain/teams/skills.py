"""Describes a team in one text, for an MCP host that reads skills."""

from domain.teams.markdown import escape_inline
from domain.teams.team import Team
from domain.teams.wording import WORDS

_WORKFLOW = """\
Start it with {start}, and relay its report. Do not act out the
team yourself. If that is not available, say that the team is unavailable.

1. `{lead}` reads first, calls the specialists who are needed, and says why the others are not.
2. Each returns scores from 1 to 10 with evidence, findings of severity P0, P1 or P2, and blockers.
3. An escalation continues its target's conversation, for a bounded number of rounds.
4. Code gives the verdict. A P0 finding or a score of 3 or less is no-go. Else a P1 finding is
   limited. Else it is go. An expert who fails is a gap in coverage, and a review with gaps is
   never a go.

The report is in {language}."""


def skill_text(team: Team, start: str | None = None) -> str:
    manifest = team.manifest
    start = start or f"`scholar team review PATH --team {team.name}`"
    roster = (
        f"| {e.id} | {e.role} | {escape_inline(e.model_hint or '')} |" for e in manifest.experts
    )
    routes = [
        f"| {r.source} | {r.target} | {escape_inline(r.when)} | {r.priority} |"
        for r in manifest.escalations
    ]
    language = WORDS[manifest.language]["language"]
    blocks = [
        f"# Expert team {team.name}",
        escape_inline(manifest.description),
        manifest.when_to_use and f"When to use it: {escape_inline(manifest.when_to_use)}",
        "## Roster",
        "\n".join(["| Expert | Role | Model hint |", "|---|---|---|", *roster]),
        "## Cards",
        *(f"### {e.id}\n\n````markdown\n{team.cards[e.id]}\n````" for e in manifest.experts),
        "## Escalations",
        "\n".join(["| From | To | When | Priority |", "|---|---|---|---|", *routes])
        if routes
        else "There are none.",
        "## Workflow",
        _WORKFLOW.format(start=start, lead=team.lead.id, language=language),
        "## Team conventions",
        team.conventions or "There are none.",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
