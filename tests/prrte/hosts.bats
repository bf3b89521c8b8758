#!/usr/bin/env bats
# A runtime of two hosts, neither of them the one that jobfs runs on. They are names on this machine.

load ../lib/jobfs
load mpi

setup_file() {
  export BACKEND_OPTIONS=dvm=$BATS_FILE_TMPDIR/uri
  # PRRTE's daemons will not use lo. This interface leads nowhere, in the test's own network.
  ip link add hosts up type bridge
  ip address add 127.1.0.1/24 dev hosts
  PRTE_MCA_plm_ssh_agent=$SOURCE/tests/prrte/remote-shell \
    start_runtime "$BATS_FILE_TMPDIR/uri" '' left:2,right:3
  build_sum "$(PATH=${PRTE%/*}:$PATH command -v mpicc)"
}

@test "nodes/ lists the runtime's hosts, and a job may need both" {
  eventually lists "$M/nodes" left right
  jq -e '.cpus == 3' "$M/nodes/right/info.json"
  submit sum "exec $SUM" --launch --ntasks=5
  prints "$JOB" '5 ranks add up to 10'
  holds "$JOB/nodes" $'left\nright'
  rejects 'needs 6 CPUs.* has 5' large true --ntasks=6
  rejects 'needs 4 CPUs on one node' wide true --cpus-per-task=4
}

@test "--map-by places the ranks, and ranks says where they really ran" {
  local mapping
  local -A hosts=([slot]='left left right right' [node]='left right left right')
  for mapping in slot node; do
    submit mapped 'echo "$JOBFS_RANK $(hostname)"' --launch --ntasks=4 --nodes=2 "--map-by=$mapping"
    ends_as "$JOB" 'done' 0
    assert_equal "$(sort "$JOB/stdout" | cut -d ' ' -f 2 | xargs)" "${hosts[$mapping]}"
    assert_equal "$(awk 'NR > 1 { print $2 }' "$JOB/steps/0/ranks" | xargs)" "${hosts[$mapping]}"
  done
}

@test "a step gets the slots on which its job's script sits" {
  start pilot "$GATE" --ntasks=5
  send "$JOB/submit/full" hostname --ntasks=5
  assert_equal "$(show "$JOB/named/full/wait/stdout" | sort | xargs)" 'left left right right right'
}

@test "output from several hosts is whole by the time the job has ended" {
  submit loud 'head -c 3000000 /dev/zero; echo "$JOBFS_RANK" >&2' --launch --ntasks=5 -o out -e err-%t
  ends_as "$JOB" 'done' 0
  assert_equal "$(wc -c <out)" 15000000
  holds err-4 4
}

@test "commands and failures reach ranks on other hosts" {
  start far "trap 'exit 6' USR1; echo >>ready; $GATE" --launch --ntasks=5
  eventually has_lines ready 5
  tell "$JOB" suspend
  holds "$JOB/state" suspended
  tell "$JOB" resume
  holds "$JOB/state" running
  tell "$JOB" signal USR1 rank=3
  ends_as "$JOB" failed 6
  holds "$JOB/reason" 'rank 3 exited with status 6'
}
