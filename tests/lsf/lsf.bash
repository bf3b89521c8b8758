# What the tests of the LSF backend share. Most also run on a real LSF, with `tests/run --lsf`.

load ../lib/jobfs

# The test needs `bfault`, or the stand-in's record of calls.
only_on_stand_in() {
  [[ -z ${TEST_LSF-} ]] || skip 'it needs the stand-in'
}

# bsub_job COMMANDS [FLAG...]: submits with bsub itself, and sets $ID and $JOB.
bsub_job() {
  ID=$(bsub -o /dev/null "${@:2}" <<<$'#!/bin/sh\n'"$1" | grep -oP '^Job <\K\d+') && export JOB=$M/jobs/$ID
}

# calls_of COMMAND: how often it has been run.
calls_of() {
  grep -c "^$1 " "$CLUSTER/calls" || true
}

# Returns once two more listings have been asked for.
two_polls_pass() {
  local before
  before=$(listings)
  eventually listings_reach $((before + 2))
}

listings() {
  grep -c '^bjobs -a -UF\( -u all\)\?$' "$CLUSTER/calls"
}

listings_reach() {
  (($(listings) >= $1))
}

teardown() {
  local command
  for command in bjobs bhist bsub bkill; do
    [[ -n ${TEST_LSF-} ]] || bfault "$command" none
  done
  leave_test
}
