#!/usr/bin/env bats
# The local queue across a reboot, and with a damaged journal.

load ../lib/jobfs

BOOT_ID=/proc/sys/kernel/random/boot_id
TELL_PIDS='echo $PPID $$ >>pids'

teardown() {
  leave_test && { ! mountpoint -q $BOOT_ID || umount $BOOT_ID; }
}

# Ends the daemon, the runner, and the jobs and supervisors in `pids`, before any can see another go.
cut_power() {
  local pid pids
  read -ra pids <<<"$(status_of pid) $(status_of backend_pid) $(xargs <pids)"
  kill -STOP "${pids[@]}"
  end_trees "${pids[@]}" 2>/dev/null
  for pid in "${pids[@]}"; do
    eventually is_gone "$pid"
  done
}

# Gives this test's mount namespace the ID of another boot.
boot_again() {
  cat /proc/sys/kernel/random/uuid >boot_id
  mount --bind boot_id $BOOT_ID
}

@test "after a reboot running jobs are lost, unless they have --requeue, and queued ones go on" {
  start plain "$TELL_PIDS; echo run >>plain; $GATE"
  start again "$TELL_PIDS; echo run >>again; $GATE" --requeue
  submit hopeful 'touch ran' --after=plain
  submit patient 'echo ran' --after-any=plain
  eventually has_lines pids 2
  cut_power
  boot_again
  open_gate
  mount_jobfs
  ends_as "$M/named/plain" lost 125
  holds "$M/named/plain/reason" host-rebooted
  holds plain run
  ends_as "$M/named/again" 'done' 0
  holds again $'run\nrun'
  ends_as "$M/named/hopeful" cancelled
  refute [ -e ran ]
  prints "$M/named/patient" ran
}

@test "a result that only its supervisor saw is there after a reboot" {
  start unseen "echo \$PPID >supervisor; $GATE; exit 5"
  touch pids
  cut_power
  open_gate
  eventually is_gone "$(cat supervisor)"
  boot_again
  mount_jobfs
  ends_as "$JOB" failed 5
}

@test "what a power cut left at the journal's end costs no earlier job" {
  submit held 'echo ran' --hold
  touch pids
  cut_power
  head -c 5000 /dev/zero >>"$STATE/backend/journal"
  boot_again
  mount_jobfs
  tell "$JOB" release
  prints "$JOB" ran
}

@test "a damaged journal is refused by name, and left alone" {
  submit held true --hold
  touch pids
  cut_power
  dd if=/dev/zero of="$STATE/backend/journal" bs=1 seek=300 count=40 conv=notrunc status=none
  cp "$STATE/backend/journal" before
  run ! mount_jobfs
  assert_output --partial "$STATE/backend/journal is damaged"
  cmp before "$STATE/backend/journal"
  rm "$STATE/backend/journal"
  mount_jobfs
  ends_as "$JOB" lost 125
}
