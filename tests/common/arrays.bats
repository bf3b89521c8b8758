#!/usr/bin/env bats
# Arrays and heterogeneous jobs.

load ../lib/jobfs

setup() {
  enter_test
  mount_jobfs
  needs arrays
}

@test "each task of a range runs once, with its index" {
  submit sweep 'echo "$SLURM_ARRAY_TASK_ID"' --array=1-7:3,10 -o %A-%a.out
  holds "$JOB/wait/ok" ok
  lists "$JOB/tasks" 1 4 7 10
  for index in 1 4 7 10; do
    prints "$JOB/tasks/$index" "$index"
    holds "$ID-$index.out" "$index"
  done
  assert_equal "$(show "$JOB/wait/end" | cut -f 1 | sort -V | xargs)" "${ID}_1 ${ID}_4 ${ID}_7 ${ID}_10"
  cmp "$M/jobs/${ID}_4/info" "$JOB/tasks/4/info"
  holds "$JOB/exit" 0
}

@test "every task of a waiting array is there, and is counted once" {
  submit waiting true --hold --array=1-100%4
  assert_equal "$(find "$JOB/tasks/" -mindepth 1 -maxdepth 1 | wc -l)" 100
  holds "$JOB/tasks/57/state" held
  fails_with ENOENT show "$JOB/tasks/101/state"
  tell "$JOB" cancel
  assert_equal "$(show "$JOB/wait/end" | cut -f 1,2 | sort -V)" "$(seq -f "${ID}_%g"$'\tcancelled' 100)"
}

@test "an array takes the result of its lowest task that is not done" {
  submit mixed 'case $SLURM_ARRAY_TASK_ID in 2) exit 12 ;; 3) exit 13 ;; esac' --array=1-4
  ends_as "$JOB" failed 12
  lists "$JOB/by-state/failed" "${ID}_2" "${ID}_3"
  fails_with ECANCELED show "$JOB/wait/ok"
  remount_jobfs
  holds "$JOB/exit" 12
  holds "$JOB/tasks/3/exit" 13
  holds "$JOB/tasks/4/exit" 0
}

@test "%N limits how many run, and the array is running until all have ended" {
  submit limited "echo + >>turns; $GATE; echo - >>turns" --array=1-4%2
  eventually holds turns $'+\n+'
  reaches "$JOB" running
  holds "$JOB/tasks/4/state" pending
  open_gate
  ends_as "$JOB" 'done' 0
  assert_equal "$(most_at_once turns)" 2
}

@test "a waiting task can be cancelled alone, and stays in the array" {
  submit sparse 'touch "ran-$SLURM_ARRAY_TASK_ID"' --hold --array=1-3
  tell "$JOB/tasks/2" cancel
  holds "$JOB/tasks/2/state" cancelled
  holds "$JOB/tasks/3/state" held
  tell "$JOB" release
  ends_as "$JOB" cancelled 125
  assert_equal "$(echo ran-*)" 'ran-1 ran-3'
}

@test "the last task is not the array" {
  submit whole 'case $SLURM_ARRAY_TASK_ID in 1) '"$GATE"' ;; esac' --array=1-2
  ends_as "$JOB/tasks/2" 'done' 0
  reaches "$JOB" running
  would_wait "$JOB/wait/ok"
  tell "$JOB/tasks/2" cancel
  open_gate
  ends_as "$JOB" 'done' 0
}

@test "a signal reaches each running task once, though others wait" {
  submit signalled "trap 'echo \$SLURM_ARRAY_TASK_ID >>got' USR1; echo >>ready; $GATE" --array=1-4%2
  eventually has_lines ready 2
  reaches "$JOB/tasks/1" running
  reaches "$JOB/tasks/2" running
  tell "$JOB" signal USR1
  eventually has_lines got 2
  open_gate
  ends_as "$JOB" 'done' 0
  assert_equal "$(sort got | xargs)" '1 2'
}

@test "requeueing an array leaves its finished tasks alone" {
  needs requeue
  submit partly 'case $SLURM_ARRAY_TASK_ID in 2) '"$GATE"' ;; esac' --array=1-2 --requeue
  ends_as "$JOB/tasks/1" 'done'
  reaches "$JOB/tasks/2" running
  tell "$JOB" requeue
  eventually matches "$JOB/tasks/2/info" '^restarts 1$'
  holds "$JOB/tasks/1/state" 'done'
  matches "$JOB/tasks/1/info" '^restarts 0$'
}

@test "an array of 100,000 waiting tasks costs about as much as one job" {
  only_on local slurm
  local before
  submit small true --hold --array=1-2
  before=$(resident_kilobytes)
  submit large true --hold --array=1-100000
  holds "$JOB/tasks/99999/state" held
  matches "$M/queue" "$ID"
  assert [ $(($(resident_kilobytes) - before)) -lt 4000 ]
  tell "$JOB" cancel
  holds "$JOB/state" cancelled
  holds "$JOB/tasks/50000/state" cancelled
}

@test "a malformed or oversized range is rejected" {
  local range
  for range in 5-1 1-x 1-9:0 1-3%0x 1-99999999999; do
    rejects array bad true "--array=$range"
  done
  has_made 0
}

@test "a heterogeneous job has components, and ends when all have" {
  needs heterogeneous
  submit parts $'#SBATCH -c 1\n#SBATCH hetjob\n#SBATCH -c 2\necho leader'
  holds "$JOB/wait/ok" ok
  lists "$JOB/components" 0 1
  holds "$JOB/components/1/state" 'done'
  assert_equal "$(value_of "$JOB/components/1/info" cpus)" 2
}
