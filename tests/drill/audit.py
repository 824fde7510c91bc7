"""The promises, held against the record, the jobs' own notes and the model server's own count."""

from collections import Counter

from activities.bundles.verify import verify_bundle
from activities.settings.bundles import BundleSettings
from domain.core.log import first_break


def audit(cluster, record, pieces):
    """Each promise, with what was counted and what broke it. The first of a kind met no fault."""
    logs = {p.id: record.entries(f"project/{p.id}") for p in pieces}
    sessions = {p.id: record.entries(f"session/{p.id}") for p in pieces}
    streams = [*logs.values(), *sessions.values()]
    yield (
        "events in unbroken chains",
        sum(map(len, streams)),
        list(filter(None, map(first_break, streams))),
    )

    commands = [(p.id, key) for p in pieces for key in p.acknowledged]
    kept = {
        (id, entry.command_id.removeprefix("owner:")) for id, log in logs.items() for entry in log
    }
    yield "acknowledged commands in the record", len(commands), sorted(set(commands) - kept)
    ids = {
        stream.partition("/")[2]
        for kind in ("project", "session")
        for stream in record.revisions(kind)
    }
    yield "studies, panels and harness runs, each made once", len(pieces), sorted(ids - logs.keys())

    studies = [p for p in pieces if p.study]
    starts = Counter((p.id, start) for p in studies for start in p.study.starts)
    yield "jobs, each started once", len(starts), [job for job, n in starts.items() if n > 1]
    failures = []
    for p in studies:
        path = cluster.root / f"{p.id}.zip"
        path.write_bytes(cluster.request("GET", f"projects/{p.id}/bundle").content)
        failures += verify_bundle(path, BundleSettings()).failures
    yield "bundles that verify", len(studies), failures

    replies = {id: sum(e.type == "ReplyReceived" for e in log) for id, log in sessions.items()}
    usual = {p.kind: replies[p.id] for p in reversed(pieces)}
    odd = [(p.id, replies[p.id], usual[p.kind]) for p in pieces if replies[p.id] != usual[p.kind]]
    yield "model replies, as many as with no fault", sum(replies.values()), odd
    again = len(cluster.models.requests) - sum(replies.values())
    settled = (e.payload for log in sessions.values() for e in log if e.type == "RequestSettled")
    cut_off = sum("usage" not in payload for payload in settled)
    unexplained = [f"only {cut_off} were cut off"] * (again > cut_off)
    yield "requests sent again, each after a fault cut it off", again, unexplained
