"""Counts the time for which a job has run, without the time for which it was suspended."""

import time

from activities.portable.supervisor import descendants as family

_SHORTEST_STEP, _LONGEST_STEP = 0.1, 5.0
_SLACK = 0.5
"""How late a busy machine may wake the supervisor before that counts as a suspension."""


class RunTime:
    """A clock for a job's timeout. It errs by about a hundredth of that for each suspension.

    Slurm, a freezer or a sleeping laptop stops the supervisor along with the job, which shows as a
    step that took far too long. A signal to the job alone shows in the states of its processes.
    """

    def __init__(self, timeout: float, job: int) -> None:
        self._left, self._job = timeout, job
        self._step = min(max(timeout / 100, _SHORTEST_STEP), _LONGEST_STEP)
        self._counted = time.monotonic()

    def is_up(self) -> bool:
        """Counts the time that has passed, and says whether the timeout is used up."""
        if self.until_next_step() <= 0:
            now = time.monotonic()
            passed, self._counted = now - self._counted, now
            if not family.is_suspended(self._job):
                self._left -= self._step if passed > self._step + _SLACK else passed
        return self._left <= 0

    def until_next_step(self) -> float:
        """The seconds after which `is_up` should be called again."""
        due = self._counted + min(self._step, max(self._left, _SHORTEST_STEP))
        return max(0.0, due - time.monotonic())
