"""LSF's commands, as far as jobfs uses them. Each takes the caller and its arguments."""
import itertools
import re
import shlex
import signal
import subprocess
import time

import batch
import formats

IBM_ONLY = "-rn -ti -wa -wt -U -X -oo -eo -cwd -env".split()
numbers = itertools.count(101)
faults = {}  # from a command to what goes wrong with it


class Refusal(Exception):
    pass


def read_flags(words, switches):
    flags, words = {}, list(words)
    while words and words[0].startswith("-"):
        flag = words.pop(0)
        if flag in IBM_ONLY and not batch.ibm:
            raise Refusal(f"illegal option -- {flag}")
        value = "" if flag in switches.split() else words.pop(0)
        flags[flag] = f"{flags[flag]} {value}" if flag == "-R" and flag in flags else value
    return flags, words


def read_begin(caller, flags):
    """Turns -b into Unix time. As in volclava, a time that has passed is tomorrow's, and -bn does not work."""
    if "-b" in flags:
        *day, hour, minute = flags["-b"].split(":")
        when = int(subprocess.check_output(["/bin/date", "+%s", "-d", f"{'/'.join(day)} {hour}:{minute}"],
                                           env={"TZ": caller.environment.get("TZ", "")}))
        flags["-b"] = when if when > time.time() else when + 86400
    elif "-bn" in flags and not batch.ibm:
        del flags["-bn"]
        flags["-b"] = 2**32


def bsub(caller, words):
    script, switches = caller.read(), "-H -r -rn -x -N -B -ti"
    own = shlex.split(" ".join(re.findall(r"(?m)^#BSUB (.*)", script.decode(errors="replace"))))
    flags = read_flags(own, switches)[0] | read_flags(words, switches)[0]
    read_begin(caller, flags)
    if flags.get("-q", "normal") not in ("normal", "short"):
        raise Refusal(f"{flags['-q']}: No such queue. Job not submitted.")
    if int(flags.get("-n", 1)) > batch.SLOTS:
        raise Refusal("Too many processors requested. Job not submitted.")
    for parent in re.findall(r"\(([\d\[\]]+)\)", flags.get("-w", "")):
        if not batch.named(parent):
            raise Refusal(f"{parent}: No matching job found. Job not submitted.")
    indices = [index for first, last, step in re.findall(r"[\[,](\d+)-?(\d*):?(\d*)", flags.get("-J", ""))
               for index in range(int(first), int(last or first) + 1, int(step or 1))]
    if indices and not 0 < min(indices) <= max(indices) <= 1000:
        raise Refusal("Job array index error. Job not submitted.")
    number = next(numbers)
    made = [batch.Job(number, index, caller, script, dict(flags)) for index in indices or [0]]
    batch.jobs += made
    batch.history += made
    caller.say(f"Job <{number}> is submitted to default queue <normal>.")


def listed(caller, flags, ids, among):
    if ids:
        return [job for word in ids for job in batch.named(word, among)]
    return [job for job in among if flags.get("-u") == "all" or job.caller.uid == caller.uid]


def bjobs(caller, words):
    flags, ids = read_flags(words, "-a -UF")
    found = listed(caller, flags, ids, batch.jobs)
    caller.out += formats.RULE.join(map(formats.current, found))
    for word in ids:
        if not batch.named(word):
            caller.complain(f"Job <{word}> is not found")
    if not found and not ids:
        raise Refusal("No job found")


def bhist(caller, words):
    found = listed(caller, *read_flags(words, "-a -l"), batch.history)
    caller.out += formats.RULE.join(map(formats.past, found)) or "No matching job found\n"
    caller.status = 0 if found else 255


def changeable(caller, ids, ended=False):
    for word in ids:
        if not batch.named(word):
            caller.complain(f"Job <{word}>: No matching job found")
        for job in batch.named(word):
            if caller.uid not in (0, job.caller.uid):
                caller.complain(f"Job <{job.id}>: User permission denied")
            elif job.ended and not ended:
                caller.complain(f"Job <{job.id}>: Job has already finished")
            else:
                yield job


def bkill(caller, words):
    flags, ids = read_flags(words, "")
    for job in changeable(caller, ids):
        job.log(f"Signal <{flags.get('-s', 'KILL')}> requested by user or administrator <{caller.name}>;")
        if flags.get("-s", "KILL") == "KILL":
            job.terminate("TERM_OWNER" if caller.uid == job.caller.uid else "TERM_ADMIN")
        elif job.process:
            job.send(signal.Signals["SIG" + flags["-s"]])
        else:
            caller.complain(f"Job <{job.id}>: Job has not started yet")


def bstop(caller, ids):
    for job in changeable(caller, ids):
        job.status, job.stopped_by = "USUSP" if job.process else "PSUSP", caller.uid
        if job.process:
            job.send(signal.SIGSTOP)


def bresume(caller, ids):
    for job in changeable(caller, ids):
        job.status = "RUN" if job.process else "PEND"
        if job.process:
            job.send(signal.SIGCONT)


def brequeue(caller, words):
    for job in changeable(caller, read_flags(words, "-a")[1], ended=True):
        if not job.process and not job.ended:
            caller.complain(f"Job <{job.id}> : Job has not started yet")
            continue
        job.log(f"Signal <REQUEUE_PEND> requested by user or administrator <{caller.name}>;")
        if job.ended:
            job.reset()
            job.status = "PEND"
        else:
            job.terminate("TERM_REQUEUE_OWNER")


def bmod(caller, words):
    flags, (word,) = read_flags(words, "-Wn -Mn -bn")
    read_begin(caller, flags)
    for job in changeable(caller, [word]):
        if "-U" in flags and job.caller.name not in batch.reservations[flags["-U"]][1]:
            raise Refusal("User cannot use the reservation. Job not modified.")
        job.flags = {flag: value for flag, value in (job.flags | flags).items() if flag + "n" not in flags}


def bhosts(caller, words):
    flags, names = read_flags(words, "-w -l -X")
    if "-l" in flags:
        caller.out += "".join(f"HOST  {name}\n\nADMIN ACTION COMMENT:  {batch.hosts[name]}\n\n" for name in names)
        return
    caller.say("HOST_NAME          STATUS          JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV ")
    for name, comment in batch.hosts.items():
        used = batch.used(name)
        status = "closed_Adm" if comment is not None else "ok" if used < batch.SLOTS else "closed_Full"
        caller.say(f"{name:18} {status:15}    - {batch.SLOTS:6} {used:6} {used:6}      0      0      0")


def as_administrator(caller, words, switches=""):
    if caller.uid:
        raise Refusal("User permission denied")
    return read_flags(words, switches)


def badmin(caller, words):
    flags, names = as_administrator(caller, words[1:])
    batch.hosts.update({name: flags.get("-C", "") if words[0] == "hclose" else None for name in names})


def brsvs(caller, _):
    if not batch.reservations:
        raise Refusal("No reservation found")
    caller.say("RSVID        TYPE      USER       NCPUS          RSV_HOSTS     TIME_WINDOW")
    for name, (hosts, users, window) in batch.reservations.items():
        caller.say(f"{name:12} user {' '.join(users):>10} 0 / {batch.SLOTS * len(hosts)} {hosts[0]}:0 / 8  {window} *")
        caller.out += "".join(f"{'':45}{host}:0 / 8\n" for host in hosts[1:])


def brsvadd(caller, words):
    flags, _ = as_administrator(caller, words, "-nosusp")
    window = "-".join("/".join(flags[flag].split(":")[-4:]) for flag in ("-b", "-e"))
    batch.reservations[flags["-N"]] = (flags["-m"].split(), flags["-u"].split(), window)


def brsvmod(caller, words):
    flags, (name,) = as_administrator(caller, words)
    batch.reservations[name][1][:] = flags["-u"].split()


def brsvdel(caller, words):
    del batch.reservations[as_administrator(caller, words)[1][0]]


def bfault(_, words):
    """Not LSF's: it brings about what a test cannot cause or wait for.

    bfault COMMAND down|empty|cut|lost|hung|none     how that command answers from now on
    bfault ID UNKWN|SSUSP|RUN|runlimit|memlimit      what befalls the job
    bfault ID purged|forgotten                       it leaves bjobs, or bhist too
    """
    subject, fault = words
    faults[subject] = fault
    for job in batch.named(subject):
        if fault == "runlimit":
            job.started -= 60 * int(job.flags["-W"])
            job.events = [(job.started, text) for _, text in job.events]
            job.terminate("TERM_RUNLIMIT", signal.SIGUSR2)
        elif fault == "memlimit":
            job.megabytes = 9999
            job.terminate("TERM_MEMLIMIT")
        elif fault in ("purged", "forgotten"):
            batch.jobs.remove(job)
            if fault == "forgotten":
                batch.history.remove(job)
        else:
            job.status = fault
