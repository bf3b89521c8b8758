#!/usr/bin/env bats
# Jobs that start after others.

load ../lib/jobfs

setup() {
  enter_test
  mount_jobfs
  needs dependencies
}

@test "--after starts a job when all its parents are done" {
  send left 'echo left >>order'
  send right "$GATE; echo right >>order"
  submit join 'echo join >>order' --after=left,right
  ends_as "$M/named/left" 'done'
  holds "$JOB/state" pending
  eventually holds "$JOB/reason" dependency
  open_gate
  ends_as "$JOB" 'done'
  holds order $'left\nright\njoin'
}

@test "a failed parent cancels the whole chain, but not --after-any" {
  send parent false --hold
  send child 'touch ran' --after=parent
  send grandchild 'touch ran' --after=child
  submit cleanup 'echo cleaned' --after-any=parent
  tell "$M/named/parent" release
  ends_as "$M/named/child" cancelled 125
  ends_as "$M/named/grandchild" cancelled 125
  holds "$M/named/child/reason" dependency
  prints "$JOB" cleaned
  refute [ -e ran ]
}

@test "parents that have ended are judged from the records" {
  send good true
  send bad false
  send rejected true --time=soon || true
  show "$M/me/wait/end"
  remount_jobfs
  send after-good 'echo ran' --after=good
  send after-any 'echo ran' --after-any=bad
  send after-bad 'touch ran' --after=good,bad
  send after-rejected 'touch ran' --after=rejected
  prints "$M/named/after-good" ran
  prints "$M/named/after-any" ran
  ends_as "$M/named/after-bad" cancelled
  ends_as "$M/named/after-rejected" cancelled
  refute [ -e ran ]
}

@test "a chain written without a pause runs in order" {
  dash -ec 'echo "echo 0 >>order" >"$M/submit/0"
    for n in 1 2 3; do printf "#JOBFS --after=$((n - 1))\necho $n >>order\n" >"$M/submit/$n"; done'
  holds "$M/named/3/wait/ok" ok
  holds order "$(seq 0 3)"
}

@test "names are looked up once, beside the one being written" {
  make_group near
  send parent true
  rejects parent "$GROUP/submit/orphan" true --after=parent
  submit child 'echo ran' --after=parent --hold
  send parent false
  ends_as "$M/named/parent" failed
  tell "$JOB" release
  prints "$JOB" ran
}

@test "an unknown name rejects the job" {
  rejects nobody lonely true --after=nobody
  has_made 0
}

@test "--dependency takes IDs and sbatch's kinds" {
  submit parent false --hold
  send ok 'touch ran' "--dependency=afterok:$ID"
  send not-ok 'echo ran' "--dependency=afternotok:$ID"
  send any 'echo ran' -d "afterany:$ID"
  tell "$JOB" release
  ends_as "$M/named/ok" cancelled
  prints "$M/named/not-ok" ran
  prints "$M/named/any" ran
  send late 'touch ran' "--dependency=afterok:$ID"
  ends_as "$M/named/late" cancelled
  refute [ -e ran ]
}

@test "a job after an array waits for every task" {
  needs arrays
  send scatter 'echo "$SLURM_ARRAY_TASK_ID" >>parts' --array=1-3
  send broken '[ "$SLURM_ARRAY_TASK_ID" != 1 ]' --array=1-2
  send gather 'sort parts' --after=scatter
  send never 'touch ran' --after=broken
  prints "$M/named/gather" "$(seq 3)"
  ends_as "$M/named/never" cancelled
}

@test "dependencies go on while nothing is mounted" {
  start parent "$GATE"
  send failing "$GATE; false"
  send never 'touch ran' --after=failing
  submit child 'touch child' --after=parent --after-any=failing
  unmount_jobfs
  open_gate
  eventually test -e child
  mount_jobfs
  ends_as "$JOB" 'done'
  ends_as "$M/named/never" cancelled
  refute [ -e ran ]
}
