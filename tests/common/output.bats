#!/usr/bin/env bats
# Following a job's output.

load ../lib/jobfs

@test "wait/stdout gives output as it is written, from a file that appears late" {
  submit talking "echo first; $GATE; printf last" --hold
  park "$JOB/wait/stdout" heard
  tell "$JOB" release
  eventually holds heard first
  open_gate
  exits_with 0 "$PID"
  holds heard $'first\nlast'
  cmp heard "$JOB/wait/stdout"
}

@test "wait/stderr is separate only when its file is" {
  send apart 'echo out; echo err >&2' -e errors
  send together 'echo out; echo err >&2'
  holds "$M/named/apart/wait/stdout" out
  holds "$M/named/apart/wait/stderr" err
  holds "$M/named/together/wait/stdout" $'out\nerr'
  holds "$M/named/together/wait/stderr" ''
}

@test "an earlier job's output in the same file is not given" {
  echo stale >out
  submit fresh 'echo fresh' --hold -o out --open-mode=truncate
  park "$JOB/wait/stdout" heard
  tell "$JOB" release
  exits_with 0 "$PID"
  holds heard fresh
}

@test "a job that never started has no output" {
  submit never 'echo never' --hold
  park "$JOB/wait/stdout" heard
  tell "$JOB" cancel
  exits_with 0 "$PID"
  holds heard ''
}

@test "binary output arrives whole" {
  head -c 3000000 /dev/urandom >bytes
  submit binary 'cat bytes'
  timeout "$DEADLINE" cmp bytes "$JOB/wait/stdout"
  timeout "$DEADLINE" busybox cat "$JOB/wait/stdout" | cmp bytes
}

@test "a gigabyte of output is followed in constant memory" {
  only_on local
  local before
  BUILD=$PLAIN_BUILD remount_jobfs
  submit large 'truncate -s 1G out' -o out
  before=$(resident_kilobytes)
  assert_equal "$(show "$JOB/wait/stdout" | wc -c)" $((1 << 30))
  assert [ $(($(resident_kilobytes) - before)) -lt 16000 ]
}

@test "after a requeue it goes on with the new run's output" {
  needs requeue
  submit twice "if [ -e ran ]; then echo 2nd; else touch ran; echo the first run; $GATE; fi" --requeue
  park "$JOB/wait/stdout" heard
  eventually holds heard 'the first run'
  requeue_now "$JOB"
  exits_with 0 "$PID"
  assert_equal "$(grep -v 'DUE TO JOB REQUEUE' heard)" $'the first run\n2nd'
}

@test "output that shows up after the end, as on a network filesystem, is still given" {
  submit delayed "echo late; mv out hidden" -o out
  ends_as "$JOB" 'done'
  park "$JOB/wait/stdout" heard
  mv hidden out
  exits_with 0 "$PID"
  holds heard late
}

@test "each task of an array has its own output" {
  needs arrays
  submit tasks 'echo "task $SLURM_ARRAY_TASK_ID"' --array=1-2
  holds "$JOB/tasks/2/wait/stdout" 'task 2'
  holds "$JOB/tasks/1/wait/stdout" 'task 1'
}

@test "an output file that is a named pipe hangs nobody" {
  submit piped true -o out
  ends_as "$JOB" 'done'
  rm out
  mkfifo out
  run show "$JOB/wait/stdout"
  assert_not_equal "$status" 124
  submit next 'echo next'
  holds "$JOB/wait/stdout" next
}
