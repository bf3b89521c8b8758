#!/usr/bin/env bats
# One mount for all users, where LSF has a part in it. The daemon's own part is tested on Slurm.

load lsf

setup() {
  enter_test
  mount_jobfs allow_other
}

submit_as() {
  as_user "$1" send "${@:2}" && ID=$(as_user "$1" show "$M/submit/$2") && export ID JOB=$M/jobs/$ID
}

@test "a job runs as its writer, and others see it but not its script or output" {
  submit_as user1 mine 'id -un; id -Gn' -o ~user1/out
  as_user user1 prints "$JOB" $'user1\nuser1 jobfs-team'
  assert_regex "$(bjobs -a -UF "$ID")" 'User <user1>'
  as_user user2 holds "$JOB/state" 'done'
  fails_with EACCES as_user user2 show "$JOB/script"
  fails_with EACCES as_user user2 show "$JOB/wait/stdout"
}

@test "LSF's rules apply to commands, and an administrator's hold is told from the user's" {
  submit_as user1 mine true --begin=now+1hour
  fails_with EPERM as_user user2 tell "$JOB" cancel
  local nodes=("$M"/nodes/*)
  run ! as_user user1 tell "${nodes[0]}" drain mine
  as_user user1 tell "$JOB" hold
  eventually matches "$JOB/info" '^held_by user$'
  as_user user1 tell "$JOB" release
  [[ $(status_of version) == IBM* ]] || return 0 # volclava has only the one kind
  tell "$JOB" hold
  eventually matches "$JOB/info" '^held_by system$'
}

@test "a user's arrays, dependencies and requeues are followed by the one poll" {
  submit_as user1 array 'exit "$SLURM_ARRAY_TASK_ID"' --array=0-1 --hold
  as_user user1 send never 'touch ran' --after=array
  as_user user1 tell "$JOB" release
  [[ $(status_of version) == IBM* ]] || return 0 # volclava has only the one kind
  ends_as "$JOB" failed 1
  as_user user1 ends_as "$M/named/never" cancelled
  submit_as user2 again "echo run >>runs; $GATE"
  eventually holds runs run
  reaches "$JOB" running
  as_user user2 tell "$JOB" requeue
  eventually holds runs $'run\nrun'
  open_gate
  ends_as "$JOB" 'done'
  matches "$JOB/info" '^restarts 1$'
}

@test "a writer's bsub runs only as the writer" {
  mkdir bin
  printf '#!/bin/sh\ntouch "%s/run-by-$(id -un)"\nexec %s "$@"\n' "$WORK" "$(type -P bsub)" >bin/bsub
  chmod +x bin/bsub
  PATH=$WORK/bin:$PATH LSF_ENVDIR=$WORK submit_as user1 wrapped true
  ends_as "$JOB" 'done'
  assert_equal "$(echo run-by-*)" run-by-user1
}
