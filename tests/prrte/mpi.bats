#!/usr/bin/env bats
# MPI programs and their ranks on a PRRTE runtime.

load ../lib/jobfs
load mpi

setup_file() {
  start_backend
  build_sum "$(PATH=${PRTE%/*}:$PATH command -v mpicc)"
}

@test "an MPI program runs as one PMIx job, and its stages are events" {
  submit sum "exec $SUM" --launch --ntasks=4
  prints "$JOB" '4 ranks add up to 6'
  assert_equal "$(cut -f 4 "$JOB/events" | uniq | xargs)" 'submitted starting running rank-ended done'
  assert_equal "$(grep -c 'rank-ended.rank [0-3] exited with status 0' "$JOB/events")" 4
  assert_equal "$(awk 'NR > 1 { print $3 }' "$JOB/steps/0/ranks" | sort)" "$(sort pids)"
  assert_equal "$(grep -cE "^ *[0-3] +$(cat "$JOB/nodes") +[0-9]+ +done +0 +[0-9]" "$JOB/steps/0/ranks")" 4
}

@test "MPI steps run side by side in the slots that a job holds" {
  start pilot "$GATE" --ntasks=8
  send "$JOB/submit/five" "$SUM" --ntasks=5
  send "$JOB/submit/three" "$SUM" --ntasks=3
  prints "$JOB/named/five" '5 ranks add up to 10'
  prints "$JOB/named/three" '3 ranks add up to 3'
  submit queued true
  holds "$JOB/reason" resources
  open_gate
  ends_as "$JOB" 'done'
}

@test "a rank that is killed ends the job, and is named" {
  submit crashing "exec $SUM crash 2" --launch --ntasks=3
  ends_as "$JOB" failed 137
  holds "$JOB/reason" 'rank 2 was killed by signal 9'
  no_rank_is_left 3
}

@test "a rank that calls MPI_Abort gives the job its code, and is named" {
  submit aborting "exec $SUM abort 1" --launch --ntasks=3
  ends_as "$JOB" failed 9
  matches "$JOB/reason" '^rank 1 .* status 9$'
  no_rank_is_left 3
}

@test "a rank that leaves without finalizing ends the job, and is named" {
  submit leaving "exec $SUM leave 1" --launch --ntasks=3
  ends_as "$JOB" failed 125
  holds "$JOB/reason" 'rank 1 exited without finalizing MPI'
  no_rank_is_left 3
}

@test "that is found out too if it happens while neither daemon nor runner is there" {
  start leaving "$GATE; exec $SUM leave 0" --launch
  local runner
  runner=$(status_of backend_pid)
  unmount_jobfs
  kill -KILL "$runner"
  open_gate
  eventually no_rank_is_left 1
  mount_jobfs
  ends_as "$JOB" failed 125
  holds "$JOB/reason" 'rank 0 exited without finalizing MPI'
}

@test "a cancelled MPI job is cancelled, although PRRTE would call it a success" {
  submit hanging "exec $SUM hang 0" --launch --ntasks=2
  eventually has_lines pids 2
  tell "$JOB" cancel
  ends_as "$JOB" cancelled 143
  no_rank_is_left 2
}

@test "a signal for one job reaches no other" {
  start bystander "$GATE" --launch --ntasks=2
  start target "$GATE" --launch --ntasks=2
  tell "$JOB" signal KILL rank=1
  ends_as "$JOB" failed 137
  holds "$JOB/reason" 'rank 1 was killed by signal 9'
  open_gate
  ends_as "$M/named/bystander" 'done' 0
}

@test "the output of all ranks arrives whole, and replaces what the files held" {
  echo stale | tee out >err
  submit loud 'seq 100000 | sed -u "s/^/$JOBFS_RANK /;500q"; echo "$JOBFS_RANK" >&2' --launch -n 8 -o out -e err
  ends_as "$JOB" 'done' 0
  assert_equal "$(sort err | xargs)" '0 1 2 3 4 5 6 7'
  assert_equal "$(sort -u out | wc -l) $(wc -l <out)" '4000 4000'
}

@test "a job's script is no rank, so it may use prun itself" {
  submit outer "${PRTE%/*}/prun --allow-run-as-root --dvm-uri file:$CLUSTER/uri --bind-to none -n 2 $SUM" \
    --error=errors
  prints "$JOB" '2 ranks add up to 1'
}
