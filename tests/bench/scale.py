"""What many jobs, waiters, tasks, mounts and users cost, and what an idle mount does."""

import time
from collections.abc import Iterator
from pathlib import Path

from figures import Row
from rig import HELD, Mount, as_user, controller_load, effort, make_accounts, next_line, park, reads_command
from rig import repeating, run, samples_from, scaled, script, start_cluster, timed


def wait_as(user: str, mount: Mount, count: int) -> Path:
    """That user submits some jobs and waits for them. Gives the last one's name."""
    names = [mount / f"users/{user}/named/{number}" for number in range(count)]
    for name in names:
        run(*as_user(user), "cp", script("job", HELD), mount / f"submit/{name.name}")
    park([name / "wait/end" for name in names], user)
    return names[-1]


def crowd() -> Iterator[Row]:
    """a Slurm mount with very many jobs, then private mounts beside those jobs"""
    accounts, count = make_accounts(effort(30, 3)), scaled(100000)
    start_cluster()
    mount = Mount("backend=slurm")
    job = mount.submit("first", HELD)
    empty = mount.memory()
    mount.fill(count - 1)
    (mount / "me/ctl").write_text("refresh\n")
    with repeating('echo refresh >"$1"', mount / "me/ctl"):
        reads = samples_from(*reads_command(job / "state", effort(15, 2), 500))
    each = (mount.memory() - empty) / count
    yield Row(f"{count:,} jobs: daemon memory for each", [each], unit="bytes", at_most=2048)
    yield Row(f"{count:,} jobs: read `state` during refreshes", reads, p99_at_most=0.005)

    remounts = []
    for _ in range(effort(3, 1)):
        mount.unmount()
        remounts.append(timed(mount.mount))
        assert mount.count("held") == count
    yield Row(f"{count:,} jobs: remount", remounts, at_most=2)
    mount.unmount()

    for user in accounts:
        wait_as(user, Mount("backend=slurm", user), 3)
    time.sleep(effort(18, 0))  # mounting read `status`, and a mount lists all jobs for 15 s after a read
    share = 100 * controller_load(effort(15, 4))[1] * 300 / len(accounts)
    work = f"300 private mounts beside {count:,} jobs: controller's time, scaled from {len(accounts)}"
    yield Row(work, [share], unit="%", at_most=5)


def waiters() -> Iterator[Row]:
    """very many waiters on one job"""
    mount, count = Mount("backend=local"), scaled(10000)
    idle: list[float] = []
    busy: list[float] = []
    wakes = []
    for _ in range(effort(3, 1)):
        job = mount.submit("held", HELD)
        idle.append(mount.daemon("Threads"))
        parked = park([job / "wait/end"] * count)
        time.sleep(0.5)
        busy.append(mount.daemon("Threads"))
        began = time.time()
        (job / "ctl").write_text("cancel\n")
        wakes.append(float(next_line(parked)) - began)
        parked.wait()
    yield Row(f"{count:,} waiters: daemon threads", busy, "no waiter", idle, "threads", within=0)
    yield Row(f"{count:,} waiters: `cancel` → all woken", wakes, at_most=1)


def array() -> Iterator[Row]:
    """a large waiting array beside a single job"""
    count, rounds = scaled(100000), effort(20, 3)
    start_cluster(f"MaxArraySize={count + 1}", f"MaxJobCount={(rounds + 2) * count}")

    def costs(text: str) -> tuple[list[float], list[float]]:
        mount = Mount("backend=slurm")
        mount.submit("first", HELD)
        before = mount.memory()
        times = [timed(lambda: (mount.submit("job", text) / "state").read_text()) for _ in range(rounds)]
        (mount / "me/ctl").write_text("refresh\n")
        memory = (mount.memory() - before) / rounds
        mount.unmount()
        return times, [memory]

    single, tasks = costs(HELD), costs(HELD.replace("--hold", f"--hold --array=1-{count}"))
    work = f"an array of {count:,} waiting tasks: "
    yield Row(work + "submit, read `state`", tasks[0], "one job", single[0], times_better=0.5)
    yield Row(work + "daemon memory", tasks[1], "one job", single[1], "bytes", within=50e3)


def users() -> Iterator[Row]:
    """many users on one shared mount, one of whom floods it"""
    accounts, seconds = make_accounts(scaled(100, 3)), effort(12, 4)
    start_cluster()
    mount = Mount("backend=slurm,allow_other")
    jobs = [wait_as(user, mount, 1) for user in accounts]
    work = f"{len(accounts)} users on one mount: "
    yield Row(work + "controller calls", [controller_load(seconds)[0]], unit="calls/s", at_most=1)
    flooder, reader = accounts[0], accounts[-1]
    with (
        repeating('printf %s "$2" >"$1/$((++n))"', mount / "submit", HELD, user=flooder),
        repeating('cat "$1"', mount / "queue.json", user=flooder),
    ):
        reads = samples_from(*as_user(reader), *reads_command(jobs[-1] / "state", seconds, 500))
    yield Row(work + "read `state` while another submits and lists", reads, p99_at_most=0.01)


def idle() -> Iterator[Row]:
    """the CPU time of a Slurm mount that nobody uses: daemon, backend and notifier"""
    start_cluster()
    mount, seconds = Mount("backend=slurm"), effort(32, 3)
    (mount.submit("only", "#!/bin/sh\n") / "wait/ok").read_text()
    pids = [mount.status(key) for key in ("pid", "backend_pid", "notifier_pid")]

    def used() -> float:
        # The clock of a whole process, as clock_getcpuclockid(3) names it.
        return sum(time.clock_gettime(~int(pid) << 3 | 2) for pid in pids)

    before = used()
    time.sleep(seconds)
    yield Row("idle: share of one CPU", [100 * (used() - before) / seconds], unit="%", at_most=0.1)
