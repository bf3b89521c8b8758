"""Clusters, mounts and processes for a benchmark. None needs cleaning up: they end with its namespaces."""

import os
import pwd
import re
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

HELD = "#!/bin/sh\n#SBATCH --hold --output=/dev/null\ntrue\n"
Word = str | Path


def scaled(size: int, least: int = 1) -> int:
    return max(least, round(size * float(os.environ["SCALE"])))


def effort(full: int, quick: int) -> int:
    """A number of repeats or of seconds, which a larger scale leaves alone."""
    return full if float(os.environ["SCALE"]) >= 1 else quick


def program(name: str) -> Path:
    return Path(os.environ["BUILD"], name)


def run(*command: Word) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def start(*command: Word) -> "subprocess.Popen[str]":
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def next_line(process: "subprocess.Popen[str]") -> str:
    assert process.stdout
    return process.stdout.readline().strip()


def timed(action: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def launch(*command: Word) -> None:
    """Runs a program with its output discarded, and with as little as possible around it."""
    discard = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status = os.waitpid(os.posix_spawnp(command[0], command, os.environ, file_actions=discard), 0)
    assert status == 0, f"{command[:4]} ended with {os.waitstatus_to_exitcode(status)}"


def shell(commands: str, *arguments: Word) -> None:
    launch("bash", "-ec", commands, "bash", *arguments)


def until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.01)


def script(name: str, text: str) -> Path:
    path = Path(name).absolute()
    path.write_text(text)
    path.chmod(0o755)
    return path


def make_accounts(count: int) -> list[str]:
    """Adds them to the private /etc/passwd of tests/lib/isolate."""
    assert os.path.ismount("/run/test/source")
    names = [f"bench{number}" for number in range(count)]
    with open("/etc/passwd", "a") as passwd:
        for uid, name in enumerate(names, 62000):
            passwd.write(f"{name}:x:{uid}:61100::{os.getcwd()}:/bin/sh\n")
    return names


def as_user(name: str) -> list[str]:
    """The words that run a command with that account's rights."""
    return ["setpriv", f"--reuid={name}", f"--regid={pwd.getpwnam(name).pw_gid}", "--init-groups"]


def start_cluster(*settings: str) -> None:
    """From now on, Slurm's commands and new mounts reach this one. An earlier one is stopped."""
    cluster = Path(os.environ["SOURCE"], "tests/cluster")
    if earlier := os.environ.get("SLURM_CONF"):
        run(cluster, "stop", Path(earlier).parent)
    directory = tempfile.mkdtemp()
    run(cluster, "start", directory, "MaxJobCount=2000000", "MinJobAge=3600", *settings)
    os.environ["SLURM_CONF"] = f"{directory}/slurm.conf"


def controller_load(seconds: float) -> tuple[float, float]:
    """Watches the controller for that long. Gives its clients' calls a second, and their share of its time."""

    def totals() -> tuple[int, int]:
        found = re.findall(r"REQUEST_(?!STATS_INFO).* count:(\d+) .* total_time:(\d+)", run("sdiag"))
        return sum(int(calls) for calls, _ in found), sum(int(busy) for _, busy in found)

    before, began = totals(), time.monotonic()
    time.sleep(seconds)
    after, elapsed = totals(), time.monotonic() - began
    return (after[0] - before[0]) / elapsed, (after[1] - before[1]) / 1e6 / elapsed


class Mount:
    """A mount with the default options but for those given, and with its records on disk."""

    def __init__(self, options: str, user: str = "root") -> None:
        self.root, state = Path(tempfile.mkdtemp()), tempfile.mkdtemp(dir=".")
        self.user = [] if user == "root" else as_user(user)
        self.options = f"{options},state={state}"
        for directory in self.root, Path(state):
            os.chown(directory, pwd.getpwnam(user).pw_uid, -1)
        self.mount()

    def __truediv__(self, path: str) -> Path:
        return self.root / path

    def mount(self) -> None:
        launch(*self.user, program("jobfs"), "-o", self.options, self.root)

    def unmount(self) -> None:
        """Returns when the daemon has left."""
        daemon = os.pidfd_open(int(self.status("pid")))
        until(lambda: subprocess.run(["umount", self.root], stderr=subprocess.DEVNULL).returncode == 0)
        select.select([daemon], [], [])
        os.close(daemon)

    def status(self, key: str) -> str:
        return dict(line.partition(" ")[::2] for line in (self / "status").read_text().splitlines())[key]

    def daemon(self, key: str) -> int:
        """A number from its /proc/PID/status."""
        return int(Path(f"/proc/{self.status('pid')}/status").read_text().split(f"{key}:")[1].split()[0])

    def memory(self) -> int:
        return self.daemon("RssAnon") * 1024

    def submit(self, name: str, text: str) -> Path:
        """Gives the job's directory."""
        (self / f"submit/{name}").write_text(text)
        return self / f"jobs/{(self / f'submit/{name}').read_text().strip()}"

    def fill(self, count: int, text: str = HELD) -> None:
        """Submits jobs with the shell's printf, until all have IDs."""
        stem = self / f"me/submit/{time.monotonic_ns()}-"
        shell('for ((n = 1; n <= $2; n++)); do printf %s "$3" >"$1$n"; done', stem, str(count), text)
        # Behind a long backlog, a read gives up and names a stand-in for the ID.
        until(lambda: Path(f"{stem}{count}").read_text().strip().isdigit())

    def count(self, state: str) -> int:
        return len(os.listdir(self / f"me/by-state/{state}"))


def reads_command(path: Path, seconds: float, per_second: int = 0) -> list[Word]:
    return [program("tests/bench/bench-reads"), path, str(seconds), str(per_second)]


def samples_from(*command: Word) -> list[float]:
    return [float(line) for line in run(*command).split()]


def park(paths: list[Path], user: str = "root") -> "subprocess.Popen[str]":
    """Starts a waiter for each path. The next line of the process is the time at which all had woken."""
    waiters = start(*as_user(user), program("tests/bench/bench-waiters"), *paths)
    said = next_line(waiters)
    assert said == "parked", said
    return waiters


@contextmanager
def repeating(commands: str, *arguments: Word, user: str = "root") -> Iterator[None]:
    """Runs shell commands again and again meanwhile, and fails if they do."""
    words = [*as_user(user), "bash", "-ec", f"while :; do {commands}; done", "bash", *arguments]
    loop = subprocess.Popen(words, stdout=subprocess.DEVNULL, start_new_session=True)
    yield
    assert loop.poll() is None, f"failed: {commands}"
    os.killpg(loop.pid, signal.SIGKILL)
    loop.wait()
