"""How long after a script's last instruction the news of its end arrives."""

import ctypes
import os
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import drmaa
from figures import Row
from rig import Mount, effort, launch, run, script, start_cluster

IN_CREATE = 0x100
Way = Callable[[Path], None]


def watch_for_exit(job: Path) -> None:
    libc = ctypes.CDLL(None)
    events = libc.inotify_init1(os.O_CLOEXEC)
    assert libc.inotify_add_watch(events, bytes(job), IN_CREATE) >= 0
    while b"exit\0" not in os.read(events, 4096):
        pass


def delays(**ways: Way) -> dict[str, list[float]]:
    """Each way runs a script and returns once it has ended. All get the same spread of lengths, at once."""
    count, longest = effort(15, 3), effort(15, 2)

    def delay(name: str, index: int) -> float:
        length = 0.5 + longest * (index + random.random()) / count
        stamp = Path(f"{name}-{index}.ended").absolute()
        text = f"#!/bin/sh\n#SBATCH --output=/dev/null\nsleep {length:.3f}\nexec date +%s.%N >{stamp}\n"
        ways[name](script(f"{name}-{index}", text))
        return time.time() - float(stamp.read_text())

    with ThreadPoolExecutor(count * len(ways)) as pool:
        futures = {name: [pool.submit(delay, name, index) for index in range(count)] for name in ways}
    return {name: [future.result() for future in futures[name]] for name in ways}


def ends() -> Iterator[Row]:
    """a waiter and a watcher learn of a job's end, with and without push"""
    start_cluster("PartitionName=wide Nodes=ALL Default=YES OverSubscribe=FORCE:4")
    mount, session = Mount("backend=slurm"), drmaa.session()

    def pushed(job: Path) -> Path:
        return mount.submit(job.name, job.read_text())

    def polled(job: Path) -> Path:
        return mount / f"jobs/{run('sbatch', '--parsable', job)}"

    def wait(job: Path) -> None:
        assert "\tdone\t" in (job / "wait/end").read_text()

    # A mount asks for pushes freely only once one has arrived.
    wait(pushed(script("first", "#!/bin/sh\n")))
    peers: dict[str, Way] = {"`sbatch --wait`": lambda job: launch("sbatch", "--wait", job)}
    if session:
        peers["`drmaa_wait`"] = session.run_and_wait
    found = delays(
        pushed_wait=lambda job: wait(pushed(job)), pushed_watch=lambda job: watch_for_exit(pushed(job))
    )
    found |= delays(
        polled_wait=lambda job: wait(polled(job)),
        polled_watch=lambda job: watch_for_exit(polled(job)),
        **{f"peer{index}": way for index, way in enumerate(peers.values())},
    )
    for name, work, target in [
        ("pushed_wait", "job ends → `wait/end` returns", 100),
        ("pushed_watch", "job ends → inotify event", 100),
        ("polled_wait", "job ends → `wait/end` returns, no push", 4),
        ("polled_watch", "job ends → inotify event, no push", 4),
    ]:
        for index, peer in enumerate(peers):
            yield Row(work, found[name], peer, found[f"peer{index}"], times_better=target)
