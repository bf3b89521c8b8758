#!/usr/bin/env bats
# Commands, where Slurm has more to them than other backends.

load ../lib/jobfs
load slurm

# listen NAME: a script that notes each USR1 and USR2 in the file NAME.
listen() {
  echo "trap 'echo USR1 >>$1' USR1; trap 'echo USR2 >>$1' USR2; touch $1; $GATE"
}

@test "a signal reaches the steps, the script or both, once each" {
  listen step >step.sh
  start both "srun sh step.sh & $(listen script); wait"
  eventually test -e step -a -e script
  tell "$JOB" signal USR1 steps
  eventually holds step USR1
  tell "$JOB" signal USR2 batch
  eventually holds script USR2
  tell "$JOB" signal USR1 all
  eventually holds script $'USR2\nUSR1'
  eventually holds step $'USR1\nUSR1'
}

@test "a signal for the steps spares a script that has no trap" {
  listen step >step.sh
  start bare 'srun sh step.sh'
  eventually test -e step
  tell "$JOB" signal USR1
  eventually holds step USR1
  open_gate
  ends_as "$JOB" 'done' 0
}

@test "set changes a waiting job as scontrol update would" {
  local ours theirs
  submit first true --hold
  theirs=$(sbatch --parsable --hold --job-name=first --wrap=true)
  tell "$JOB" set -N 2 -n 4 -c 2 --mem=1G -t 9 -J renamed --comment=why -x n4 -d singleton --no-requeue
  scontrol update "JobId=$theirs" NumNodes=2-2 NumTasks=4 CPUsPerTask=2 MinMemoryNode=1024 TimeLimit=9 \
    JobName=renamed Comment=why ExcNodeList=n4 Dependency=singleton Requeue=0
  ours=NumNodes,NumTasks,NumCPUs,cpus-per-task,MinMemory,TimeLimit,Name,Comment,ExcNodes,Requeue
  assert_equal "$(squeue -h -j "$ID" -O "$ours")" "$(squeue -h -j "$theirs" -O "$ours")"
  holds "$JOB/name" renamed
  fails_with EINVAL tell "$JOB" set --partition=nowhere
  fails_with ENOTSUP tell "$JOB" set --exclusive
}

@test "a heterogeneous job is released, signalled and cancelled as a whole" {
  submit parts $'#SBATCH -n 1\n#SBATCH hetjob\n#SBATCH -n 1\n'"$(listen script)" --begin=now+1hour
  tell "$JOB" hold
  holds "$JOB/state" held
  tell "$JOB" set --begin=now
  tell "$JOB" release
  eventually test -e script
  reaches "$JOB/components/1" running
  tell "$JOB" signal USR1
  eventually holds script USR1
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
  holds "$JOB/components/1/state" cancelled
  holds script USR1
}

@test "some of an array's waiting tasks can be changed and released" {
  submit sweep true --array=1-6 --hold
  tell "$JOB/tasks/2" set --time=7
  slurm_shows "${ID}_2" TimeLimit 7:00
  not slurm_shows "${ID}_3" TimeLimit 7:00
  tell "$JOB/tasks/5" release
  ends_as "$JOB/tasks/5" 'done'
  holds "$JOB/tasks/4/state" held
}

@test "a task is also found by the number that Slurm gave it" {
  submit sweep 'echo $SLURM_JOB_ID >number-$SLURM_ARRAY_TASK_ID; exit $SLURM_ARRAY_TASK_ID' --array=1-2
  ends_as "$JOB" failed 1
  ends_as "$M/jobs/$(<number-1)" failed 1
}

@test "cancel takes many jobs at once, in few calls where Slurm can" {
  local number
  for number in {1..40}; do
    send "$number" true --hold
  done
  id_of 40
  sdiag --reset
  tell "$M/me" cancel
  assert_equal "$(squeue -h)" ''
  lists "$M/me/by-state/live"
  ! slurm_since 23.11.6 || assert_equal "$(calls KILL_JOB)" 1
}
