"""What goes wrong. Each fault lasts `seconds`, and is then put right, as systemd would."""

import shutil
import time


def _restart(daemon, seconds, family=False):
    daemon.kill(family)
    time.sleep(seconds)
    daemon.start().ready()


def _worker(cluster, pick):
    return cluster.workers[pick.choice(sorted(cluster.workers))]


def kill_a_worker(cluster, pick, seconds):
    _restart(_worker(cluster, pick), seconds)


def drain_a_worker(cluster, pick, seconds):
    worker = _worker(cluster, pick)
    worker.process.terminate()
    worker.process.wait(60)
    _restart(worker, seconds)


def pause_a_worker(cluster, pick, seconds):
    """For up to twice the heartbeat's timeout."""
    process = _worker(cluster, pick).process
    process.suspend()
    time.sleep(4 * seconds)
    process.resume()


def kill_the_api(cluster, pick, seconds):
    _restart(cluster.api, seconds)


def kill_temporal(cluster, pick, seconds):
    _restart(cluster.engine, seconds)


def delete_temporals_store(cluster, pick, seconds):
    cluster.engine.kill()
    shutil.rmtree(cluster.server.folder)
    _restart(cluster.engine, seconds)


def kill_postgres(cluster, pick, seconds):
    _restart(cluster.postgres, seconds, family=True)


def kill_s3(cluster, pick, seconds):
    _restart(cluster.s3, seconds)


def revive_workers(cluster):
    """One that starts during an outage says so and ends. None may end once it is working."""
    for worker in cluster.workers.values():
        if worker.process.poll() is not None:
            said = worker.log.read_bytes()[worker.log_offset :]
            assert b'"working"' not in said and b"error[" in said, f"see {worker.log}"
            worker.start()


FAULTS = (
    *(kill_a_worker, kill_a_worker, drain_a_worker, pause_a_worker, pause_a_worker, kill_the_api),
    *(kill_temporal, delete_temporals_store, kill_postgres, kill_postgres, kill_s3),
)
