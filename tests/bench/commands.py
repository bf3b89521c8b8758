"""Reading, submitting, listing and cancelling, beside Slurm's own commands."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import drmaa
from figures import Row
from rig import HELD, Mount, controller_load, effort, launch, park, reads_command, repeating, run
from rig import samples_from, scaled, script, shell, start_cluster, timed, until


def state() -> Iterator[Row]:
    """read one job's state"""
    start_cluster()
    job, work = Mount("backend=slurm").submit("held", HELD), "read `state`"
    ours = samples_from(*reads_command(job / "state", effort(3, 1)))
    squeue = [timed(launch, "squeue", "-j", job.name) for _ in range(effort(300, 20))]
    yield Row(work, ours, "`squeue -j`", squeue, times_better=50)
    if session := drmaa.session():
        theirs = [timed(session.job_ps, job.name.encode()) for _ in range(effort(1000, 20))]
        yield Row(work, ours, "`drmaa_job_ps`", theirs, times_better=10)


def submit() -> Iterator[Row]:
    """submit jobs with cp and with printf, until all have IDs"""
    start_cluster()
    mount, session, count, job = Mount("backend=slurm"), drmaa.session(), scaled(1000), script("job", HELD)
    loop = f"for n in {{1..{count}}}; do %s; done"
    ways = {
        "cp": lambda: shell(loop % 'cp job "$1/$$-$n"' + '; cat "$1/$$-$n"', mount / "me/submit"),
        "sbatch": lambda: shell(loop % "sbatch job"),
        "printf": lambda: mount.fill(count),
    }
    if session:
        ways["drmaa"] = partial(session.run_held, job, count)
    took: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(effort(3, 1)):
        for name, way in ways.items():
            took[name].append(timed(way))
    assert len(run("squeue", "-h").splitlines()) == count * sum(map(len, took.values()))
    copies = [timed(shell, loop % 'cp job "$$-$n"') for _ in range(effort(3, 1))]
    work = f"submit {count:,} jobs with `%s`"
    yield Row(work % "cp", took["cp"], "`sbatch`", took["sbatch"], times_better=2)
    yield Row(work % "cp", took["cp"], "`cp` to a plain directory", copies)
    yield Row(work % "printf", took["printf"], "`sbatch`", took["sbatch"], times_better=4)
    if session:
        yield Row(work % "printf", took["printf"], "`drmaa_run_job`", took["drmaa"])


def listing() -> Iterator[Row]:
    """list many jobs as a table and as JSON; one of them changes before each listing"""
    start_cluster()
    mount, count = Mount("backend=slurm"), scaled(10000)
    mount.fill(count - 1)
    changing = mount.submit("changing", HELD)
    assert len(json.loads((mount / "queue.json").read_text())) == count
    for file, peer, target, rounds in ("queue", "squeue", 20, 30), ("queue.json", "squeue --json", 50, 5):
        ours, theirs = [], []
        for minutes in range(1, 1 + effort(rounds, 2)):
            theirs.append(timed(launch, *peer.split()))
            (changing / "ctl").write_text(f"set --time={minutes}\n")
            ours.append(timed(launch, "cat", mount / file))
        yield Row(f"list {count:,} jobs: `{file}`", ours, f"`{peer}`", theirs, times_better=target)


def cancel() -> Iterator[Row]:
    """cancel many jobs through a set's ctl"""
    count, ours, theirs = scaled(10000), [], []

    def filled() -> Mount:
        start_cluster()
        mount = Mount("backend=slurm")
        mount.fill(count)
        return mount

    for _ in range(effort(2, 1)):
        mount = filled()
        ours.append(timed((mount / "me/ctl").write_text, "cancel\n"))
        assert mount.count("cancelled") == count and not run("squeue", "-h")
        mount.unmount()
        filled().unmount()
        theirs.append(timed(launch, "scancel", "--user=root"))
        assert not run("squeue", "-h")
    has_bulk_call = run("scancel", "--version").split()[-1] >= "23.11"
    yield Row(f"cancel {count:,} jobs", ours, "`scancel`", theirs, times_better=2 if has_bulk_call else 1)


def calls() -> Iterator[Row]:
    """the controller's calls under many waiters and busy readers"""
    start_cluster()
    mount, count, seconds = Mount("backend=slurm"), scaled(1000), effort(15, 4)
    mount.fill(count)
    jobs = list((mount / "jobs").iterdir())

    def rate_under(commands: str) -> list[float]:
        with ExitStack() as readers:
            for job in jobs[:10]:
                readers.enter_context(repeating(commands, job, job.name))
            rate, _ = controller_load(seconds)
        return [rate]

    waiters = [park([jobs[0] / "wait/end"])]
    alone = [controller_load(seconds)[0]]
    waiters.append(park([job / "wait/end" for job in jobs[1:]]))
    ours = rate_under('read -r <"$1/state"')
    for process in waiters:
        process.kill()
    mount.unmount()

    shell(f'for n in {{1..{count}}}; do sbatch --wait "$1" & sleep 0.003; done', script("job", HELD))
    until(lambda: len(run("squeue", "-h").splitlines()) == 2 * count)
    theirs = rate_under('squeue -j "$2"')
    work = f"controller calls: {count:,} waiters, 10 busy readers"
    yield Row(work, ours, "`sbatch --wait`, `squeue -j`", theirs, "calls/s", at_most=1)
    # One poll more or less may fall into the time watched.
    yield Row(work, ours, "one waiter", alone, "calls/s", within=1 / seconds)
