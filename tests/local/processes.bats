#!/usr/bin/env bats
# The runner and the supervisors: a job's whole process tree, and what happens without a daemon.
# backends: local prrte

load ../lib/jobfs

# A process that leaves its job's session, parent and environment behind.
ESCAPE="(env -i setsid sh -c 'echo \$\$ >escaped; exec sleep 999' &)"

@test "cancel reaches a process that has left the job's session" {
  start escaping "$ESCAPE; $GATE"
  eventually test -s escaped
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
  is_gone "$(cat escaped)"
}

@test "what a script leaves running is ended, and does not change its result" {
  submit untidy "$ESCAPE; until [ -s escaped ]; do sleep 0.1; done"
  ends_as "$JOB" 'done' 0
  is_gone "$(cat escaped)"
}

@test "a signal reaches the script's children, but with 'batch' only the script" {
  start parent "trap 'echo script >>got' USR1
    (trap 'echo child >>got' USR1; touch ready; $GATE) &
    $GATE; wait"
  eventually test -e ready
  tell "$JOB" signal USR1 batch
  eventually holds got script
  tell "$JOB" signal USR1
  eventually has_lines got 3
  assert_equal "$(sort got | xargs)" 'child script script'
}

@test "a job whose supervisor is killed is lost, and its processes go" {
  start orphan 'echo $$ >pid; echo $PPID >supervisor; exec sleep 999'
  eventually test -s supervisor
  kill -KILL "$(cat supervisor)"
  ends_as "$JOB" lost 125
  holds "$JOB/reason" supervisor-died
  eventually is_gone "$(cat pid)"
}

@test "a time limit holds with neither a daemon nor a runner" {
  start limited 'echo $$ >pid; exec sleep 999' --time=0:03
  local runner
  runner=$(status_of backend_pid)
  unmount_jobfs
  kill -KILL "$runner"
  eventually is_gone "$(cat pid)"
  mount_jobfs
  ends_as "$JOB" timeout 124
}

@test "the runner works through its queue unmounted, and then leaves" {
  submit queue "$GATE; exit \$((SLURM_ARRAY_TASK_ID / 5))" --array=1-5%1
  local runner
  runner=$(status_of backend_pid)
  unmount_jobfs
  open_gate
  eventually is_gone "$runner"
  mount_jobfs
  ends_as "$JOB" failed 1
  holds "$JOB/tasks/4/state" 'done'
}

@test "a script may launch a step as the first thing that it does" {
  submit eager 'echo "echo inner" >"$M/jobs/$JOBFS_JOB_ID/submit/step" && cat "$M/jobs/$JOBFS_JOB_ID/named/step/wait/stdout"'
  prints "$JOB" inner
}

@test "even the shortest job has its start among its events" {
  submit short true
  ends_as "$JOB" 'done'
  matches "$JOB/events" $'\trunning\t'"$(cat "$JOB/nodes")"
}

@test "a directory, input or interpreter that is missing fails the job by name" {
  submit directory 'touch ~/ran' --chdir=/no/such/place
  ends_as "$JOB" failed 125
  matches "$JOB/reason" 'cannot enter /no/such/place: No such file'
  refute [ -e ~/ran ]
  submit input true --input=absent
  ends_as "$JOB" failed 125
  matches "$JOB/reason" 'cannot read .*/absent'
  echo '#!/no/such/shell' >"$M/submit/interpreter"
  ends_as "$M/named/interpreter" failed 125
  matches "$M/named/interpreter/reason" 'cannot run /no/such/shell'
}

@test "a job that waits to open a named pipe can be cancelled" {
  mkfifo pipe
  submit stuck true --output=pipe
  reaches "$JOB" running
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
}

@test "--stop-on-exec holds the ranks, with their pids in ranks, until resume" {
  local pid count=0
  submit debugged 'echo ran' --launch --ntasks=2 --stop-on-exec
  reaches "$JOB" suspended
  while read -r pid; do
    eventually matches "/proc/$pid/status" '^State:.T'
    matches "/proc/$pid/status" '^TracerPid:.0$'
    assert_equal "$(readlink "/proc/$pid/exe")" "$(realpath /bin/sh)"
    count=$((count + 1))
  done < <(awk 'NR > 1 { print $3 }' "$JOB/steps/0/ranks")
  assert_equal "$count" 2
  holds "$JOB/stdout" ''
  tell "$JOB" resume
  prints "$JOB" $'ran\nran'
}
