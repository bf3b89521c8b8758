#!/usr/bin/env bats
# Each stated limit can be reached, and is refused just beyond. The daemon keeps them for every backend.
# backends: local

load ../lib/jobfs

# open_until_refused PATTERN FLAGS: opens PATTERN with 0, 1... for {}, and prints how many opened, and the error.
open_until_refused() {
  timeout "$DEADLINE" python3 - "$@" <<'PROGRAM'
import errno, itertools, os, sys
flags = {"read": os.O_RDONLY, "create": os.O_WRONLY | os.O_CREAT}[sys.argv[2]]
for count in itertools.count():
    if count % 900 == 899:  # a process may have only so many, so another goes on
        if os.fork():
            sys.exit(os.wait()[1])
        os.closerange(3, 1000)
    try:
        os.open(sys.argv[1].format(count), flags)
    except OSError as error:
        print(count, errno.errorcode[error.errno])
        break
PROGRAM
}

@test "a script may be 4 MiB and no more" {
  { echo 'echo large; exit' && yes '# filler'; } | head -c $((4 << 20)) >script
  cp script "$M/submit/largest"
  prints "$M/named/largest" large
  echo >>script
  fails_with EFBIG cp script "$M/submit/larger"
  was_rejected larger '4 MiB'
}

@test "an endless writer is stopped" {
  fails_with EFBIG timeout "$DEADLINE" bash -c 'yes >"$M/submit/endless"'
  was_rejected endless '4 MiB'
}

@test "a command may be 4096 bytes and no more" {
  submit told true --hold
  fails_with E2BIG tell "$JOB" "$(printf '%-4097s' cancel)"
  holds "$JOB/state" held
  tell "$JOB" "$(printf '%-4095s' cancel)"
  holds "$JOB/state" cancelled
}

@test "a name may be 255 bytes and no more" {
  local name
  name=$(printf %0255d 0)
  submit "$name" true --hold
  holds "$M/named/$name/name" "$name"
  fails_with ENAMETOOLONG send "${name}0" true
  fails_with ENAMETOOLONG mkdir "$M/groups/${name}0"
}

@test "a user may have 256 submissions open" {
  run -0 open_until_refused "$M/submit/{}" create
  assert_output '256 EMFILE'
  eventually submit afterwards true --hold
  has_made 1
}

@test "a user may have 20,000 wait files open" {
  submit popular true --hold
  run -0 open_until_refused "$JOB/wait/end" read
  assert_output '20000 EMFILE'
  eventually would_wait "$JOB/wait/end"
}

@test "quota= bounds the scripts that a user keeps, across a remount, until they forget some" {
  remount_jobfs quota=1M
  { echo exit && yes '# filler'; } | head -c 600000 >script
  cp script "$M/submit/first"
  cp script "$M/submit/second"
  remount_jobfs quota=1M
  fails_with EDQUOT cp script "$M/submit/third"
  matches "$M/me/error" 'quota=.*forget'
  show "$M/me/wait/end"
  tell "$M/me" forget
  cp script "$M/submit/third"
  ends_as "$M/named/third" 'done'
}

@test "a writer waits while 1,000 submissions are unanswered, and none is lost" {
  local backend
  backend=$(status_of backend_pid)
  kill -STOP "$backend"
  background bash -c 'for n in {1..1010}; do echo "#JOBFS --hold" >"$M/submit/$n"; done'
  eventually matches "$M/status" '^jobs 1000$'
  eventually is_parked "$PID"
  kill -CONT "$backend"
  exits_with 0 "$PID"
  holds "$M/submit/1010" 1010
}
