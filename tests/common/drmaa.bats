#!/usr/bin/env bats
# A test for each row of docs/drmaa.md.

load ../lib/jobfs

setup() {
  enter_test
  mount_jobfs
  make_group session
  S=$GROUP
}

@test "every row of the page has a test here" {
  only_on local
  diff <(grep -oP '^\| `\K[^`]+' "$SOURCE/docs/drmaa.md" | sort) \
    <(grep -oP '^@test "\K[^:]+(?=: )' "$BATS_TEST_FILENAME" | sed 's/, /\n/g' | sort)
}

@test "drmaa_init, drmaa_exit: a session is taken up again, and removed when nothing is live" {
  submit "$S/submit/a" true --hold
  remount_jobfs
  run ! rmdir "$S"
  tell "$S" release
  holds "$S/wait/ok" ok
  rmdir "$S"
}

@test "drmaa_get_DRM_system, drmaa_strerror: status names the scheduler, and me/error a failure" {
  matches "$M/status" "^backend $BACKEND$"
  eventually matches "$M/status" '^version .'
  fails_with EINVAL tell "$S" terminate
  matches "$M/me/error" terminate
}

@test "drmaa_allocate_job_template, drmaa_set_vector_attribute, drmaa_run_job: one script makes many jobs" {
  printf '#!/bin/sh\n#SBATCH -J fixed\necho "$1 $COLOUR"\n' >template
  JOBFS_OPTIONS='--env=COLOUR=red -- a' cp template "$S/submit/a"
  JOBFS_OPTIONS='--env=COLOUR=blue -- b' cp template "$S/submit/b"
  prints "$M/jobs/$(cat "$S/submit/a")" 'a red'
  prints "$M/jobs/$(cat "$S/submit/b")" 'b blue'
  holds "$S/named/b/name" fixed
}

@test "drmaa_set_attribute: each attribute has an option" {
  mkdir wd
  echo given >wd/in
  submit "$S/submit/a" $'#SBATCH -J fixed\ncat; echo joined >&2' \
    --job-name=chosen --hold --chdir=wd --input=in --output=out --begin=now --time=5
  holds "$JOB/name" chosen
  matches "$JOB/info" '^time_limit_seconds 300$'
  tell "$JOB" release
  holds "$JOB/wait/ok" ok
  holds wd/out $'given\njoined'
}

@test "drmaa_run_bulk_jobs: an array has a start, an end and a step" {
  needs arrays
  submit "$S/submit/bulk" 'echo "$SLURM_ARRAY_TASK_ID"' --array=2-6:2 --output=%a.out
  holds "$S/wait/ok" ok
  lists "$JOB/tasks" 2 4 6
  assert_equal "$(cat {2,4,6}.out | xargs)" '2 4 6'
}

@test "drmaa_control, drmaa_job_ps: each command leads to its state" {
  submit "$S/submit/later" true --begin=now+1hour
  tell "$JOB" hold
  holds "$JOB/state" held
  tell "$JOB" release
  holds "$JOB/state" pending
  start "$S/submit/now" "$GATE"
  tell "$JOB" suspend
  holds "$JOB/state" suspended
  tell "$JOB" resume
  holds "$JOB/state" running
  tell "$JOB" cancel
  reaches "$JOB" cancelled
}

@test "drmaa_control(DRMAA_JOB_IDS_SESSION_ALL): a command reaches the session and nothing else" {
  send "$S/submit/a" true --hold
  send "$S/submit/b" true --hold
  submit outside true --hold
  tell "$S" cancel
  assert_equal "$(cat "$S"/named/*/state "$JOB/state" | xargs)" 'cancelled cancelled held'
}

@test "DRMAA_PS_USER_ON_HOLD: held_by is user" {
  submit "$S/submit/a" true --hold
  matches "$JOB/info" '^held_by user$'
}

@test "DRMAA_PS_SYSTEM_ON_HOLD: held_by is system" {
  only_on slurm
  submit "$S/submit/a" true --begin=now+1hour
  scontrol hold "$ID"
  reaches "$JOB" held
  matches "$JOB/info" '^held_by system$'
}

@test "drmaa_wait, drmaa_wexitstatus, rusage: a result can be read again and again" {
  submit "$S/submit/a" 'exit 3'
  holds "$JOB/wait/end" "$(row "$ID" failed 3 a)"
  holds "$JOB/wait/end" "$(row "$ID" failed 3 a)"
  holds "$JOB/exit" 3
  matches "$JOB/usage" '^wall_seconds '
}

@test "drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY): each read gives the next job to end" {
  send "$S/submit/a" true --hold
  send "$S/submit/b" true
  run -0 timeout "$DEADLINE" bash -c '{
      read -r _ _ _ name && echo "$name"
      echo release >"$0/ctl"
      read -r _ _ _ name && echo "$name"
      read -r _ || echo none
    } <"$0/wait/end"' "$S"
  assert_output $'b\na\nnone'
}

@test "drmaa_synchronize, dispose: wait for some or all, then forget them" {
  send "$S/submit/a" true
  send "$S/submit/b" false
  send "$S/submit/c" true --hold
  assert_equal "$(show "$S"/named/{a,b}/wait/end | cut -f 2 | xargs)" 'done failed'
  tell "$S" release
  has_lines "$S/wait/end" 3
  fails_with ECANCELED show "$S/wait/ok"
  tell "$S" forget
  lists "$S/by-state/ended"
}

@test "DRMAA_TIMEOUT_NO_WAIT, timeout: a wait gives up, and the job goes on" {
  submit "$S/submit/a" true --hold
  would_wait "$S/wait/end"
  run -124 timeout 0.1 cat "$S/wait/end"
  holds "$JOB/state" held
}

@test "drmaa_wtermsig: a signal is told from an exit status" {
  only_on local slurm prrte
  send "$S/submit/killed" 'kill -KILL $$'
  send "$S/submit/exited" 'exit 137'
  assert_equal "$(show "$S/wait/end" | cut -f 3 | xargs)" '137 137'
  matches "$S/named/killed/info" '^signal 9$'
  not matches "$S/named/exited/info" '^signal [1-9]'
}

@test "drmaa_wifaborted: a job that ended without starting says so" {
  submit "$S/submit/a" true --hold
  tell "$JOB" cancel
  fails_with ECANCELED show "$JOB/wait/start"
  holds "$JOB/started" ''
}
