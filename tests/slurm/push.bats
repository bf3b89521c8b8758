#!/usr/bin/env bats
# How jobfs learns of ends, and what that costs the controller.

load ../lib/jobfs
load slurm

setup() {
  enter_test
}

teardown() {
  nft flush ruleset
  leave_test
}

listener_port() {
  ss -Hltnp | awk -v pid="pid=$(status_of backend_pid)," 'index($0, pid) { sub(/.*:/, "", $4); print $4; exit }'
}

# hold_many COUNT: submits that many held jobs.
hold_many() {
  local number
  for ((number = 0; number < $1; number++)); do
    send "held-$number" true --hold
  done
  id_of "held-$(($1 - 1))" >/dev/null
}

# count_calls: from now on, counts the connections that are tried to the listener, and applies a verdict.
count_calls() {
  nft -f - <<<"table inet test {
    set callers { type inet_service; flags dynamic; }
    chain input { type filter hook input priority 0
      tcp dport $(listener_port) tcp flags syn add @callers { tcp sport } $1
    }; }"
}

# has_callers COUNT
has_callers() {
  assert_equal "$(nft --json list set inet test callers | jq '.nftables[].set.elem // empty | length')" "$1"
}

# has_calls REGEX COUNT: at least that many.
has_calls() {
  (($(calls "$1") >= $2))
}

@test "a waiter learns of an end without a poll" {
  mount_jobfs poll=3600
  submit pushed "touch begun; $GATE; exit 4"
  eventually test -e begun
  park "$JOB/wait/end" ended
  local polls
  polls=$(status_of polls)
  open_gate
  exits_with 0 "$PID"
  holds ended "$(row "$ID" failed 4 pushed)"
  assert_equal "$(status_of polls)" "$polls"
}

@test "so does one for an array, and for a job that scancel ends" {
  mount_jobfs poll=3600
  submit array true --array=1-3
  holds "$JOB/wait/ok" ok
  submit doomed true --hold
  scancel "$ID"
  ends_as "$JOB" cancelled
}

@test "with push=off nothing listens, and the poll finds the end" {
  mount_jobfs push=off
  submit polled true
  ends_as "$JOB" 'done'
  assert_equal "$(listener_port)" ''
  not matches "$M/status" '^features.* push'
}

@test "scontrol notify shows in events" {
  mount_jobfs
  start notified "$GATE"
  scontrol notify "$ID" 'the disk goes at noon'
  eventually matches "$JOB/events" $'message\t.*the disk goes at noon'
  not matches "$JOB/events" 'testing'
}

@test "at most 32 of a user's live jobs ask for a push" {
  mount_jobfs
  submit first true
  ends_as "$JOB" 'done'
  hold_many 50
  count_calls accept
  scancel --me
  show "$M/me/wait/end"
  eventually has_callers 32
}

@test "where a firewall drops pushes, waits end by the poll and one job at a time asks for one" {
  mount_jobfs
  submit first true
  ends_as "$JOB" 'done'
  count_calls drop
  submit second true
  ends_as "$JOB" 'done'
  hold_many 20
  scancel --me
  show "$M/me/wait/end"
  # The end of `second`, a trial message, and the end of the one held job that asked.
  eventually has_callers 3
}

@test "a job is unharmed when its listener has gone" {
  mount_jobfs
  start orphan "$GATE; echo fine"
  crash backend_pid
  open_gate
  prints "$JOB" fine
}

@test "waiters and busy readers cost the controller no calls of their own" {
  local number polls
  mount_jobfs
  start watched "$GATE"
  for number in {1..100}; do
    background cat "$JOB/wait/end" >/dev/null
  done
  for number in {1..3}; do
    background bash -c 'while sleep 0.02; do cat "$JOB/state" "$M/queue"; done' >/dev/null
  done
  polls_pass 1
  polls=$(status_of polls)
  sdiag --reset
  polls_pass 3
  local made
  made=$(calls)
  # A poll asks for the jobs and for their steps.
  assert [ "$made" -le $((2 * ($(status_of polls) - polls + 1))) ]
}

@test "on a big cluster, a mount that nobody reads asks only for its few jobs" {
  local first
  first=$(sbatch --parsable --hold --wrap=true)
  echo slow >fault
  sdiag --reset
  mount_through_relay
  eventually has_calls JOB_INFO_SINGLE 1
  sdiag --reset
  eventually has_calls JOB_INFO_SINGLE 2
  assert_equal "$(calls JOB_USER_INFO)" 0
  sbatch --hold --job-name=second --wrap=true
  matches "$M/queue" "^$first .*held"
  matches "$M/queue" second
}
