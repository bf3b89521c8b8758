jobfs(1)

# NAME

jobfs - mount a batch system as a tree of files

# SYNOPSIS

*jobfs* [*-f*] [*-o* _OPTION_,...] _MOUNTPOINT_

*fusermount3 -u*[*z*] _MOUNTPOINT_

# DESCRIPTION

*jobfs* mounts the tree that *jobfs*(7) describes. It returns once the mount
answers. If it fails, it names the cause and leaves nothing mounted. A mount
point that a crash left behind is recovered.

Unmounting stops no job. The next mount finds the same records, and learns what
happened meanwhile. On a system that allows users no namespaces, raising inotify
events keeps a user's mount busy for moments; *fusermount3 -uz* always works.

# OPTIONS

*-f*, *--foreground*
	Stay in the foreground, and write messages to standard error.

*-o* _OPTION_,...
	Mount options. This may be repeated, and the later one wins.

*-h*, *--help*
	List the options.

*-V*, *--version*
	Print the version.

# MOUNT OPTIONS

A _TIME_ is a number with a unit, such as *30s*, *5m*, *2h* or *7d*; one of sbatch's
forms, in which a bare number is minutes; or *unlimited*.

*backend=local*|*slurm*|*lsf*|*prrte*
	What runs the jobs. The default is *slurm* or *lsf* if this host is
	configured for it, even while the scheduler is down, and otherwise *local*.

*state=*_DIRECTORY_
	Where records are kept; see *FILES*. One daemon uses it at a time.

*scope=mine*|*all*
	Whose jobs to follow. The default is *mine*, or *all* with *allow_other*.

*poll=*_SECONDS_
	How often to ask the scheduler, from 0.1 to 3600. The default is 2. It
	stretches so that the questions take at most a fiftieth of the time, and to
	15 seconds while no job is live and nobody reads.

*keep=*_TIME_
	How long an ended job stays. The default is *7d*. A group's members stay until
	its last one expires. With *scope=all*, a job that was neither submitted nor
	linked here stays at most an hour.

*allow_other*
	One mount for all users, on which each acts with their own rights. It needs
	root, and *slurm* or *lsf*.

*slots=*_N_
	For *local*: how many CPUs to hand out, which may be more than there are. The
	default is those that the daemon may use.

*submit=auto*|*api*|*sbatch*
	For *slurm*: how to submit. *auto*, the default, calls Slurm's library where
	that gives the same job as *sbatch*(1), and runs sbatch otherwise.

*push=auto*|*off*
	For *slurm*: whether the controller reports ends at once. The default is
	*auto*.

*dvm=*_URI_FILE_
	For *prrte*: the runtime to attach to. The default is the user's only one.

*images=*_DIRECTORY_
	The boot images for blocks. The default is _SYSCONFDIR_/jobfs/images.

*boot_timeout=*_TIME_
	How long an image may run. The default is *30m*.

*quota=*_SIZE_
	How much each user may keep of scripts and environments, such as *500M*, or
	*0* for no limit. The default is *4G* with *allow_other*, and otherwise *0*.

*notify=on*|*off*
	Whether changes raise inotify events. The default is *on*.

*log=*_FILE_
	Append messages to this file, by default *log* in the *state=* directory. Without
	*-f* they go to syslog too.

Of the generic options of *mount*(8), *ro*, *noexec* and *noatime* take effect,
and others such as *defaults*, *nofail* and *\_netdev* are accepted. The mount
is always *nosuid* and *nodev*.

# SIGNALS

On *SIGTERM*, *SIGINT* or *SIGHUP* jobfs unmounts, hands the submissions that it has
accepted to the scheduler, and exits. Waiting readers get an error, never an end
of file.

# EXIT STATUS

0 if the mount answers or, with *-f*, once it has been unmounted. 1 otherwise.

# ENVIRONMENT

*XDG_STATE_HOME*
	The base of the default *state=*.

*NOTIFY_SOCKET*
	Where to tell systemd that the mount is ready.

Each backend reads its scheduler's usual variables, such as *SLURM_CONF*. No
variable of the daemon's reaches a job.

# FILES

~/.local/state/jobfs/_HOST_-_BACKEND_[-_CLUSTER_]/
	The default *state=*. For root it is under /var/lib/jobfs. It holds scripts and
	environments, and is private to its owner.

jobs.db
	The records, in that directory: an SQLite database whose *user_version* is its
	format, now 1. An older format is migrated at the mount. A newer or damaged one
	is refused and left as it is.

# SEE ALSO

*jobfs*(7), *mount.jobfs*(8), *fusermount3*(1), and the pages in
_PREFIX_/share/doc/jobfs.
