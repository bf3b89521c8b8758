"""The list of benchmarks. As a program, runs one inside tests/lib/isolate and prints each row as JSON."""

import dataclasses
import json
import os
import resource
import sys

import commands
import ends
import everyday
import launches
import scale

TABLES = {
    "Speed": [
        ends.ends,
        commands.state,
        commands.submit,
        commands.listing,
        commands.cancel,
        commands.calls,
        launches.local,
        launches.step,
        launches.prrte,
        launches.pilot,
    ],
    "Scale": [scale.crowd, scale.waiters, scale.array, scale.users, scale.idle],
    "Everyday work": [everyday.everyday, everyday.output],
}
BENCHMARKS = {benchmark.__name__: benchmark for table in TABLES.values() for benchmark in table}

if __name__ == "__main__":
    name, scratch = sys.argv[1:]
    os.chdir(scratch)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 1 << 15), most_files))
    for row in BENCHMARKS[name]():
        print(json.dumps(dataclasses.asdict(row)), flush=True)
