#!/usr/bin/env bats
# Commands to one job.

load ../lib/jobfs

@test "reading ctl lists the commands" {
  submit listed true --hold
  matches "$JOB/ctl" '^cancel'
  matches "$JOB/ctl" '^retry'
  holds "$JOB/state" held
}

@test "cancel ends a waiting job, which never runs" {
  submit waiting 'touch ran' --hold
  tell "$JOB" cancel
  holds "$JOB/state" cancelled
  holds "$JOB/exit" 125
  holds "$JOB/started" ''
  refute [ -e ran ]
}

@test "cancel ends a running job with all its processes" {
  start tree 'sleep 999 & echo $! >child; (trap "" TERM; exec sleep 999) & echo $! >stubborn; wait'
  eventually test -s stubborn
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
  not holds "$JOB/exit" 0
  eventually is_gone "$(cat child)"
  eventually is_gone "$(cat stubborn)"
}

@test "a cancelled job that exits with 0 is still cancelled" {
  start polite "trap 'exit 0' TERM INT; touch trapped; $GATE"
  eventually test -e trapped
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
  not holds "$JOB/exit" 0
}

@test "cancelling an ended job succeeds and changes nothing" {
  submit over true
  ends_as "$JOB" 'done' 0
  tell "$JOB" cancel
  holds "$JOB/state" 'done'
}

@test "a command straight after the submission reaches the new job" {
  dash -ec 'echo "$GATE" >"$M/submit/quick"; echo cancel >"$M/named/quick/ctl"'
  ends_as "$M/named/quick" cancelled
}

@test "a signal arrives once, in any spelling" {
  local spelling count=0
  start trapping "trap 'echo got >>signals' USR1; : >signals; $GATE"
  eventually test -e signals
  for spelling in 'signal USR1' 'SIGNAL sigusr1 batch' "signal $(kill -l USR1)"; do
    tell "$JOB" "$spelling"
    count=$((count + 1))
    eventually holds signals "$(yes got | head -n "$count")"
  done
  open_gate
  ends_as "$JOB" 'done' 0
  holds signals $'got\ngot\ngot'
}

@test "hold and release show in the next read" {
  submit later true --begin=now+1hour
  tell "$JOB" hold
  holds "$JOB/state" held
  tell "$JOB" release
  holds "$JOB/state" pending
}

@test "suspend stops a job until resume" {
  needs suspend
  start paused "echo \$\$ >pid; $GATE"
  eventually test -s pid
  tell "$JOB" suspend
  holds "$JOB/state" suspended
  eventually matches "/proc/$(cat pid)/status" '^State:.T'
  open_gate
  would_wait "$JOB/wait/end"
  tell "$JOB" resume
  ends_as "$JOB" 'done' 0
}

@test "a suspended job can be cancelled" {
  needs suspend
  start paused "$GATE"
  tell "$JOB" suspend
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
}

@test "a requeued job has not ended: its waiters go on waiting" {
  needs requeue
  start again "echo run >>runs; $GATE" --requeue
  park "$JOB/wait/end" ended
  requeue_now "$JOB"
  eventually holds runs $'run\nrun'
  holds ended ''
  open_gate
  exits_with 0 "$PID"
  holds ended "$(row "$ID" 'done' 0 again)"
  assert_equal "$(value_of "$JOB/info" restarts)" 1
  matches "$JOB/events" $'\trequeued'
}

@test "requeue runs an ended job again" {
  needs requeue
  submit second '[ -e tried ] || { touch tried; exit 1; }' --requeue
  ends_as "$JOB" failed 1
  requeue_now "$JOB"
  ends_as "$JOB" 'done' 0
}

@test "set changes a waiting job and a running one" {
  needs set
  submit changed "$GATE" --hold --time=10
  tell "$JOB" set --time=2:00:00
  assert_equal "$(value_of "$JOB/info" time_limit_seconds)" 7200
  tell "$JOB" release
  reaches "$JOB" running
  tell "$JOB" set -t 30
  assert_equal "$(value_of "$JOB/info" time_limit_seconds)" 1800
}

@test "retry submits the same script and environment with new options, and moves the name" {
  KEPT=kept submit flaky 'echo "$KEPT $1 ${FIXED-}"; [ -n "${FIXED-}" ]' -- word
  ends_as "$JOB" failed 1
  (cd / && tell "$JOB" retry --env=FIXED=yes)
  assert_not_equal "$(id_of flaky)" "$ID"
  prints "$M/named/flaky" 'kept word yes'
  assert_equal "$(readlink "$M/named/flaky/workdir")" "$WORK"
  holds "$JOB/state" failed
}

@test "commands take any case, stray spaces and CRLF, several to a write" {
  submit loose true --begin=now+1hour
  printf '  HoLd \r\n' >"$JOB/ctl"
  holds "$JOB/state" held
  tell "$JOB" $'release\n\ncancel'
  holds "$JOB/state" cancelled
}

@test "a command without a newline works" {
  submit bare true --hold
  printf cancel >"$JOB/ctl"
  reaches "$JOB" cancelled
}

@test "a bad command fails with EINVAL, is explained in me/error, and changes nothing" {
  local command
  submit steady true --hold
  for command in explode 'cancel please' 'signal LOUD' 'signal 999' 'signal USR1 everyone' 'set --time=soon'; do
    fails_with EINVAL tell "$JOB" "$command"
    matches "$M/me/error" "${command##*[ =]}"
  done
  fails_with EINVAL tell "$JOB" signal
  fails_with EINVAL tell "$JOB" set
  holds "$JOB/state" held
}

@test "a command in the wrong state fails with EBUSY, and with ESRCH after the end" {
  local command
  submit wrong true --hold
  for command in retry forget suspend 'signal USR1'; do
    fails_with EBUSY tell "$JOB" "$command"
  done
  tell "$JOB" cancel
  for command in hold release suspend 'signal USR1' 'set --time=5'; do
    fails_with ESRCH tell "$JOB" "$command"
  done
}

@test "each command is in the job's events" {
  submit told true --hold
  tell "$JOB" release
  matches "$JOB/events" $'\tcommand\t.*release'
}
