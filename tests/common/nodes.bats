#!/usr/bin/env bats
# Nodes, and what operators do to them.

load ../lib/jobfs

setup() {
  enter_test
  mount_jobfs
  needs nodes
  eventually compgen -G "$M/nodes/*"
}

@test "a node shows its state and its jobs" {
  start placed "$GATE"
  local node
  node=$M/nodes/$(cat "$JOB/nodes")
  eventually matches "$node/state" '^(mixed|busy)$'
  lists "$node/jobs" "$ID"
  assert_equal "$(realpath "$node/jobs/$ID")" "$JOB"
  jq -e '.cpus >= 1' "$node/info.json"
  open_gate
  reaches "$node" idle
  eventually lists "$node/jobs"
  fails_with ENOENT show "$M/nodes/nowhere/state"
}

@test "the node that jobfs runs on has a topology" {
  run -0 cat "$M"/nodes/*/topology
  assert_output --partial PU
}

@test "a drained node finishes its job and takes no other until it is resumed" {
  needs drain
  start placed "$GATE"
  local node
  node=$M/nodes/$(cat "$JOB/nodes")
  tell "$node" drain 'bad fan'
  holds "$node/state" draining
  holds "$node/reason" 'bad fan'
  open_gate
  ends_as "$JOB" 'done'
  reaches "$node" drained
  submit next true
  eventually has_avoided "${node##*/}"
  tell "$node" resume
  ends_as "$JOB" 'done'
  reaches "$node" idle
}

# has_avoided NODE: the job ran elsewhere, or says why it waits.
has_avoided() {
  if holds "$JOB/state" pending; then matches "$JOB/reason" .; else matches "$JOB/nodes" . && not holds "$JOB/nodes" "$1"; fi
}

@test "a bad command to a node is refused" {
  local nodes=("$M"/nodes/*)
  fails_with EINVAL tell "${nodes[0]}" explode
  fails_with EINVAL tell "${nodes[0]}" drain
  reaches "${nodes[0]}" idle
}
