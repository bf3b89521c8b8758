"""The stand-in's jobs, hosts and reservations, and its scheduler. Jobs are real processes."""
import os
import pwd
import re
import signal
import subprocess
import time

SLOTS = 8
hosts = {name: None for name in (os.uname().nodename, "node2")}  # to the comment that closed it
reservations = {}  # name: (hosts, users, window)
jobs = []  # those that bjobs lists
history = []  # those that bhist lists
ibm = True
spool = None


class Job:
    def __init__(self, number, index, caller, script, flags):
        self.number, self.index, self.caller, self.script, self.flags = number, index, caller, script, flags
        self.id = f"{number}[{index}]" if index else str(number)
        self.status = "PSUSP" if "-H" in flags else "PEND"
        self.stopped_by = caller.uid
        self.submitted = time.time()
        self.events = []
        self.reset()

    def reset(self):
        self.process = self.host = self.started = self.ended = self.end = self.term = self.kill_at = None
        self.megabytes = 4
        self.why = "New job is waiting for scheduling"

    def log(self, text):
        self.events.append((time.time(), text))

    def slots(self):
        return int(self.flags.get("-n", 1))

    def send(self, number):
        try:
            os.killpg(self.process.pid, number)
        except ProcessLookupError:
            pass

    def start(self, host):
        self.status, self.host, self.started = "RUN", host, time.time()
        account, path = pwd.getpwuid(self.caller.uid), f"{spool}/{self.number}.{self.index}"
        with open(path + ".shell", "wb", opener=lambda name, how: os.open(name, how, 0o700)) as file:
            file.write(self.script)
        os.chown(path + ".shell", account.pw_uid, -1)
        environment = dict(self.caller.environment, HOME=account.pw_dir, USER=account.pw_name,
                           LSB_JOBID=str(self.number), LSB_JOBINDEX=str(self.index), LSB_JOBFILENAME=path)
        output, error = (self.flags.get(flag, "").replace("%J", str(self.number)).replace("%I", str(self.index))
                         for flag in ("-o", "-e"))
        shell = 'exec >>"${1:-/dev/null}" 2>>"${2:-${1:-/dev/null}}"; trap : HUP INT TERM USR1 USR2; "$0.shell"; exit $?'
        self.process = subprocess.Popen(
            ["/bin/sh", "-c", shell, path, output, error], env=environment, umask=self.caller.umask,
            cwd=self.caller.cwd if os.path.isdir(self.caller.cwd) else "/tmp", start_new_session=True,
            user=account.pw_uid, group=account.pw_gid, extra_groups=os.getgrouplist(account.pw_name, account.pw_gid))
        self.log(f"Dispatched to <{host}>;")

    def terminate(self, term, first=signal.SIGINT):
        self.term = term
        if not self.process or self.ended:
            return self.finish(None)
        self.send(first)
        self.send(signal.SIGCONT)
        self.kill_at = time.time() + 0.5

    def finish(self, code):
        self.status, self.ended = "DONE" if code == 0 else "EXIT", time.time()
        self.end = ("Exited" if code is None else "Done successfully" if code == 0 else
                    f"Exited with exit code {code}" if code > 0 else f"Exited by signal {-code}")
        self.end += "" if code is None else ". The CPU time used is 0.1 seconds"
        self.log(self.end + ";")
        if ibm and self.term and code != 0:
            self.log(f"Completed <exit>; {self.term}: job killed;")

    def watch(self):
        if self.kill_at and time.time() > self.kill_at:
            self.send(signal.SIGKILL)
        if self.process.poll() is not None and self.status != "UNKWN":
            if self.term:
                self.send(signal.SIGKILL)
            self.finish(self.process.returncode)


def named(word, among=None):
    return [job for job in (jobs if among is None else among) if word in (job.id, str(job.number))]


def is_met(condition, finally_):
    """Whether the dependency holds now, or with `finally_` whether it still can."""
    tests = {"done": lambda job: job.status == "DONE", "exit": lambda job: job.status == "EXIT",
             "ended": lambda job: job.ended, "started": lambda job: job.started}

    def term(test, word):
        return all(tests[test](job) or (finally_ and not job.ended) for job in named(word))

    return any(all(term(*found) for found in re.findall(r"(\w+)\(([\d\[\]]+)\)", choice))
               for choice in condition.split("||"))


def used(host):
    return sum(job.slots() for job in jobs if job.host == host and not job.ended)


def place(job):
    """Starts the job, or returns why it waits."""
    flags = job.flags
    heeded = "-w" in flags and (ibm or time.time() > job.submitted + 0.3)  # volclava looks at it late
    if heeded and not is_met(flags["-w"], True):
        if "-ti" in flags:
            job.terminate("TERM_ORPHAN_SYSTEM")
        return "Dependency condition invalid or never satisfied"
    if heeded and not is_met(flags["-w"], False):
        return "Job dependency condition not satisfied"
    if flags.get("-b", 0) > time.time():
        return "The job has a specified start time"
    limit = re.search(r"\]%(\d+)", flags.get("-J", ""))
    if limit and sum(1 for other in named(str(job.number)) if other.host and not other.ended) >= int(limit[1]):
        return "The job array has reached its running element limit"
    for host in hosts:
        holder = next((name for name, held in reservations.items() if host in held[0]), None)
        if hosts[host] is None and holder == flags.get("-U") and used(host) + job.slots() <= SLOTS:
            return job.start(host)
    return "Not enough job slot(s)"


def schedule():
    for job in jobs:
        if job.process and not job.ended:
            job.watch()
        elif job.ended and (job.term or "").startswith("TERM_REQUEUE") and time.time() > job.ended + 0.3:
            job.reset()
            job.status = "PEND"
            job.log("Pending: Job has been requeued;")
    for job in jobs:
        if job.status == "PEND":
            job.why = place(job)
