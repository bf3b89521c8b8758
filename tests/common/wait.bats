#!/usr/bin/env bats
# Waiting for one job.

load ../lib/jobfs

@test "wait/end gives the result before and after the fact" {
  submit awaited 'exit 5' --hold
  park "$JOB/wait/end" ended
  tell "$JOB" release
  exits_with 0 "$PID"
  holds ended "$(row "$ID" failed 5 awaited)"
  holds "$JOB/wait/end" "$(row "$ID" failed 5 awaited)"
}

@test "wait/ok succeeds only for a job that is done" {
  send good true
  send bad false
  holds "$M/named/good/wait/ok" ok
  fails_with ECANCELED show "$M/named/bad/wait/ok"
}

@test "a cancelled job wakes its waiters" {
  local file waiters=()
  submit doomed true --hold
  for file in ok start; do
    park "$JOB/wait/$file" "$file"
    waiters+=("$PID")
  done
  tell "$JOB" cancel
  exits_with 1 "${waiters[0]}"
  exits_with 1 "${waiters[1]}"
  matches ok.error 'Operation canceled'
  matches start.error 'Operation canceled'
}

@test "wait/start returns while the job runs, and still does after it failed" {
  submit starting "$GATE; false" --hold
  would_wait "$JOB/wait/start"
  tell "$JOB" release
  holds "$JOB/wait/start" ok
  holds "$JOB/state" running
  open_gate
  ends_as "$JOB" failed 1
  holds "$JOB/wait/start" ok
}

@test "any number of readers wait at once, on no more threads" {
  local daemon threads
  submit popular true --hold
  daemon=$(status_of pid)
  threads=$(find "/proc/$daemon/task" -maxdepth 1 | wc -l)
  background bash -c 'for _ in {1..100}; do cat "$JOB/wait/ok" & done | uniq -c' >woken
  eventually matches "$M/status" '^waiters 100$'
  assert [ "$(find "/proc/$daemon/task" -maxdepth 1 | wc -l)" -le "$threads" ]
  tell "$JOB" release
  eventually matches woken '^ *100 ok$'
  eventually matches "$M/status" '^waiters 0$'
}

@test "a signal interrupts a wait and leaves the job alone" {
  submit patient true --hold
  run -124 timeout 0.2 cat "$JOB/wait/end"
  park "$JOB/wait/ok" never
  kill -KILL "$PID"
  exits_with 137 "$PID"
  eventually matches "$M/status" '^waiters 0$'
  holds "$JOB/state" held
}

@test "a waiter that is stopped and continued goes on waiting" {
  submit patient true --hold
  park "$JOB/wait/ok" result
  kill -STOP "$PID"
  eventually matches "/proc/$PID/status" '^State:.T'
  kill -CONT "$PID"
  tell "$JOB" release
  exits_with 0 "$PID"
  holds result ok
}

@test "O_NONBLOCK gives EAGAIN, and poll tells when to read" {
  submit polled true --hold
  would_wait "$JOB/wait/end"
  run -0 timeout "$DEADLINE" python3 - <<'PROGRAM'
import os, select
job = os.environ["JOB"]
fd = os.open(f"{job}/wait/ok", os.O_RDONLY | os.O_NONBLOCK)
poll = select.poll()
poll.register(fd, select.POLLIN)
print(poll.poll(0))
with open(f"{job}/ctl", "w") as ctl:
    ctl.write("release\n")
print(len(poll.poll()), os.read(fd, 9))
PROGRAM
  assert_output $'[]\n1 b\'ok\\n\''
}

@test "a wait file can be read a byte at a time" {
  submit bytes true
  assert_equal "$(timeout "$DEADLINE" dd if="$JOB/wait/end" bs=1 status=none)" "$(row "$ID" 'done' 0 bytes)"
}

@test "events gives the history in order, with growing numbers" {
  start history "$GATE"
  open_gate
  ends_as "$JOB" 'done'
  not grep -Ev $'^[0-9]+\t[0-9T:-]+Z\t'"$ID"$'[^\t]*\t[a-z-]+\t[^\t]*$' "$JOB/events"
  cut -f 1 "$JOB/events" | sort --check --numeric-sort --unique
  assert_regex "$(awk -v id="$ID" '$3 == id { print $4 }' "$JOB/events" | xargs)" '^submitted .*running .*done$'
}

@test "wait/events gives the history, then each event, and ends with the job" {
  submit followed true --hold
  park "$JOB/wait/events" followed
  matches followed $'\tsubmitted\t'
  tell "$JOB" release
  exits_with 0 "$PID"
  matches followed $'\tdone\t'
  cmp followed "$JOB/events"
}

@test "wait/events never ends for a user or at the top" {
  local top
  park "$M/wait/events" top
  top=$PID
  park "$M/me/wait/events" mine
  submit noticed false
  eventually matches top $'\t'"$ID"$'\tfailed\t'
  eventually matches mine $'\t'"$ID"$'\tfailed\t'
  eventually is_parked "$top"
  eventually is_parked "$PID"
}
