"""The long formats of bjobs and bhist."""
import time

import batch

RULE = "-" * 78 + "\n"


def dated(moment, text):
    return time.strftime("%a %b %e %H:%M:%S: ", time.gmtime(moment)) + text


def heading(job, status):
    name = job.flags.get("-J", "").split("[")[0] + (f"[{job.index}]" if job.index else "")
    command = job.script.decode(errors="replace").strip().replace("\n", ";")[:255]
    return (f"Job <{job.id}>, " + (f"Job Name <{name}>, " if name else "") +
            f"User <{job.caller.name}>, Project <{job.flags.get('-P', 'default')}>, {status}Command <{command}>")


def submission(job, queue):
    labels = {"-o": "Output File", "-e": "Error File", "-R": "Requested Resources", "-w": "Dependency Condition",
              "-U": "Reservation"}
    details = "".join(f", {label} <{job.flags[flag]}>" for flag, label in labels.items() if flag in job.flags)
    tasks = f", {job.slots()} Task(s)" if job.slots() > 1 else ""
    return dated(job.submitted, f"Submitted from host <login>{queue}, CWD <{job.caller.cwd}>{tasks}{details};")


def limits(job):
    lines = [" RUNLIMIT", f" {job.flags['-W']}.0 min"] if "-W" in job.flags else []
    return lines + ([" MEMLIMIT", f" {int(job.flags['-M'].rstrip('MB')) * 1024} K"] if "-M" in job.flags else [])


def current(job):
    lines = [heading(job, f"Status <{job.status}>, Queue <{job.flags.get('-q', 'normal')}>, "), submission(job, "")]
    stopper = "the user" if job.stopped_by == job.caller.uid else "LSF admin or root"
    if job.started:
        lines.append(dated(job.started, (f"[{job.index}] started" if job.index else "Started") +
                           f" {job.slots()} Task(s) on Host(s)" + f" <{job.host}>" * job.slots() +
                           f", Execution CWD <{job.caller.cwd}>;"))
    if job.ended:
        lines.append(dated(job.ended, job.end + "."))
        if batch.ibm and job.term and job.status == "EXIT":
            lines.append(dated(job.ended, f"Completed <exit>; {job.term}: job killed."))
    lines += {"PEND": [" PENDING REASONS:", f" {job.why}: 1 host;"],
              "PSUSP": [" PENDING REASONS:", f" The job was suspended by {stopper} while pending: 1 host;"],
              "USUSP": [" SUSPENDING REASONS:", f" The job was suspended by {stopper};"],
              "SSUSP": [" SUSPENDING REASONS:", " Host load exceeded threshold;"]}.get(job.status, [])
    lines += limits(job) + ([" MEMORY USAGE:", f" MAX MEM: {job.megabytes} Mbytes;"] if job.started else [])
    return "\n" + "\n".join(lines) + "\n\n SCHEDULING PARAMETERS:\n loadSched   -     -\n"


def wrapped(line):
    """As bhist does it: in the middle of words."""
    return "\n".join([line[:79]] + [" " * 21 + line[at:at + 58] for at in range(79, len(line), 58)])


def past(job):
    lines = [heading(job, ""), submission(job, f", to Queue <{job.flags.get('-q', 'normal')}>")] + limits(job)
    lines += [dated(*event) for event in job.events]
    ran = int((job.ended or time.time()) - job.started) if job.started else 0
    return ("\n" + "\n".join(map(wrapped, lines)) + "\n\nSummary of time in seconds spent in various states\n"
            f"  PEND     PSUSP    RUN      USUSP    SSUSP    UNKWN    TOTAL\n  0        0        {ran:<8} 0        0        0        {ran}\n")
