"""Time for which a job is suspended is not charged to its timeout."""

from dataclasses import replace

from domain.core.errors import Code
from tests.activities.files.bench import supervisor_in, until

TIMEOUT = 4
SCRIPT = """
import os, time
print("ready")
while not os.path.exists(os.environ["SCHOLAR_OUTPUT"] + "/go"):
    time.sleep(0.02)
time.sleep(0.3)
print("score: 1")
"""


def test_only_a_job_that_was_not_suspended_times_out(bench):
    bench.settings = bench.settings.but(at_once=3)
    first = bench.attempt(SCRIPT, timeout=TIMEOUT)
    bench.attempts += [replace(first, folder=first.folder.with_name(name)) for name in "bc"]
    alone, whole, awake = bench.attempts
    stopped = []
    try:
        for attempt in (alone, whole):
            log = bench.start(attempt).folder / "log"
            until(lambda log=log: b"ready" in log.read_bytes())
            supervisor = supervisor_in(attempt.folder)
            family = [supervisor, *supervisor.children(recursive=True)]
            for process in family if attempt is whole else family[-1:]:  # As Slurm, or `kill`.
                process.suspend()
                stopped.append(process)
        assert bench.finish(bench.start(awake)).problem.code is Code.JOB_TIMEOUT
    finally:
        for process in stopped:
            process.resume()
    for attempt in (alone, whole):
        (attempt.folder / "output/go").touch()
    for attempt in (alone, whole):
        run = bench.finish(attempt)
        assert run.outcome == "succeeded" and run.seconds > TIMEOUT
