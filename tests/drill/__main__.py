"""Injects faults while studies, panels and harness runs go on, and then audits the outcome."""

import argparse
import itertools
import os
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from outbox.postgres import Postgres
from outbox.record import Record
from tests.cluster import Cluster
from tests.drill.audit import audit
from tests.drill.faults import FAULTS, revive_workers
from tests.drill.people import Piece
from tests.lab import eventually
from tests.servers.casts import cast
from tests.servers.casts.harness import write_then_answer
from tests.servers.stores import PASSWORD, PostgresServer

KINDS = ("study", "panel", "harness")


def set_up(cluster):
    script = cast(Deliverable=write_then_answer("answer.txt", "Words."))
    cluster.models.script = lambda request: time.sleep(1) or script(request)
    cluster.serve()
    for name in ("first", "second"):
        cluster.join(name)
    cluster.join("runner", runner=True)
    runner = eventually(lambda: cluster.hosts().get("runner"))
    cluster.request("PUT", f"hosts/{runner['id']}/admission").raise_for_status()


def campaign(cluster, pick, count):
    numbers, over, done = itertools.count(1), threading.Event(), Counter()

    def keep_working(kind):
        while not over.is_set():
            pieces.append(Piece(cluster, kind, next(numbers)).run())

    with ThreadPoolExecutor() as pool:
        pieces = list(pool.map(Piece.run, [Piece(cluster, kind, next(numbers)) for kind in KINDS]))
        working = [pool.submit(keep_working, kind) for kind in KINDS]
        rounds = (pick.sample(FAULTS, len(FAULTS)) for _ in itertools.count())
        try:
            for fault in itertools.islice(itertools.chain.from_iterable(rounds), count):
                if any(work.done() for work in working):
                    break
                _await_a_request(cluster)
                time.sleep(pick.uniform(0, 1.5))
                done[name := fault.__name__.replace("_", " ")] += 1
                print(f"{time.strftime('%T')} {done.total():>3} {name}", file=sys.stderr)
                fault(cluster, pick, pick.uniform(0.1, 2))
                revive_workers(cluster)
        finally:
            over.set()
        while wait(working, timeout=1).not_done:
            revive_workers(cluster)
        for work in working:
            work.result()
    return pieces, done


def _await_a_request(cluster):
    """So that faults hit work in progress, and not a lab that is still finding its feet."""
    before, deadline = len(cluster.models.requests), time.monotonic() + 15
    while len(cluster.models.requests) == before and time.monotonic() < deadline:
        time.sleep(0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="chooses the faults and their lengths")
    parser.add_argument("--faults", type=int, default=110)
    options, root = parser.parse_args(), Path(tempfile.mkdtemp(prefix="scholar-drill-"))
    print(f"Logs are in {root}, which stays if the drill fails.", file=sys.stderr)
    os.environ["PGPASSWORD"] = PASSWORD
    # No host stays away for a whole lease, so no job has a reason to start twice.
    tables = {"host": {"lease": "60s"}, "jobs": {"at_once": 1}}
    with PostgresServer() as postgres, Cluster(root, postgres, **tables) as cluster:
        set_up(cluster)
        pieces, faults = campaign(cluster, random.Random(options.seed), options.faults)
        findings = list(audit(cluster, Record(Postgres(cluster.database)), pieces))
    print(
        f"{faults.total()} faults:", ", ".join(f"{name} {n}" for name, n in sorted(faults.items()))
    )
    print(", ".join(f"{kind} {n}" for kind, n in Counter(p.kind for p in pieces).items()))
    for promise, count, breaches in findings:
        print(f"{'BROKEN' if breaches else 'held':<6} {count:>6,} {promise}", *breaches, sep="\n  ")
    for reason, n in Counter(park for p in pieces for park in p.parks).items():
        print(f"parked {n} times, and went on after a retry: {reason}")
    if any(breaches for *_, breaches in findings):
        sys.exit(1)
    shutil.rmtree(root)


main()
