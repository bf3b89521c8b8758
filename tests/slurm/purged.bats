#!/usr/bin/env bats
# A controller that forgets jobs, on a cluster without accounting.

load ../lib/jobfs
load slurm

setup_file() {
  start_backend MinJobAge=2
}

# Restarts the controller without its state, so that it counts from 1 again.
forget_everything() {
  local second=$EPOCHSECONDS
  cluster down controller
  rm -r "$CLUSTER"/state/*job*
  # Slurm's times are in seconds, and an ID is told from its namesake by the time of its submission.
  eventually has_passed $((second + 2))
  cluster up controller
}

has_passed() {
  ((EPOCHSECONDS >= $1))
}

@test "what was purged unseen is lost, and nothing runs after what failed and was purged" {
  submit failing 'exit 1'
  local failing=$ID
  ends_as "$JOB" failed 1
  submit array 'exit 0' --array=1-3 --hold
  local array=$ID
  submit unseen 'exit 0' --hold
  unmount_jobfs
  scontrol release "$ID" "${array}_[1-2]"
  eventually is_purged "$ID"
  eventually is_purged "${array}_2"
  is_purged "$failing"
  mount_jobfs

  ends_as "$JOB" lost 125
  holds "$JOB/reason" no-accounting
  fails_with ECANCELED show "$JOB/wait/ok"
  ends_as "$M/jobs/${array}_1" lost
  holds "$M/jobs/${array}_3/state" held
  holds "$M/jobs/$failing/state" failed

  local option
  for option in --after=failing --after=unseen "--dependency=afterok:$failing" "--dependency=afterok:$ID"; do
    send child 'touch ran' "$option" || true
    fails_with ECANCELED show "$M/named/child/wait/ok"
  done
  submit anyway true --after-any=failing
  ends_as "$JOB" 'done'
  refute [ -e ran ]
}

@test "when the controller forgets everything and reuses IDs, old records move aside" {
  unmount_jobfs
  rm -r "$STATE"
  forget_everything
  mount_jobfs
  submit finished 'exit 3'
  ends_as "$JOB" failed 3
  submit waiting true --hold
  assert_equal "$ID" 2
  unmount_jobfs
  forget_everything
  sbatch --job-name=other --hold --wrap=true
  sbatch --job-name=waiting --hold --wrap=true
  mount_jobfs
  tell "$M/me" refresh
  tell "$M/jobs/2" release
  holds "$M/jobs/2/wait/ok" ok
  eventually holds "$M/jobs/1/name" other
  assert_equal "$(realpath "$M/named/finished")" "$M/jobs/1~1"
  holds "$M/named/finished/exit" 3
  ends_as "$M/named/waiting" lost 125
}
