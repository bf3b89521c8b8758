#!/usr/bin/env bats
# What LSF does to jobs, and the ways in which its commands fail.

load lsf

setup() {
  only_on_stand_in
  enter_test
  mount_jobfs
}

@test "options become the flags of IBM's command reference" {
  submit parent true --hold
  submit flags $'#BSUB -R "select[gpu]"' --after=parent -n 4 -N 2 -c 2 --mem=2G -t 1:00:01 -p short -A lab \
    --signal=USR1@90 --no-requeue --mail-type=END --qos=high
  run grep '^bsub ' "$CLUSTER/calls"
  assert_equal "${lines[-1]}" "bsub -q short -P lab -W 61 -n 8 -M 2048MB -R select[gpu] -R span[ptile=4] \
-R rusage[mem=2048MB/host] -N -rn -wa USR1 -wt 2 -w done($(id_of parent)) -ti -J flags -o /dev/null"
  matches "$JOB/events" 'skipped.*--qos'
}

@test "the run limit, the memory limit and the owner's kill each give their result" {
  local row fault state reason
  for row in 'runlimit timeout time-limit' 'memlimit failed out-of-memory' 'bkill cancelled killed-by-owner'; do
    read -r fault state reason <<<"$row"
    start "$fault" "$GATE" --time=5
    if [[ $fault == bkill ]]; then bkill "$ID"; else bfault "$ID" "$fault"; fi
    ends_as "$JOB" "$state"
    holds "$JOB/reason" "$reason"
  done
}

@test "UNKWN is unknown, and waiters go on waiting; SSUSP is the system's doing" {
  start adrift "$GATE"
  park "$JOB/wait/end" ended
  bfault "$ID" SSUSP
  reaches "$JOB" suspended
  matches "$JOB/info" '^held_by system$'
  bfault "$ID" UNKWN
  reaches "$JOB" unknown
  holds ended ''
  open_gate
  bfault "$ID" RUN
  exits_with 0 "$PID"
  holds "$JOB/state" 'done'
}

has_ended_in_lsf() {
  bjobs -a -UF "$1" | grep -q 'Status <EXIT>'
}

@test "a job that has left bjobs gets its result from bhist, and is lost without that" {
  local name ids=()
  for name in purged forgotten array; do
    submit "$name" "$GATE; exit 7" "$([[ $name != array ]] || echo --array=0-1)"
    ids+=("$ID")
  done
  unmount_jobfs
  open_gate
  for ID in "${ids[@]::2}" "${ids[2]}"'[1]' "${ids[2]}"'[2]'; do
    eventually has_ended_in_lsf "$ID"
  done
  bfault "${ids[0]}" purged
  bfault "${ids[1]}" forgotten
  bfault "${ids[2]}[1]" purged
  bfault bhist down
  mount_jobfs
  two_polls_pass
  would_wait "$M/named/forgotten/wait/end"
  bfault bhist none
  ends_as "$M/named/purged" failed 7
  matches "$M/named/purged/usage" '^cpu_seconds 0.1'
  ends_as "$M/named/forgotten" lost
  ends_as "$M/named/array/tasks/0" failed 7
}

@test "an empty, cut or failed answer changes no state" {
  local fault
  submit array true --hold --array=1-4
  start running "$GATE"
  park "$M/me/wait/end" ended
  for fault in empty cut down; do
    bfault bjobs "$fault"
    two_polls_pass
    assert_equal "$(cat "$JOB/state" "$M"/named/array/tasks/*/state | xargs)" 'running held held held held'
  done
  matches "$M/status" '^reachable no'
  fails_with EHOSTDOWN tell "$JOB" cancel
  holds ended ''
  bfault bjobs none
  open_gate
  ends_as "$JOB" 'done'
}

@test "a command that hangs is ended, and reads go on" {
  submit known true --hold
  bfault bjobs hung
  holds "$JOB/state" held
  fails_with EHOSTDOWN tell "$JOB" release
  matches "$M/me/error" 'no answer'
  crash backend_pid
}

@test "a submission is refused while LSF is down, and found by its tag if its answer is lost" {
  bfault bsub down
  rejects 'LIM is down' refused true
  bfault bsub lost
  send doubtful 'echo run >>runs; exit 5' || true
  ends_as "$M/named/doubtful" failed 5
  holds runs run
}

@test "a poll is one call of bjobs, and a command to a set is one call too" {
  local number called
  make_group many
  for number in 1 2 3 4 5; do
    submit "$GROUP/submit/$number" true --hold
    park "$JOB/wait/end" "ended$number"
  done
  two_polls_pass
  called=$(wc -l <"$CLUSTER/calls")
  two_polls_pass
  assert_equal "$(tail -n "+$called" "$CLUSTER/calls" | sort -u)" 'bjobs -a -UF'
  called=$(calls_of bkill)
  tell "$GROUP" cancel
  assert_equal "$(calls_of bkill)" $((called + 1))
  has_lines "$GROUP/wait/end" 5
}

@test "a name that imitates another job's lines changes nothing" {
  start victim "$GATE"
  local victim=$JOB
  bsub_job true -H -J $'x>\nJob <'"$ID"$'>, User <root>, Status <DONE>, Command <x>\n SCHEDULING PARAMETERS:\n'
  two_polls_pass
  holds "$victim/state" running
  bkill "$ID"
}

@test "a reservation made with brsvadd is a block, until it is deleted" {
  brsvadd -N foreign -u root -unit host -n 1 -m node2 -b 1:1:0:0 -e 12:31:23:59
  reaches "$M/blocks/foreign" ready
  holds "$M/blocks/foreign/nodes" node2
  submit guest true --block=foreign
  ends_as "$JOB" 'done'
  holds "$JOB/nodes" node2
  brsvdel foreign
  eventually lists "$M/blocks"
}
