jobfs(7)

# NAME

jobfs - the files through which jobs are submitted, watched and controlled

# SYNOPSIS

```
cp train.sh ~/jobs/submit/train
cat ~/jobs/named/train/state
echo 'signal USR1' >~/jobs/named/train/ctl
cat ~/jobs/named/train/wait/ok && echo next
inotifywait -m -e create ~/jobs/me/by-state/failed
```

# THE TREE

```
README        a screen of help
status        the backend, whether it answers, and what it can do
jobs/ID/      a job
users/USER/   a user's jobs, as a set
blocks/NAME/  a reserved part of the machine
nodes/NAME/   a node
me            a link to the caller's users/USER
submit  named  groups
              links into me/
queue  queue.json  by-state/  wait/events
              as in a set, for all jobs that the caller may see
```

A file of one value ends in a newline, and is empty while the value is unknown.
*status*, *info* and *usage* have a key, a space and a value on each line. Times
are UTC, as in 2027-01-02T17:58:50Z. Control characters and backslashes in
users' text are escaped.

Each open gives one consistent snapshot, and reading changes nothing. A value
that is older than the poll interval is fetched first; if the scheduler does not
answer, the last known one is given within two seconds. A file's mtime is when
its value last changed. A short file reports a size of 4096, so *tar*(1) pads it
with NULs; copy with *cp*(1).

These are the keys of *status*; a backend may add its own:

*jobfs*, *backend*, *version*, *scope*
	The version of jobfs, the backend and its scheduler's version, and whose jobs
	are followed.

*reachable*, *trouble*, *age_seconds*
	Whether the scheduler answers, why not, and how old the last listing is.

*store*
	*ok*, or why records cannot be written.

*jobs*, *live*, *waiters*, *polls*, *events_due*
	Counts: jobs, those that are live, open wait files, polls so far, and inotify
	events that are yet to be raised.

*commands*, *features*
	What this backend can do.

*pid*, *backend_pid*, *notifier_pid*
	The processes.

# SUBMITTING

Write a script to *submit/*_NAME_ with any program. The last close submits it,
once. A user's jobs reach the scheduler in the order they were closed, and after
the close every read, wait and command sees the new job.

*cat submit/*_NAME_
	Prints the job's ID, or fails with *EINVAL* if it was rejected. A program can
	also open the file read-write, write, and read the ID.

*named/*_NAME_
	A link to the job that was last submitted under that name. Writing the name
	again makes a new job and leaves the earlier one alone.

*cp -n*, *set -C*, *O_EXCL*
	Submit only if the name is unused, so a script can be run again safely.

*rm submit/*_NAME_
	Forgets the name. The job goes on.

*touch* does nothing. Appending, renaming and names that start with a dot are
refused, so that editors and rsync submit nothing by accident.

A submission is rejected if the scheduler or an option refuses it, if it is
empty, holds a NUL byte or is over 4 MiB, or if its writer is killed. It then
becomes a job such as *jobs/r1*, in state *rejected* and with the cause in
*reason*, so waits on its name fail. *cp* reports the failure itself; *echo*
cannot. A submission that the scheduler has not answered in 30 seconds is
*jobs/s1*, *jobs/s2* and so on, until its ID is known, and *cat submit/*_NAME_ prints
that meanwhile.

The job gets the writer's user, groups, working directory, umask, limits and
environment. A working directory inside the mount is replaced by the user's home.
Linux shows only the environment that a program started with: *cp* and *cat* carry
the shell's current one, but a builtin such as *echo* carries the one that its
shell began with.

A byte-order mark and CRLF line ends are removed. A script without *#!* runs under
/bin/sh. The job is called _NAME_ unless an option says otherwise.

## Options

Options are those of *sbatch*(1), on every backend. They are read from *#SBATCH*
lines, *#JOBFS* lines, *SBATCH\_*\* variables and the variable *JOBFS_OPTIONS*, and
the later source wins. Words after *--* are the script's arguments:

```
JOBFS_OPTIONS='-t 5 -- sample7' cp align.sh submit/sample7
```

jobfs adds these. The page options.md lists all options, and what each backend
does with them.

*--after=*_NAME_,...
	Start when those jobs are *done*, and be *cancelled* if one is not. The names are
	looked up once, beside the one being written.

*--after-any=*_NAME_,...
	Start when they have ended in any way.

*--env=*_KEY_=_VALUE_
	Set a variable.

*--block=*_NAME_, *--image=*_NAME_
	See *BLOCKS*.

*--launch*
	See *STEPS*.

# JOBS

_ID_ is the scheduler's own. Jobs that were submitted by other means appear too,
and looking up an ID that is not listed asks the scheduler and its accounting. If
an ID is used again, the older job becomes _ID_*~1* and keeps its names.

*state*
	While it is live: *pending*, *held*, *starting*, *running*, *suspended*, *ending*,
	or *unknown* if the scheduler has lost touch with it.

	Once it has ended: *done*, *failed*, *cancelled*, *timeout*, *rejected*, or *lost* if
	it is gone and nothing knows its result. A job that the scheduler requeues has
	not ended. A final state changes only on *requeue*, or when the result of a lost
	job turns up.

*reason*, *native_state*
	Why it waits or how it ended, such as *out-of-memory*; and the scheduler's own
	word for its state.

*exit*
	Exists once it has ended, and is 0 only for *done*. Otherwise it is the script's
	status, 128 plus a signal's number, 124 for *timeout*, or 125 if there is no
	failing code.

*name*, *user*, *partition*, *submitted*, *started*, *ended*, *nodes*
	One value each; *nodes* has a host on each line.

*info*, *info.json*
	All of those, with resources, limits, priority and restarts.

*usage*
	Those of *wall_seconds*, *cpu_seconds*, *max_rss_bytes* and *max_vm_bytes* that the
	scheduler measures.

*script*, *environment*
	As submitted, if that was through this mount. Only the owner may read them.

*events*
	Its history: a number, the time, the ID, the event and a detail, with tabs
	between. The numbers only grow, across jobs and restarts.

*stdout*, *stderr*, *workdir*, *block*
	Links.

*ctl*, *wait/*
	See *COMMANDS* and *WAITING*.

*steps/*, *submit/*, *named/*
	See *STEPS*.

*tasks/*_N_*/*
	An array's tasks, which are jobs, and can be reached as in *jobs/7\_3*. The
	array itself is a set too.
	It is *running* from its first start to its last end. Then it is
	*done* if all tasks are, and otherwise as its lowest task that is not.

*components/*_N_*/*
	The parts of a heterogeneous job.

# COMMANDS

Write commands to *ctl*, one on a line and in either case. The write returns when
the scheduler has answered, and the next read shows the effect. Reading *ctl*
lists the commands that work there.

*cancel*
	End it. This succeeds if it has already ended.

*signal* _SIG_ [*steps*|*batch*|*all*|*rank=*_N_]
	_SIG_ is *USR1*, *SIGUSR1* or *10*. By default it goes to the running steps if
	there are any, and otherwise to the script, with its children on
	*local*. It is delivered at most once.

*hold*, *release*, *suspend*, *resume*, *requeue*
	As in the scheduler.

*set* _OPTION_...
	Change a live job: *set --time=2:00:00*.

*retry* [_OPTION_...]
	Submit an ended job again with the same script and environment, and move its
	names to the new job: *retry --mem=8G*.

*refresh*
	Ask the scheduler now.

*forget*
	Drop an ended job's record. Looking its ID up brings the job back for as long as
	the scheduler knows it.

A failed write leaves its whole message in *me/error*, and gives one of these:

[[ *EINVAL*
:< The command or its argument is wrong.
|  *EPERM*
:  The scheduler or jobfs does not let you.
|  *EBUSY*
:  It is in the wrong state.
|  *ESRCH*
:  It has ended.
|  *ENOTSUP*
:  This backend cannot do that.
|  *EHOSTDOWN*
:  The scheduler does not answer.

# WAITING

Only the files in *wait/* block. They are left out of its listing, so programs
that walk the tree always finish. Any number of readers may wait, before or after
the fact. A signal interrupts a wait, *poll*(2) works, and *O_NONBLOCK* gives
*EAGAIN*.

*wait/end*
	A line for each job or array task as it ends, with its ID, state, exit and name
	between tabs; then the end of the file, once all have ended. On a set, one line
	is a wait for any member and the whole file a wait for all, including those that
	join meanwhile. For a user it covers the jobs that were live at the open, and
	later ones.

*wait/ok*
	When all have ended, *ok* if all are *done*, and otherwise *ECANCELED*. An empty
	group gives *ENOENT*. A user has none, since old failures would decide it.

*wait/start*
	*ok* when all have started, or *ECANCELED* if one ended without starting.

*wait/stdout*, *wait/stderr*
	A job's or step's output from its first byte, as it is written, to its end. After
	a requeue it goes on with the new run. *wait/stderr* is empty if both streams go
	to one file.

*wait/events*
	The history, then each event, until all have ended. For a user and at the top it
	never ends.

In bash, *read -t* does not time out on these files and *$(<FILE)* ignores their
errors. Use *timeout 60 cat FILE*. The *cat* of uutils 0.0.17 ignores errors too, so
with it test that the output of *wait/ok* is *ok*.

# WATCHING

Changes raise *inotify*(7) events, whether or not anybody reads.

- A file such as *state* or *queue* gets *MODIFY* and *CLOSE_WRITE*.
- A job's directory gets *CREATE* for *exit* when the job ends.
- *jobs/*, *steps/*, *tasks/*, *blocks/*, *named/* and *by-state/*_STATE_*/* get *CREATE* and
  *DELETE*.

The new value can be read when its event arrives. Changes to one file may merge,
but the last is never dropped. A state that comes and goes between two polls of
the scheduler is not seen.

# SETS

*users/*_USER_*/*, *groups/*_NAME_*/* and arrays are sets.

*queue*, *queue.json*
	The members, as a table with live jobs first, or as an array of their
	*info.json*. Only the table's last column, the name, can hold spaces.

*by-state/*_STATE_*/*
	A link for each member in that state. There are also *live*, *ended* and *not-ok*.

*ctl*
	Gives a command to the members that it fits, and fails if it fits none. *requeue*
	takes those that have started and not ended, and *retry* those that are not
	*done*. *state=* narrows the choice: *cancel state=pending,held*.

*wait/*, *events*
	As for a job, over all members.

*submit/*, *named/*
	Each user and each group has names of its own.

*error*
	A user's last refused command or submission.

## Groups

*mkdir groups/*_NAME_ makes a group, which outlives the mount. Its members are the
jobs behind its names: those submitted through it, and those linked in with
*ln -s* _ID_ *groups/*_NAME_*/named/*_OLD_. Writing a name again replaces that member,
or fails with *EBUSY* while the member is live.

*set --max-running=*_N_ releases only _N_ members at a time; the others are *pending*
with the reason *max-running*. *forget* drops the ended members, and *rmdir*
removes a group that has no live member.

# STEPS

*jobs/*_ID_*/steps/*_N_*/* is a step, with a job's files where they apply. Its *ranks*
lists each process with its node, pid, state, exit status and CPUs. The script
itself is step *batch*. *cancel* and *signal* reach that step alone.

Writing a script to a running job's *submit/*_NAME_ launches it as a step, as soon
as the job has CPUs free. It runs *--ntasks* times, with *JOBFS_RANK* and *JOBFS_SIZE*
set, and is bound by *--cpu-bind=cores*|*sockets*|*none*. When one process fails the
others are ended, unless *--kill-on-bad-exit=0*; the step reports the first failure.
A job submitted with *--launch* runs its own script that way, as step *0*.

On Slurm without accounting, a step that the job started itself ends *lost*, with
the reason *no-accounting*. That does not affect the job.

# BLOCKS

A block is a part of the machine that is booted for certain users: a reservation
on Slurm and LSF, and a set of CPUs on *local*. Reservations made by other means
appear too. The scheduler decides who may change them. *mkdir blocks/*_NAME_ defines
one, and *rmdir* removes a free one.

*state*
	*free*, *booting*, *ready*, *busy*, *freeing* or *error*.

*nodes*
	Writable while it is free: hosts such as *n[1-2]*, or on *local* CPUs such as *0-3*
	or *package:1*.

*users*
	Writable: who may run in it. At first that is its creator.

*image*
	Writable while it is free: the name of a program in the mount's *images=*, or
	nothing. It is run as _IMAGE_ *boot*|*free* _BLOCK NODES_, with the rights of whoever
	asked for the boot, or of the block's creator if a job did.

*ctl*
	*boot*; *free*, once its jobs have ended; *free now*, which cancels them;
	*set --time=*_TIME_; and *set --idle=*_TIME_, which frees it when idle for that long.

*wait/ready*, *wait/free*
	*wait/ready* gives *ECANCELED* if the boot fails.

*submit/*
	The caller's own *submit/*, with *--block* added.

*queue*, *queue.json*, *by-state/*, *reason*, *info*, *info.json*, *events*
	As elsewhere.

A job that is submitted to a free block, through its *submit/* or with *--block*, boots
it, and is *pending* with the reason *block-not-ready* meanwhile. One that asks for
another *--image* waits until the block is empty, then boots it again.
Overlapping blocks take turns. If a boot
fails or the block vanishes, its waiting jobs end *failed* with the reason
*boot-failed*.

# NODES

*nodes/*_NAME_*/* has *reason*, *info*, *info.json*, links in *jobs/*, and a *state* of *idle*,
*mixed*, *busy*, *draining*, *drained*, *down* or *booting*. Operators may write *drain*
_REASON_, *resume* or *reboot* to its *ctl*. The node that jobfs runs on also has
*topology*.

# SEE ALSO

*jobfs*(1), *sbatch*(1), *inotifywait*(1), and the pages and examples in
_PREFIX_/share/doc/jobfs.
