#!/usr/bin/env bats
# Rebooting nodes, by the `reboot` image and by command.

load ../lib/jobfs
load slurm

setup() {
  enter_test
  mount_jobfs "images=$SOURCE/mount-helpers/images"
  BLOCK=$M/blocks/fresh
  mkdir "$BLOCK"
  echo 'n[1-2]' >"$BLOCK/nodes"
  echo reboot >"$BLOCK/image"
}

teardown() {
  tell "$BLOCK" free now && show "$BLOCK/wait/free"
  leave_test
}

@test "a job in a block with the reboot image starts once its nodes are back" {
  local before
  before=$(cat "$CLUSTER"/n[1-3].pid)
  submit "$BLOCK/submit/clean" "cat $CLUSTER/n[1-3].pid >after" --nodes=2
  ends_as "$JOB" 'done'
  assert_equal "$(grep -Fx "$before" after)" "$(cluster pid n3)"
  has_lines after 3
}

@test "the image leaves a drained node drained, and fails the boot" {
  tell "$M/nodes/n2" drain bad memory
  tell "$BLOCK" boot
  fails_with ECANCELED show "$BLOCK/wait/ready"
  matches "$BLOCK/reason" 'out of service: n2$'
  holds "$M/nodes/n2/reason" 'bad memory'
  tell "$M/nodes/n2" resume
}

@test "the reboot waits for a running job, and freeing the block takes it back" {
  local before
  before=$(cluster pid n1)
  start earlier "$GATE" --nodelist=n1
  tell "$BLOCK" boot
  reaches "$M/nodes/n1" draining
  tell "$BLOCK" free now
  show "$BLOCK/wait/free"
  open_gate
  ends_as "$JOB" 'done'
  reaches "$M/nodes/n1" idle
  assert_equal "$(cluster pid n1)" "$before"
}

@test "a node's ctl reboots it" {
  local before
  before=$(cluster pid n4)
  tell "$M/nodes/n4" reboot
  eventually not holds "$CLUSTER/n4.pid" "$before"
  reaches "$M/nodes/n4" idle
}
