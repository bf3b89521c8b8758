#!/usr/bin/env bats
# The programs in examples/, as they are shipped.

load ../lib/jobfs

setup() {
  enter_test
  mount_jobfs
  export JOBS=$M PATH=$WORK/bin:$PATH
  EXAMPLES=$SOURCE/examples
  mkdir bin
  printf '%s\n' b a b >one.txt
  printf '%s\n' c a >two.txt
}

# wrap PROGRAM COMMANDS: from now on, those commands run before the program does.
wrap() {
  printf '#!/bin/sh\n%s\nexec %s "$@"\n' "$2" "$(type -P "$1")" >"$WORK/bin/$1"
  chmod +x "$WORK/bin/$1"
}

# in_foreground COMMAND...: starts it as a terminal would, so that `kill -INT -$PID` is Ctrl-C.
in_foreground() {
  background setsid env --default-signal=INT "$@"
}

@test "the pipeline resumes where it was interrupted" {
  wrap sort "echo \"\$*\" >>sorted; $GATE"
  in_foreground "$EXAMPLES/pipeline/run" one.txt two.txt
  eventually has_lines sorted 2
  kill -INT "-$PID"
  remount_jobfs
  open_gate
  run -0 timeout "$DEADLINE" "$EXAMPLES/pipeline/run" one.txt two.txt
  holds all.distinct $'a\nb\nc'
  has_lines sorted 3
}

@test "the pipeline retries a killed job with more memory" {
  wrap sort 'case $* in *two.txt) mkdir killed 2>/dev/null && kill -KILL $$ ;; esac'
  run -0 timeout "$DEADLINE" "$EXAMPLES/pipeline/run" one.txt two.txt
  assert_line 'retrying with 400M'
  holds all.distinct $'a\nb\nc'
  has_made 4
  [[ $BACKEND == lsf ]] || matches "$M/groups/pipeline/named/two.txt/info" "^memory_bytes $((400 << 20))$"
}

@test "the sweep saves checkpoints on a signal and repeats no round" {
  needs arrays
  wrap true "touch \"working-\$SLURM_ARRAY_TASK_ID\"; $GATE"
  WORK_COMMAND=$WORK/bin/true background "$EXAMPLES/sweep/run"
  for task in 1 2 3; do
    eventually test -e "working-$task"
    reaches "$M/named/sweep/tasks/$task" running
  done
  tell "$M/named/sweep" signal USR1
  open_gate
  exits_with 0 "$PID"
  for task in 1 2 3; do
    matches "sweep-$task.checkpoint" '^[0-9]+$'
    holds "sweep-$task.log" "$(seq -f 'round %g' 20)"
  done
}

@test "make runs its recipes as jobs, and stops at one that fails" {
  timeout "$DEADLINE" make -j -f "$EXAMPLES/make/Makefile"
  sha256sum --check sums
  has_made 3
  wrap gzip 'echo no room >&2; exit 9'
  touch three.txt
  run -2 timeout "$DEADLINE" make -j -f "$EXAMPLES/make/Makefile"
  assert_line 'no room'
  assert_line --partial 'Error 9'
}

@test "Ctrl-C in make cancels its jobs" {
  wrap gzip "echo >>begun; $GATE"
  in_foreground make -j -f "$EXAMPLES/make/Makefile"
  eventually has_lines begun 2
  kill -INT "-$PID"
  eventually is_gone "$PID"
  for job in "$M"/named/*; do
    ends_as "$job" cancelled
  done
}

@test "the alert misses no failure across its own restart, and repeats none" {
  submit first false
  in_foreground "$EXAMPLES/alert" echo >>alerts
  eventually matches alerts "^job $ID: failed"
  eventually test -s alert.cursor
  kill -INT "-$PID"
  eventually is_gone "$PID"
  send fine true
  submit second false
  show "$M/me/wait/end"
  in_foreground "$EXAMPLES/alert" echo >>alerts
  eventually matches alerts "^job $ID: failed"
  assert_equal "$(grep -cE "^job ($(id_of first)|$(id_of fine)|$ID):" alerts)" 2
}

@test "the progress line follows a group" {
  make_group shown
  send "$GROUP/submit/quick" true
  send "$GROUP/submit/slow" false --hold
  background "$EXAMPLES/progress" shown >line
  eventually matches line '1 done, 0 not ok, 1 to go $'
  tell "$GROUP" release
  exits_with 1 "$PID"
  matches line '1 done, 1 not ok, 0 to go $'
}

@test "the pilot runs its tasks in one job, and then gives that up" {
  needs launch
  run -1 timeout "$DEADLINE" "$EXAMPLES/pilot" 2 <<<$'echo one\necho two\nfalse\necho four'
  assert_equal "$(grep -Ev '^(cat|srun):' <<<"$output")" $'one\ntwo\nfour'
  has_made 1
  ends_as "$M"/named/pilot-* cancelled
}

@test "snakemake submits through the hooks and sees success and failure" {
  only_on local slurm
  cat >Snakefile <<'RULES'
rule good:
    output: "good"
    shell: "echo made >{output}"
rule bad:
    output: "bad"
    shell: "exit 1"
RULES
  # Snakemake looks at its jobs every second where CI is set, and otherwise every ten.
  CI=true run -1 timeout 120 "$EXAMPLES/snakemake/run" --jobs 2 --keep-going good bad
  assert_output --partial 'Error executing rule bad on cluster'
  holds good made
  has_made 2
}

@test "snakemake's cancel hook cancels the jobs that it names" {
  printf '#!/bin/sh\n%s\n' "$GATE" >job.sh
  first=$("$EXAMPLES/snakemake/submit" 1 job.sh) second=$("$EXAMPLES/snakemake/submit" 2 job.sh)
  assert_equal "$("$EXAMPLES/snakemake/status" "$first")" running
  "$EXAMPLES/snakemake/cancel" "$first" "$second"
  ends_as "$M/jobs/$first" cancelled
  ends_as "$M/jobs/$second" cancelled
  assert_equal "$("$EXAMPLES/snakemake/status" "$first")" failed
}
