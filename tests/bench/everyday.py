"""Ordinary tools on a local mount, at three sizes. The cost for each job may at most double between the last two."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from figures import Row
from rig import Mount, effort, launch, next_line, run, scaled, shell, start, timed

COMMANDS = [
    "ls jobs",
    "ls -l jobs",
    "ls by-state/held",
    "ls -l by-state/held",
    "find jobs",
    "grep -r --include=state held jobs",
]


def watch(*words: str | Path) -> "subprocess.Popen[str]":
    watcher = start("inotifywait", "-m", "-e", "create", *words)
    said = [next_line(watcher), next_line(watcher)]
    assert said[-1] == "Watches established.", said
    return watcher


def watch_all(directory: Path) -> float:
    watchers = []
    took = timed(lambda: watchers.append(watch("-r", directory)))
    watchers[0].kill()
    watchers[0].wait()
    return took


def burst(mount: Mount, count: int) -> float:
    watcher = watch("--format", "%e", mount / "me/by-state/ended")

    def cancel_and_hear() -> None:
        canceller = start("sh", "-c", 'echo cancel >"$0"', mount / "me/ctl")
        assert all(next_line(watcher) == "CREATE" for _ in range(count)), "the watcher lost events"
        canceller.wait()

    took = timed(cancel_and_hear)
    watcher.kill()
    return took


def chores(count: int) -> dict[str, list[float]]:
    mount, rounds = Mount("backend=local"), range(effort(5, 1) if count <= 1000 else 1)
    took = {"submit": [timed(mount.fill, count)]}
    for command in COMMANDS:
        took[f"`{command}`"] = [timed(shell, f'cd "$1"; exec {command}', mount.root) for _ in rounds]
    took["`inotifywait -r me`"] = [watch_all(mount / "me/") for _ in rounds]
    needed = count * len(run("find", next((mount / "jobs").iterdir()), "-type", "d").splitlines())
    if needed < int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()):
        took["`inotifywait -r jobs`"] = [watch_all(mount / "jobs") for _ in rounds]
    else:
        print(
            f"`inotifywait -r jobs` is left out: fs.inotify.max_user_watches is under {needed}",
            file=sys.stderr,
        )
    remounts = [(timed(mount.unmount), timed(mount.mount)) for _ in rounds]
    took["unmount"], took["mount"] = [down for down, _ in remounts], [up for _, up in remounts]
    took["`cancel` all → a watcher has every end"] = [burst(mount, count)]
    mount.unmount()
    return took


def everyday() -> Iterator[Row]:
    """ls, find, grep, inotifywait, a burst of ends, mounting and unmounting"""
    middle, large = scaled(1000, 100), scaled(100000, 200)
    took = {count: chores(count) for count in (10, middle, large)}
    for work in took[middle]:
        yield from (Row(f"{work}, {count:,} jobs", took[count][work]) for count in (10, middle))
        if work in took[large]:
            expected = [seconds * large / middle for seconds in took[middle][work]]
            beside = f"{middle:,} jobs × {large // middle}"
            yield Row(f"{work}, {large:,} jobs", took[large][work], beside, expected, times_better=0.5)


def output() -> Iterator[Row]:
    """follow a job's large output while it is written"""
    mount, megabytes = Mount("backend=local"), scaled(1000)
    write = f"head -c {megabytes}MB /dev/zero"
    expect = f'[ "$(%s | wc -c)" = {megabytes}000000 ]'

    def follow() -> None:
        job = mount.submit("writer", f"#!/bin/sh\n#SBATCH --output=big\nexec {write}\n")
        shell(expect % 'cat "$1"', job / "wait/stdout")

    def tail() -> None:
        shell(f": >big; {write} >>big & " + expect % "tail -c +1 -f -s 0.01 --pid=$! big")

    before = mount.memory()
    ours: list[float] = []
    theirs: list[float] = []
    for _ in range(effort(3, 1)):
        for samples, way in (ours, follow), (theirs, tail):
            samples.append(timed(way))
            launch("rm", "big")
    work = f"follow {megabytes:,} MB through `wait/stdout`"
    yield Row(work, ours, "`tail -f` on the file", theirs)
    yield Row(work + ": daemon memory", [mount.memory() - before], unit="bytes", at_most=20e6)
