"""Running short work: local jobs, steps on Slurm and PRRTE, and tasks in a pilot job."""

import contextlib
import os
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import Row
from rig import (
    Mount,
    Word,
    effort,
    launch,
    next_line,
    scaled,
    script,
    shell,
    start,
    start_cluster,
    timed,
    until,
)

TRUE = "#!/bin/sh\n#SBATCH --output=/dev/null\ntrue\n"


def local() -> Iterator[Row]:
    """many empty jobs on two local slots, from the first submission to the last end"""
    count = scaled(2000)
    peers = {
        "task-spooler": f"tsp -S 2; for n in {{1..{count}}}; do tsp -n true; done; tsp -w; tsp -K",
        "GNU parallel": f"seq {count} | parallel --will-cite -j 2 true",
        "`xargs`, the limit": f"seq {count} | xargs -n 1 -P 2 true",
    }
    ours: list[float] = []
    theirs: dict[str, list[float]] = {peer: [] for peer in peers}
    for _ in range(effort(3, 1)):
        mount = Mount("backend=local,slots=2")
        ours.append(timed(mount.fill, count, TRUE) + timed((mount / "me/wait/end").read_text))
        assert mount.count("done") == count
        mount.unmount()
        for peer, commands in peers.items():
            theirs[peer].append(timed(shell, commands))
    for peer, target in zip(peers, [2, 2, None]):
        yield Row(f"run {count:,} jobs on 2 local slots", ours, peer, theirs[peer], times_better=target)


def start_pilot(mount: Mount) -> Path:
    pilot = mount.submit("pilot", "#!/bin/sh\n#SBATCH --ntasks=2\nexec sleep 3600\n")
    (pilot / "wait/start").read_text()
    return pilot


def run_step(pilot: Path, text: str) -> None:
    (pilot / "submit/task").write_text(text)
    ended = (pilot / "named/task/wait/end").read_text()
    assert "\tdone\t" in ended, (pilot / "named/task/events").read_text()


def steps_beside(pilot: Path, *peer: Word) -> tuple[list[float], list[float]]:
    task, ours, theirs = script("task", TRUE), [], []
    for _ in range(effort(100, 5)):
        ours.append(timed(run_step, pilot, TRUE))
        with contextlib.suppress(AssertionError):
            theirs.append(timed(launch, *peer, "-n", "1", task))
    return ours, theirs


def step() -> Iterator[Row]:
    """launch a step in a running Slurm job"""
    start_cluster()
    pilot = start_pilot(Mount("backend=slurm"))
    ours, theirs = steps_beside(pilot, "srun", f"--jobid={pilot.name}")
    yield Row("launch a step to its end, Slurm", ours, "`srun --jobid`", theirs, within=0.005)


def prrte() -> Iterator[Row]:
    """launch a step on a PRRTE runtime"""
    prte, uri = Path(os.environ["PRTE"]), Path("uri").absolute()
    assert prte.is_file(), "this needs prte on the PATH, or micromamba to install it"
    said = next_line(start(prte, "--allow-run-as-root", "--host", "localhost:8", "--report-uri", uri))
    assert "DVM ready" in said, said
    pilot = start_pilot(Mount(f"backend=prrte,dvm={uri}"))
    prun: list[Word] = [prte.with_name("prun"), "--allow-run-as-root", "--dvm-uri", f"file:{uri}"]
    # Now and then prun hangs. Such a launch is left out, and `timeout` adds a millisecond to the others.
    ours, theirs = steps_beside(pilot, "timeout", "-s", "KILL", "5", *prun, "--bind-to", "none")
    yield Row("launch a step to its end, PRRTE", ours, "`prun`", theirs, times_better=2)


def pilot() -> Iterator[Row]:
    """from submission to start, for a task in a pilot job and for a batch job on an idle cluster"""
    start_cluster()
    job, stamp = start_pilot(Mount("backend=slurm")), Path("started").absolute()
    task = script("task", TRUE.replace("true", f"date +%s.%N >{stamp}"))

    def delay(submit: Callable[[], None]) -> float:
        stamp.write_text("")
        time.sleep(random.random())
        began = time.time()
        submit()
        until(stamp.read_text)
        return float(stamp.read_text()) - began

    ours = [delay(lambda: run_step(job, task.read_text())) for _ in range(effort(12, 2))]
    theirs = [delay(lambda: launch("sbatch", task)) for _ in ours]
    yield Row("submit → start, in a pilot job", ours, "`sbatch`", theirs)
