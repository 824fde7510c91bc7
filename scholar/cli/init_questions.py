"""What `scholar init` shows of a trial, and asks on a terminal."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import typer

from scholar.cli.output import note, shortened, table
from scholar.starter.choices import Choices
from scholar.starter.draft import MOST_OFFERED
from scholar.starter.offers import Offer
from scholar.starter.scripts import Script

_MOST_FILES = 6


class PersonAtTerminal:
    def script(self, scripts: Sequence[Script]) -> Script | None:
        note(table(["", "SCRIPT"], ([n, one.path] for n, one in enumerate(scripts, 1))))
        names = [str(script.path) for script in scripts]
        while len(places := _pick("Which script runs one job", names)) > 1:
            note("Choose one.")
        return scripts[places[0]] if places else None

    def more_arguments(self, so_far: Choices) -> Sequence[str]:
        note(trial_in_words(so_far))
        example = f", such as `{so_far.bound}`" if so_far.bound else ""
        while True:
            with suppress(ValueError):
                return shlex.split(_ask(f"Arguments to add and try again{example} (Enter: none)"))
            note("A quotation is not closed.")

    def metrics(self, offers: Sequence[Offer]) -> Sequence[Offer]:
        note(offers_table(offers, len(offers)))
        places = _pick("Which do you measure? One or several", [offer.name for offer in offers])
        return [_with_direction(offers[place]) for place in places]


def trial_in_words(chosen: Choices) -> str:
    """How the trial ended and what it wrote, with the end of its log if it went wrong."""
    if (trial := chosen.trial) is None:
        return ""
    lines = [f"Trial: {chosen.trouble or f'it ended after {trial.seconds:.1f} s.'}"]
    if trial.problem or not trial.offers:
        lines += [f"  | {line[:200]}" for line in trial.last_lines]
    if trial.files:
        more = len(trial.files) - _MOST_FILES
        listed = ", ".join(trial.files[:_MOST_FILES])
        lines.append(f"It wrote {listed}{f' and {more:,} more' * (more > 0)}")
    if trial.was_stopped:
        lines.append("What it prints later was not seen. `--trial SECONDS` waits longer.")
    return "\n".join(lines)


def offers_table(offers: Sequence[Offer], most: int = MOST_OFFERED) -> str:
    rows = (
        [n, offer.name, f"{offer.value:.6g}", offer.count, _source(offer)]
        for n, offer in enumerate(offers[:most], 1)
    )
    text = table(["", "METRIC", "VALUE", "TIMES", "LAST SEEN AS"], rows)
    others = ", ".join(offer.name for offer in offers[most:])
    return f"{text}\nAlso: {shortened(others, 600)}" if others else text


def _source(offer: Offer) -> str:
    return shortened(offer.seen, 110) + (f" ({offer.reduce})" if offer.reduce else "")


def _with_direction(offer: Offer) -> Offer:
    while True:
        question = f"Is higher or lower `{offer.name}` better"
        match typer.prompt(question, default=offer.better, err=True).strip().lower():
            case "higher" | "h":
                return replace(offer, better="higher")
            case "lower" | "l":
                return replace(offer, better="lower")


def _pick(question: str, names: Sequence[str]) -> list[int]:
    """The places of the entries that the person gives by number or by name."""
    known = {name: n for n, name in enumerate(names)} | {str(n + 1): n for n in range(len(names))}
    while True:
        answer = _ask(f"{question}, 1 to {len(names)} (Enter: decide in the file)")
        words = [answer] if answer in known else answer.replace(",", " ").split()
        if all(word in known for word in words):
            return list(dict.fromkeys(known[word] for word in words))
        note("Give a number or a name from the list.")


def _ask(question: str) -> str:
    return str(typer.prompt(question, default="", show_default=False, err=True)).strip()
