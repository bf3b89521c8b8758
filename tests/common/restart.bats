#!/usr/bin/env bats
# Nothing is lost, and nothing runs twice, when a part of jobfs stops or dies.

load ../lib/jobfs

@test "records, names and events outlast a remount" {
  local file
  KEPT=kept submit kept 'exit 6'
  ends_as "$JOB" failed 6
  send rejected true --time=soon || true
  mkdir before
  cp "$JOB"/{state,exit,name,submitted,started,ended,script,environment,events} before
  remount_jobfs
  holds "$M/submit/kept" "$ID"
  for file in before/*; do
    cmp "$file" "$M/named/kept/${file#*/}"
  done
  was_rejected rejected soon
}

@test "IDs and event numbers go on growing after a restart, though all was forgotten" {
  submit first true
  ends_as "$JOB" 'done'
  local id=$ID sequence
  sequence=$(tail -n 1 "$JOB/events" | cut -f 1)
  tell "$JOB" forget
  remount_jobfs
  submit second true --hold
  assert [ "$ID" -gt "$id" ]
  assert [ "$(head -n 1 "$JOB/events" | cut -f 1)" -gt "$sequence" ]
}

@test "a mount straight after an unmount works" {
  submit steady true --hold
  for _ in 1 2 3; do
    eventually umount "$M"
    mount_jobfs
    holds "$M/named/steady/state" held
  done
}

@test "an ID that was handed out and a result that was shown survive kill -9" {
  submit shown 'exit 9'
  ends_as "$JOB" failed 9
  local daemon
  daemon=$(status_of pid)
  submit handed true --hold
  kill -KILL "$daemon"
  eventually is_gone "$daemon"
  mount_jobfs
  holds "$M/submit/handed" "$ID"
  holds "$JOB/state" held
  holds "$M/named/shown/exit" 9
  has_made 2
}

@test "a crash gives waiters an error, and the stale mount point is recovered" {
  submit waited true --hold
  park "$JOB/wait/end" ended
  crash pid
  exits_with 1 "$PID"
  holds ended ''
  mount_jobfs
  assert_equal "$(grep -c " $M " /proc/self/mounts)" 1
  holds "$JOB/state" held
}

@test "running and queued jobs go on while the daemon is dead" {
  start running "$GATE; echo run >>first; exit 3"
  submit queued 'echo run >>second' --after-any=running
  crash pid
  open_gate
  eventually test -e second
  mount_jobfs
  ends_as "$M/named/running" failed 3
  ends_as "$M/named/queued" 'done' 0
  holds first run
  holds second run
}

@test "a job that is still running at the next mount can be commanded" {
  start survivor "$GATE"
  crash pid
  mount_jobfs
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
}

@test "a backend that is killed comes back, and no waiter notices" {
  start running "$GATE; echo run >>runs; exit 4"
  submit held 'echo held' --hold
  park "$M/named/running/wait/end" ended
  crash backend_pid
  open_gate
  exits_with 0 "$PID"
  holds ended "$(row "$(id_of running)" failed 4 running)"
  holds runs run
  eventually tell "$JOB" release
  prints "$JOB" held
}

@test "reads answer while the backend is frozen" {
  submit known true --hold
  local backend
  backend=$(status_of backend_pid)
  kill -STOP "$backend"
  background tell "$JOB" refresh
  run show "$JOB/state" "$JOB/name"
  kill -CONT "$backend"
  assert_output $'held\nknown'
}

@test "a submission that the backend died with runs at most once, and gets a result" {
  local backend
  submit warm true --hold
  backend=$(status_of backend_pid)
  kill -STOP "$backend"
  background send doubtful 'echo run >>runs'
  eventually matches "$M/queue" '^s[0-9]+ .* doubtful$'
  kill -KILL "$backend"
  DEADLINE=120 run -0 show "$M/named/doubtful/wait/end"
  assert_output --regexp $'\t(lost|rejected)\t125\t'
  refute [ -e runs ]
}

@test "forget drops an ended job for good" {
  submit dropped true
  ends_as "$JOB" 'done'
  tell "$JOB" forget
  lists "$M/named"
  tell "$M/me" refresh
  not compgen -G "$M/jobs/[${ID:0:1}]${ID:1}"
  remount_jobfs
  tell "$M/me" refresh
  not compgen -G "$M/jobs/[${ID:0:1}]${ID:1}"
}

@test "keep= drops ended jobs, but not live ones or those of a group that is in use" {
  remount_jobfs keep=2s
  make_group whole
  submit "$GROUP/submit/ended" true
  ends_as "$JOB" 'done'
  submit "$GROUP/submit/live" true --hold
  submit live true --hold
  submit ended true
  eventually lists "$M/named" live
  holds "$GROUP/named/ended/state" 'done'
  tell "$GROUP" cancel
  eventually not test -e "$GROUP/named/ended"
}
