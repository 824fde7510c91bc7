"""Settles a first study's command and metrics: from flags, from answers, or not at all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from scholar.starter import commands
from scholar.starter.commands import JobCommand
from scholar.starter.needs import needs_of
from scholar.starter.offers import Offer, chosen_offer
from scholar.starter.scan import FolderScan
from scholar.starter.scripts import Option, Script
from scholar.starter.trial import Trial, run_trial
from workers.settings import Settings


@dataclass(frozen=True)
class Wishes:
    """What the person said with flags."""

    script: Path | None = None
    command: Sequence[str] = ()
    arguments: Sequence[str] = ()
    metrics: Sequence[str] = ()
    seconds: float | None = None
    """The length of the trial. Zero asks for none."""


@dataclass(frozen=True)
class Choices:
    scripts: Sequence[Script] = ()
    """Those to choose from, while there is no `command`."""
    command: JobCommand | None = None
    trial: Trial | None = None
    metrics: Sequence[Offer] = ()

    @property
    def options(self) -> list[Option]:
        script = self.command.script if self.command else None
        return [*(script.options if script else ()), *(self.trial.options if self.trial else ())]

    @property
    def bound(self) -> str | None:
        """The argument that probably sets the length of a run, with N for its value."""
        if (option := commands.bounding_option(self.options)) is None:
            return None
        return f"{option.flag} N" if option.flag.startswith("-") else f"{option.flag}=N"

    @property
    def trouble(self) -> str | None:
        """What the trial showed to be wrong with the command, as one line."""
        if self.trial is None or not self.trial.was_stopped:
            return self.trial.problem if self.trial else None
        said = f"it did not end in {self.trial.seconds:.0f} s"
        if (option := commands.bounding_option(self.options)) is None:
            return f"{said}. See that it ends by itself, within `timeout`."
        default = "" if option.default is None else f" (its default is {option.default})"
        return f"{said}. `{self.bound}` probably bounds it{default}."


class Person(Protocol):
    """Someone at a terminal, who settles what the flags leave open."""

    def script(self, scripts: Sequence[Script]) -> Script | None: ...

    def more_arguments(self, so_far: Choices) -> Sequence[str]:
        """What to add for another trial, after one that failed or did not end."""

    def metrics(self, offers: Sequence[Offer]) -> Sequence[Offer]: ...


def choose(
    found: FolderScan,
    wishes: Wishes,
    settings: Settings,
    home: Home,
    person: Person | None = None,
    tell: Callable[[str], None] = lambda _: None,
) -> Choices:
    """Tries the command, if one is known. With no `person`, what is open stays open."""
    scripts = commands.runnable_scripts(found)
    chosen = Choices(scripts, _command(found, scripts, wishes, person))
    seconds = settings.init.trial if wishes.seconds is None else wishes.seconds
    if not (chosen.command and seconds) and wishes.metrics:
        needed = "a trial" if chosen.command else "`--script` or `--command`"
        raise ScholarError(Code.INVALID_REQUEST, f"`--metric` needs {needed}.")
    while (command := chosen.command) and seconds:
        tell(f"Trying it for up to {seconds:g} s, with no network: {' '.join(command.words)}")
        needs = needs_of(found, command.script)
        trial = run_trial(found.folder, command.words, needs, seconds, settings, home)
        chosen = replace(chosen, trial=(trial := _without_settings(trial, command.script)))
        if not (person and chosen.trouble and (more := person.more_arguments(chosen))):
            return replace(chosen, metrics=_metrics(chosen, trial.offers, wishes, person))
        longer = commands.completed(found, command.script, [*command.words, *more])
        chosen = replace(chosen, command=longer)
    return chosen


def _without_settings(trial: Trial, script: Script | None) -> Trial:
    """Leaves out the numbers with which a script only repeats its own options."""
    options = (*(script.options if script else ()), *trial.options)
    names = {option.flag.rpartition(".")[2].strip("-").replace("-", "_") for option in options}
    kept = (o for o in trial.offers if o.better or o.count > 1 or o.name not in names)
    return replace(trial, offers=tuple(kept))


def _command(
    found: FolderScan, scripts: Sequence[Script], wishes: Wishes, person: Person | None
) -> JobCommand | None:
    if wishes.command and wishes.script:
        raise ScholarError(Code.INVALID_REQUEST, "give `--script` or `--command`, not both.")
    if wishes.command:
        return commands.typed_command(found, [*wishes.command, *wishes.arguments])
    script = None
    if wishes.script:
        script = commands.named_script(found, wishes.script)
    elif len(scripts) == 1:
        script = scripts[0]
    elif scripts and person:
        script = person.script(scripts)
    return commands.script_command(found, script, wishes.arguments) if script else None


def _metrics(
    chosen: Choices, offers: Sequence[Offer], wishes: Wishes, person: Person | None
) -> Sequence[Offer]:
    if not wishes.metrics:
        return person.metrics(offers) if person and offers else ()
    try:
        picked = [chosen_offer(offers, typed) for typed in wishes.metrics]
    except ScholarError as error:
        why = f" As for the command, {chosen.trouble}" if chosen.trouble else ""
        raise ScholarError(error.code, error.message + why) from None
    return list({offer.name: offer for offer in picked}.values())
