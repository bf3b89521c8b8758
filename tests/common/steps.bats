#!/usr/bin/env bats
# Steps and their ranks.

load ../lib/jobfs

setup() {
  enter_test
  mount_jobfs
  needs steps launch
}

# Starts $PILOT, a job that holds four CPUs until the file `stop` appears.
start_pilot() {
  start pilot "${GATE/go/stop}" --ntasks=4 --nodes=1
  PILOT=$JOB
}

# launch NAME COMMANDS [OPTION...]: sets $STEP.
launch() {
  send "$PILOT/submit/$1" "${@:2}"
  STEP=$PILOT/named/$1
}

# column NAME: that column of the step's ranks, on one line.
column() {
  awk -v name="$1" 'NR == 1 { while ($(++at) != name && at <= NF); next } { print $at }' "$STEP/ranks" | xargs
}

@test "the script itself is step batch" {
  start plain "$GATE; exit 3"
  holds "$JOB/steps/batch/state" running
  open_gate
  ends_as "$JOB/steps/batch" failed 3
}

@test "a step runs --ntasks times in the job, with the writer's environment" {
  start_pilot
  WRITERS=here launch ranks 'echo "$JOBFS_RANK/$JOBFS_SIZE $WRITERS"' --ntasks=3
  assert_equal "$(show "$STEP/wait/stdout" | sort)" $'0/3 here\n1/3 here\n2/3 here'
  ends_as "$STEP" 'done' 0
  assert_equal "$(realpath "$STEP")" "$PILOT/steps/0"
  holds "$STEP/name" ranks
  holds "$STEP/wait/ok" ok
  jq -e '.state == "done"' "$STEP/info.json"
  matches "$STEP/events" $'\tdone\t'
  holds "$PILOT/state" running
}

@test "a step's output is live" {
  start_pilot
  launch talking "echo first; $GATE; echo last"
  park "$STEP/wait/stdout" heard
  eventually holds heard first
  open_gate
  exits_with 0 "$PID"
  holds heard $'first\nlast'
}

@test "ranks shows each process, and its exit status afterwards" {
  start_pilot
  launch table "$GATE; exit \$((JOBFS_RANK * 5))" --ntasks=2 --kill-on-bad-exit=0
  holds "$STEP/wait/start" ok
  eventually has_column STATE 'running running'
  has_column RANK '0 1'
  for pid in $(column PID); do
    # Slurm tells no client which pid a rank has.
    if [[ $BACKEND == slurm ]]; then assert_equal "$pid" -; else not is_gone "$pid"; fi
  done
  open_gate
  ends_as "$STEP" failed 5
  eventually has_column EXIT '0 5'
}

has_column() {
  assert_equal "$(column "$1")" "$2"
}

@test "one failed rank ends the others, and the step reports it" {
  start_pilot
  launch brittle '[ "$JOBFS_RANK" != 1 ] || exit 7; sleep 999' --ntasks=3
  ends_as "$STEP" failed 7
  holds "$PILOT/state" running
  touch stop
  ends_as "$PILOT" 'done' 0
}

@test "with --kill-on-bad-exit=0 the others go on" {
  start_pilot
  launch tough "[ \$JOBFS_RANK != 0 ] || { touch failed; exit 7; }; $GATE; touch finished" -n 2 --kill-on-bad-exit=0
  eventually test -e failed
  would_wait "$STEP/wait/end"
  open_gate
  ends_as "$STEP" failed 7
  assert [ -e finished ]
}

@test "a step waits for free CPUs in the job" {
  start_pilot
  launch wide "echo + >>turns; $GATE; echo - >>turns" --ntasks=3
  eventually has_lines turns 3
  launch next 'echo + >>turns; echo - >>turns' --ntasks=2
  would_wait "$STEP/wait/start"
  open_gate
  ends_as "$STEP" 'done' 0
  assert_equal "$(head -n 4 turns | xargs)" '+ + + -'
}

@test "cancel and signal reach one step alone" {
  start_pilot
  launch other "$GATE"
  launch target "trap 'touch got' USR1; touch ready; $GATE"
  eventually test -e ready
  tell "$STEP" signal USR1
  eventually test -e got
  tell "$STEP" cancel
  ends_as "$STEP" cancelled
  tell "$STEP" cancel
  open_gate
  ends_as "$PILOT/named/other" 'done' 0
  holds "$PILOT/state" running
}

@test "a job's signal goes to its running steps by default" {
  start_pilot
  launch listening "trap 'touch got' USR1; touch ready; $GATE"
  eventually test -e ready
  tell "$PILOT" signal USR1
  eventually test -e got
  touch go stop
  ends_as "$PILOT" 'done' 0
}

@test "a signal can reach one rank" {
  needs rank-signals
  start_pilot
  launch ranks "trap 'echo \$JOBFS_RANK >>got' USR1; echo >>ready; $GATE" --ntasks=3
  eventually has_lines ready 3
  tell "$STEP" signal USR1 rank=1
  eventually test -s got
  fails_with EINVAL tell "$STEP" signal USR1 rank=3
  open_gate
  ends_as "$STEP" 'done'
  holds got 1
}

@test "steps end with their job, and are never done by guess" {
  start_pilot
  launch orphan 'echo $$ >pid; exec sleep 999'
  eventually test -s pid
  tell "$PILOT" cancel
  fails_with ECANCELED show "$STEP/wait/ok"
  eventually is_gone "$(cat pid)"
}

@test "a step outlives a crash of the daemon" {
  start_pilot
  launch durable "touch begun; $GATE; exit 6"
  holds "$STEP/wait/start" ok
  crash pid
  open_gate
  mount_jobfs
  ends_as "$STEP" failed 6
}

@test "--launch runs the job's script as step 0 and takes its result" {
  send good 'echo "$JOBFS_RANK"' --launch --ntasks=2
  submit bad '[ "$JOBFS_RANK" = 0 ] || exit 8' --launch --ntasks=2
  ends_as "$JOB" failed 8
  ends_as "$JOB/steps/0" failed 8
  assert_equal "$(show "$M/named/good/wait/stdout" | sort | xargs)" '0 1'
  holds "$M/named/good/exit" 0
}

@test "--cpu-bind=cores gives each rank a core of its own" {
  only_on local
  (($(hwloc-calc --number-of core all) >= 2)) || skip 'this machine has one core'
  remount_jobfs "slots=$(nproc)"
  submit bound 'grep Cpus_allowed_list /proc/self/status' --launch --ntasks=2 --cpu-bind=cores
  assert_equal "$(show "$JOB/wait/stdout" | sort -u | wc -l)" 2
}

@test "more ranks than the job has CPUs, or a job that is not running, is refused" {
  start_pilot
  rejects 'CPU|cpu|task|slot|processor' "$PILOT/submit/greedy" 'touch ran' --ntasks=5
  submit held true --hold
  run ! send "$JOB/submit/early" 'touch ran'
  holds "$PILOT/state" running
  refute [ -e ran ]
}

@test "a step that a job starts itself appears, and can be cancelled alone" {
  only_on slurm
  start own "srun -n 2 -J inner sleep 999; touch after; $GATE" --ntasks=2
  STEP=$JOB/steps/0
  reaches "$STEP" running
  holds "$STEP/name" inner
  eventually has_column RANK '0 1'
  tell "$STEP" cancel
  eventually test -e after
  fails_with ECANCELED show "$STEP/wait/ok"
  open_gate
  ends_as "$JOB" 'done' 0
}

@test "without accounting such a step ends lost, and does not affect the job" {
  only_on slurm
  start own "srun sh -c '$GATE'"
  reaches "$JOB/steps/0" running
  open_gate
  ends_as "$JOB/steps/0" lost
  holds "$JOB/steps/0/reason" no-accounting
  holds "$JOB/wait/ok" ok
}
