"""A stand-in for LSF: server.py DIR ibm|volclava. Each call is a line in DIR/calls.

Its answers follow those of volclava, and for `ibm` recordings of IBM's LSF and its command reference."""
import os
import pwd
import re
import signal
import socket
import struct
import sys

import batch
import commands


class Caller:
    def __init__(self, connection):
        pid, self.uid, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        self.proc, self.name = f"/proc/{pid}/", pwd.getpwuid(self.uid).pw_name
        self.words, variables = (os.fsdecode(self.read(name)).split("\0")[:-1] for name in ("cmdline", "environ"))
        self.environment = dict(variable.split("=", 1) for variable in variables)
        self.umask = int(re.search(rb"Umask:\s*(\d+)", self.read("status"))[1], 8)
        self.cwd = os.readlink(self.proc + "cwd")
        self.out, self.err, self.status = "", "", 0

    def read(self, name="fd/0"):
        with open(self.proc + name, "rb") as file:
            return file.read()

    def say(self, line):
        self.out += line + "\n"

    def complain(self, line):
        self.err += line + "\n"
        self.status = 255


def run(caller, name, fault):
    if caller.words[1:] == ["-V"]:
        return caller.say("IBM Spectrum LSF stand-in 10.1.0.15, May 13 2025" if batch.ibm else "volclava stand-in 2.2")
    if fault == "down":
        return caller.complain("Failed in an LSF library call: LIM is down; try later")
    try:
        getattr(commands, name)(caller, caller.words[1:])
    except commands.Refusal as refusal:
        caller.complain(str(refusal))
    if fault in ("empty", "cut"):
        caller.out, caller.err, caller.status = caller.out[:0 if fault == "empty" else len(caller.out) // 2], "", 0
    if fault == "lost":
        caller.out = ""
        caller.complain("Failed in an LSF library call: Communication time out")


def serve(connection, calls, hung):
    caller = Caller(connection)
    name = os.path.basename(caller.words[0])
    print(name, *caller.words[1:], file=calls, flush=True)
    if commands.faults.get(name) == "hung":
        return hung.append(connection)
    run(caller, name, commands.faults.get(name))
    for fd, text in (("fd/1", caller.out), ("fd/2", caller.err)):
        with open(caller.proc + fd, "ab") as file:
            file.write(os.fsencode(text))
    connection.send(bytes([caller.status]))


def main(directory, edition):
    batch.ibm, batch.spool = edition == "ibm", directory + "/spool"
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # jobs would inherit that it is ignored
    listener = socket.create_server(directory + "/socket", family=socket.AF_UNIX)
    os.chmod(directory + "/socket", 0o666)
    calls, hung = open(directory + "/calls", "w", errors="replace"), []
    while True:
        listener.settimeout(0.05 if any(job.status != "PSUSP" and (job.term or not job.ended) for job in batch.jobs) else None)
        try:
            serve(listener.accept()[0], calls, hung)
        except (OSError, IndexError, TypeError) as error:  # a timeout, or the caller was killed
            if not isinstance(error, TimeoutError):
                print(repr(error), flush=True)
        batch.schedule()


main(*sys.argv[1:])
