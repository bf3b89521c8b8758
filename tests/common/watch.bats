#!/usr/bin/env bats
# File watchers see every change. The same changes with the notifier off show that these tests can fail.

load ../lib/jobfs

# watch PATH...: records their events in `seen`, as `EVENT PATH` without the mount point.
watch() {
  mkdir -p barrier
  background inotifywait -m -e modify,close_write,create,delete --format '%e %w%f' "$@" barrier >seen 2>watching
  eventually matches watching 'Watches established'
}

# expect EVENT PATH: it comes if the notifier is on, and has not come otherwise.
expect() {
  local pattern="^$1(,[A-Z]+)? $2\$"
  if [[ ${NOTIFY-} != off ]]; then
    eventually matches seen "$pattern"
  else
    mktemp -p barrier >last
    eventually matches seen "^CREATE $(cat last)"
    not matches seen "$pattern" 2>/dev/null
  fi
}

values_change() {
  submit value true --hold
  watch "$JOB/state" "$JOB/" "$M/queue" "$M/me/queue"
  tell "$JOB" release
  [[ ${NOTIFY-} != off ]] || ends_as "$JOB" 'done'
  expect CREATE "$JOB/exit"
  expect MODIFY "$JOB/state"
  expect CLOSE_WRITE "$JOB/state"
  expect CLOSE_WRITE "$JOB/ended"
  expect CLOSE_WRITE "$JOB/info.json"
  expect CLOSE_WRITE "$M/queue"
  expect CLOSE_WRITE "$M/me/queue"
  not matches seen "$JOB/(name|user|submitted)$"
}

entries_come_and_go() {
  watch "$M/jobs" "$M/named/" "$M/by-state/held" "$M"/me/by-state/{held,failed,live,not-ok}
  submit entry false --hold
  expect CREATE "$M/jobs/$ID"
  expect CREATE "$M/named/entry"
  expect CREATE "$M/by-state/held/$ID"
  expect CREATE "$M/me/by-state/held/$ID"
  tell "$JOB" release
  ends_as "$JOB" failed
  expect DELETE "$M/me/by-state/held/$ID"
  expect DELETE "$M/me/by-state/live/$ID"
  expect CREATE "$M/me/by-state/failed/$ID"
  expect CREATE "$M/me/by-state/not-ok/$ID"
  tell "$JOB" forget
  expect DELETE "$M/jobs/$ID"
  expect DELETE "$M/named/entry"
}

sets_change() {
  make_group watched
  submit "$GROUP/submit/array" true --hold --array=1-2
  local task=$JOB/tasks/2
  watch "$GROUP/queue" "$GROUP/by-state/done" "$JOB/by-state/done" "$task/"
  tell "$JOB" release
  ends_as "$JOB" 'done'
  expect CLOSE_WRITE "$GROUP/queue"
  expect CREATE "$GROUP/by-state/done/$ID(_1)?"
  expect CREATE "$JOB/by-state/done/${ID}_1"
  expect CREATE "$task/exit"
}

steps_come() {
  start pilot "$GATE"
  watch "$JOB/steps"
  send "$JOB/submit/step" true
  ends_as "$JOB/named/step" 'done'
  expect CREATE "$JOB/steps/0"
}

@test "a watcher sees values change and exit appear, with nobody reading" {
  values_change
}

@test "a watcher sees entries come and go" {
  entries_come_and_go
}

@test "a watcher sees groups, arrays and tasks change" {
  needs arrays
  sets_change
}

@test "a watcher sees steps come" {
  needs launch
  steps_come
}

@test "with the notifier off, a watcher sees none of that" {
  local changes
  remount_jobfs notify=off
  for changes in values_change entries_come_and_go sets_change steps_come; do
    [[ $changes != steps_come ]] || matches "$M/status" '^features.* launch' || continue
    NOTIFY=off "$changes"
    kill "$PID"
  done
}

@test "the new value is readable when its event arrives, and the last is never dropped" {
  submit chased true --hold
  background bash -c 'inotifywait -m -e close_write "$JOB/state" | while read -r _; do cat "$JOB/state"; done' \
    >states 2>watching
  eventually matches watching 'Watches established'
  tell "$JOB" release
  eventually matches states '^done$'
  not matches states '^(held|)$'
}

@test "a burst of ends gives one event for each job" {
  make_group burst
  bash -c 'for n in {1..40}; do printf "#!/bin/sh\n#JOBFS -H\n" >"$GROUP/submit/$n"; done'
  show "$GROUP"/submit/* | sed "s|^|CREATE $GROUP/by-state/cancelled/|" | sort >expected
  watch "$GROUP/by-state/cancelled"
  tell "$GROUP" cancel
  eventually bash -c 'sort seen | cmp - expected'
}

@test "a job that was submitted by other means raises events" {
  only_on slurm
  watch "$M/me/by-state/failed"
  expect CREATE "$M/me/by-state/failed/$(sbatch --parsable --wrap false)"
}

# Runs entr on the job's state, and changes that.
change_under_entr() {
  submit changing true --hold
  background entr -a -n -s 'cat "$JOB/state"' <<<"$JOB/state" >ran
  eventually matches ran '^held$'
  tell "$JOB" cancel
}

@test "entr runs its command when a state changes" {
  change_under_entr
  eventually matches ran '^cancelled$'
}

@test "with the notifier off, entr does not" {
  remount_jobfs notify=off
  change_under_entr
  submit meanwhile true
  ends_as "$JOB" 'done'
  not matches ran '^cancelled$'
}

@test "an end that meets a dead notifier is still announced" {
  submit announced true --hold
  watch "$JOB/"
  kill -STOP "$(status_of notifier_pid)"
  tell "$JOB" cancel
  crash notifier_pid
  expect CREATE "$JOB/exit"
  expect CLOSE_WRITE "$JOB/state"
}
