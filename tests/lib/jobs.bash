# Submitting jobs, commanding them and waiting for them.

# A line for a script that keeps it running until the test calls open_gate.
export GATE='until [ -e go ]; do sleep 0.1; done'

open_gate() {
  touch "$WORK/go"
}

# send NAME COMMANDS [OPTION...]: writes a shell script to submit/NAME, or to NAME itself if that is a path.
send() {
  local file=$1
  [[ $file == */* ]] || file=$M/submit/$file
  JOBFS_OPTIONS=${*:3} timeout "$DEADLINE" tee "$file" >/dev/null <<<$'#!/bin/sh\n'"$2"
}

# submit NAME COMMANDS [OPTION...]: sends it, and sets $ID and $JOB, its directory.
submit() {
  local file=$1
  [[ $file == */* ]] || file=$M/submit/$file
  send "$@" && ID=$(show "$file") && export ID JOB=$M/jobs/$ID
}

# start NAME COMMANDS [OPTION...]: submits it, and waits until its script has really begun.
start() {
  local begun=$WORK/.begun-$RANDOM
  submit "$1" ": >$begun"$'\n'"$2" "${@:3}" && eventually test -e "$begun" && reaches "$JOB" running
}

# was_rejected NAME REGEX: the last submission under that name became a rejected job, for such a reason.
was_rejected() {
  local file=$1
  [[ $file == */* ]] || file=$M/submit/$file
  local job=${file%/submit/*}/named/${file##*/}
  fails_with EINVAL show "$file" && holds "$job/state" rejected && matches "$job/reason" "$2"
}

# rejects REGEX NAME COMMANDS [OPTION...]: sends it, and expects that.
rejects() {
  send "${@:2}" || true
  was_rejected "$2" "$1"
}

# has_made COUNT: the scheduler has got that many jobs from this test. Earlier tests' jobs may be listed too.
has_made() {
  tell "$M/me" refresh
  assert_equal "$(find "$M"/jobs/ -maxdepth 2 -path '*/jobs/[0-9]*/workdir' -lname "$WORK" | wc -l)" "$1"
}

# id_of NAME: the ID behind one of the caller's names.
id_of() {
  show "$M/submit/$1"
}

# row WORD...: joins them with tabs, as in wait/end.
row() {
  local IFS=$'\t'
  echo "$*"
}

# make_group NAME: sets $GROUP.
make_group() {
  export GROUP=$M/groups/$1
  mkdir "$GROUP"
}

# park FILE OUTPUT: starts a reader, sets $PID, and returns once that waits.
park() {
  background cat "$1" >"$2" 2>"$2.error"
  eventually is_parked "$PID"
}

# tell DIRECTORY COMMAND...: writes a command to its ctl.
tell() {
  timeout "$DEADLINE" tee "$1/ctl" >/dev/null <<<"${*:2}"
}

# requeue_now DIRECTORY: requeues a job, without the two minutes for which Slurm would then keep it back.
# A node refuses a run that starts in the second in which the last one ended.
requeue_now() {
  tell "$1" requeue || return
  [[ $BACKEND == slurm ]] || return 0
  reaches "$1" pending && tell "$1" set --begin=now+2
}

# reaches DIRECTORY STATE
reaches() {
  eventually holds "$1/state" "$2"
}

# ends_as DIRECTORY STATE [EXIT]: waits for the end of a job or step, and checks its result.
ends_as() {
  show "$1/wait/end" >/dev/null && holds "$1/state" "$2" && { (($# < 3)) || holds "$1/exit" "$3"; }
}

# prints DIRECTORY TEXT: it ends as done, with just that output.
prints() {
  ends_as "$1" 'done' 0 && eventually holds "$1/stdout" "$2"
}

# Frees the scheduler for the next test, as far as the mount still answers.
end_all_jobs() {
  local user
  for user in "$M"/users/*; do
    DEADLINE=10 tell "$user" cancel && DEADLINE=10 show "$user/wait/end"
  done &>/dev/null || true
}

export -f send submit tell reaches ends_as prints
