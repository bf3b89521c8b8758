#!/usr/bin/env bats
# A cluster whose slurmdbd remembers what the controller has purged.

load ../lib/jobfs
load slurm

setup_file() {
  start_backend --accounting MinJobAge=2 JobAcctGatherFrequency=1
}

teardown() {
  kill -CONT "$(cluster pid accounting)" || cluster up accounting
  leave_test
}

BUSY='python3 -c "import time
kept = b\"x\" * (40 << 20)
while time.process_time() < 0.3: pass
time.sleep(1.5)"'

all_are_purged() {
  assert_equal "$(squeue -h -t all -o %i)" ''
}

@test "jobs that were purged unseen get their results and usage from accounting" {
  submit good "$BUSY" --hold
  submit bad 'exit 3' --hold
  submit killed 'kill -USR1 $$' --hold
  submit array 'exit $((SLURM_ARRAY_TASK_ID == 2 ? 9 : 0))' --array=1-3 --hold
  submit parts $'#SBATCH -n 1\n#SBATCH hetjob\n#SBATCH -n 1\ntrue' --hold
  submit dropped-array true --array=1-5 --begin=now+1hour
  submit dropped true --begin=now+1hour
  local stranger
  unmount_jobfs
  stranger=$(sbatch --parsable --wrap='exit 6')
  scancel --name=dropped
  scancel --name=dropped-array
  squeue -h -t pending -o %F | sort -u | xargs scontrol release
  eventually all_are_purged
  mount_jobfs

  ends_as "$M/named/good" 'done' 0
  jq -en "$(value_of "$M/named/good/usage" max_rss_bytes) > 40e6 and $(value_of "$M/named/good/usage" cpu_seconds) > 0.2"
  ends_as "$M/named/bad" failed 3
  ends_as "$M/named/killed" failed 138
  ends_as "$M/named/array" failed 9
  holds "$M/named/array/tasks/3/state" 'done'
  ends_as "$M/named/parts" 'done' 0
  ends_as "$M/named/dropped" cancelled
  holds "$M/named/dropped/started" ''
  ends_as "$M/named/dropped-array" cancelled
  has_lines "$M/named/dropped-array/wait/end" 5
  ends_as "$M/jobs/$stranger" failed 6
  refute [ -e "$M/jobs/99999" ]
}

@test "a job that was seen to end gets its usage, and its steps their results" {
  start stepping "srun sh -c '$GATE; exit 4'; $BUSY"
  eventually holds "$JOB/steps/0/state" running
  open_gate
  ends_as "$JOB/steps/0" failed 4
  ends_as "$JOB" 'done' 0
  eventually matches "$JOB/usage" '^max_rss_bytes [0-9]{8}'
}

@test "while accounting is frozen a purged job is not lost, and other jobs go on" {
  submit unseen 'exit 3' --hold
  local unseen=$JOB
  unmount_jobfs
  scontrol release "$ID"
  eventually is_purged "$ID"
  kill -STOP "$(cluster pid accounting)"
  mount_jobfs
  submit meanwhile true
  ends_as "$JOB" 'done'
  would_wait "$unseen/wait/end"
  kill -CONT "$(cluster pid accounting)"
  ends_as "$unseen" failed 3
}
