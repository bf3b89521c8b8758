#!/usr/bin/env bats
# Jobs that Slurm ends itself, or runs again.

load ../lib/jobfs
load slurm

setup_file() {
  start_backend JobAcctGatherType=jobacct_gather/linux JobAcctGatherFrequency=1 JobAcctGatherParams=OverMemoryKill \
    SelectTypeParameters=CR_CPU_Memory DefMemPerCPU=100 RequeueExit=99 RequeueExitHold=98
}

# A line for a script, by which lose_node finds it.
LOCATE='echo "$SLURMD_NODENAME $PPID $$" >place'

# Ends all that runs on the job's node, lets Slurm know, and brings the node back.
lose_node() {
  local node stepd script
  eventually test -s place
  read -r node stepd script <place
  kill -KILL "$stepd" "$script"
  cluster down "$node"
  scontrol update "NodeName=$node" State=DOWN Reason=dead
  cluster up "$node"
}

# Waits until the job is back in the queue, and spares it most of Slurm's delay.
hurry() {
  eventually matches "$JOB/info" '^restarts 1'
  tell "$JOB" set --begin=now+2
}

@test "a job that exits with 0 at its time limit is timeout" {
  start slow "trap 'exit 0' TERM; $GATE" --time=10
  scontrol update "JobId=$ID" EndTime=now+1
  DEADLINE=90 ends_as "$JOB" timeout 124
  matches <(scontrol show job "$ID") ExitCode=0:0
  holds "$JOB/reason" time-limit
}

@test "a job that is killed for its memory has failed" {
  submit greedy 'exec python3 -c "import time; kept = b\"x\" * (200 << 20); time.sleep(99)"' --mem=20
  ends_as "$JOB" failed 137
  holds "$JOB/reason" out-of-memory
}

@test "a job that a cgroup kills for its memory has failed too" {
  # The test cluster has no cgroups. This reports the job's end with the status that its node would give.
  compile report -lslurm <<<'
    #include <slurm/slurm.h>
    #include <stdlib.h>
    int main(int count, char **words)
    {
        slurm_init(NULL);
    #if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
        return slurm_complete_job(&(slurm_step_id_t){.job_id = atoi(words[1]), .step_id = NO_VAL}, 253);
    #else
        return slurm_complete_job(atoi(words[1]), 253);
    #endif
    }'
  start greedy "$GATE"
  ./report "$ID"
  ends_as "$JOB" failed 125
  slurm_shows "$ID" State OUT_OF_MEMORY
  holds "$JOB/reason" out-of-memory
}

@test "a job whose node dies has failed, and says why" {
  start stranded "$LOCATE; $GATE" --no-requeue
  lose_node
  ends_as "$JOB" failed 125
  holds "$JOB/reason" node-failure
}

@test "a job that is requeued when its node dies has not ended" {
  start moved "echo run >>runs; $LOCATE; $GATE" --requeue
  park "$JOB/wait/end" ended
  lose_node
  hurry
  eventually has_lines runs 2
  is_parked "$PID"
  open_gate
  exits_with 0 "$PID"
  holds ended "$(row "$ID" 'done' 0 moved)"
}

@test "a job that the site requeues for its exit status is never shown as failed" {
  submit again '[ -e ran ] || { touch ran; exit 99; }'
  park "$JOB/wait/end" ended
  hurry
  exits_with 0 "$PID"
  holds ended "$(row "$ID" 'done' 0 again)"
  submit kept 'exit 98'
  reaches "$JOB" held
  not matches "$JOB/events" failed
}

@test "a job that had ended and is requeued with scontrol is live again" {
  submit twice 'test -e ran || ! touch ran'
  ends_as "$JOB" failed 1
  scontrol requeue "$ID"
  hurry
  ends_as "$JOB" 'done' 0
  refute [ -e "$JOB~1" ]
}

@test "a job that can never start says why" {
  scontrol create PartitionName=closed Nodes=n4 State=DOWN
  submit stuck true --partition=closed
  eventually holds "$JOB/reason" partition-down
  holds "$JOB/state" pending
}

@test "an allocation that srun made has a result too" {
  background srun --job-name=interactive sh -c "$GATE; exit 5"
  eventually matches "$M/queue" 'running.*interactive'
  JOB=$M/jobs/$(squeue -h -n interactive -o %A)
  open_gate
  ends_as "$JOB" failed 5
}
