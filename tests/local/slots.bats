#!/usr/bin/env bats
# How the local backend hands out CPUs and memory.

load ../lib/jobfs

OWN_CPUS='sed -n "s/^Cpus_allowed_list:.//p" /proc/self/status'

setup() {
  enter_test
  read -r ONE TWO _ < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))')
}

# mount_on CPUS [OPTION,...]: mounts from a process that may use only those CPUs.
mount_on() {
  BACKEND_OPTIONS='' taskset -c "$1" bash -c 'mount_jobfs "$0"' "${2-}"
}

@test "there is a slot for each CPU that the daemon may use, and jobs stay on those" {
  mount_on "${TWO:-$ONE}"
  assert_equal "$(status_of slots)" 1
  submit bound "$OWN_CPUS"
  prints "$JOB" "${TWO:-$ONE}"
}

@test "jobs that run together are bound to different CPUs, and a wide one gets them all" {
  [[ -n $TWO ]] || skip 'this machine has one CPU'
  mount_on "$ONE,$TWO"
  start first "$OWN_CPUS >>cpus; $GATE"
  start second "$OWN_CPUS >>cpus; $GATE"
  submit wide 'echo "$(nproc) $JOBFS_CPUS"' --cpus-per-task=2
  open_gate
  prints "$JOB" '2 2'
  assert_equal "$(sort -n cpus | xargs)" "$ONE $TWO"
}

@test "--cpu-bind=none lets each rank use all of its job's CPUs" {
  [[ -n $TWO ]] || skip 'this machine has one CPU'
  mount_on "$ONE,$TWO"
  submit loose nproc --launch --ntasks=2 --cpu-bind=none
  prints "$JOB" $'2\n2'
  submit tight nproc --launch --ntasks=2
  prints "$JOB" $'1\n1'
  rejects 'cpu-bind=boards' odd true --launch --cpu-bind=boards
}

@test "no more jobs run than there are slots, which may be more than the CPUs" {
  mount_on "$ONE" slots=3
  submit many "echo + >>turns; $GATE; echo - >>turns" --array=1-7
  eventually has_lines turns 3
  holds "$JOB/tasks/4/reason" resources
  open_gate
  ends_as "$JOB" 'done' 0
  assert_equal "$(most_at_once turns)" 3
}

@test "narrow jobs do not overtake a wide one" {
  mount_jobfs slots=2
  start first "$GATE"
  submit wide 'echo wide >>order' --ntasks=2
  submit narrow 'echo narrow >>order'
  holds "$JOB/state" pending
  open_gate
  ends_as "$JOB" 'done'
  holds order $'wide\nnarrow'
}

@test "a job that is too large is rejected with the numbers" {
  mount_jobfs slots=2
  rejects 'needs 3 CPUs.* has 2' cpus true --ntasks=3
  rejects 'needs 2 nodes.* has 1' nodes true --nodes=2
  rejects 'MiB of memory' memory true --mem=900T
}

@test "a job that no longer fits says so, holds up no other, and runs once it fits again" {
  mount_jobfs slots=4
  submit wide 'echo ran' --ntasks=4 --hold
  remount_jobfs slots=2
  tell "$JOB" release
  holds "$JOB/reason" too-large
  submit narrow true
  ends_as "$JOB" 'done'
  remount_jobfs slots=4
  prints "$M/named/wide" ran
}

@test "jobs wait for the memory that they ask for" {
  local most
  most=$(awk '$1 == "MemTotal:" { print int($2 / 1024 * 0.6) }' /proc/meminfo)
  mount_jobfs
  start first "$GATE" "--mem=$most"
  submit second true "--mem=$most"
  holds "$JOB/reason" resources
  open_gate
  ends_as "$JOB" 'done'
}

@test "a job whose processes together pass --mem fails as out-of-memory" {
  local hog="python3 -c 'import time; held = b\"x\" * (40 << 20); time.sleep(999)'"
  mount_jobfs
  submit greedy "$hog & $hog & $hog & wait" --mem=100M
  ends_as "$JOB" failed 137
  holds "$JOB/reason" out-of-memory
}
