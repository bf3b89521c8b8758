#!/usr/bin/env bats
# A controller that is stopped, frozen or overloaded, and calls that go wrong on the way.

load ../lib/jobfs
load slurm

setup_file() {
  start_backend MessageTimeout=3
}

setup() {
  enter_test
}

teardown() {
  nft flush ruleset
  : >"$WORK/fault"
  kill -CONT "$(cluster pid controller)" || cluster up controller
  leave_test
}

# survives BREAK MEND: a job, its waiter and the mount outlast what happens between these two commands.
survives() {
  mount_jobfs
  start patient "$GATE; exit 7"
  park "$JOB/wait/end" ended
  eval "$1"
  fails_with EHOSTDOWN tell "$JOB" cancel
  matches "$M/me/error" 'controller'
  eventually matches "$M/status" '^reachable no'
  holds "$JOB/state" running
  matches "$M/queue" patient
  is_parked "$PID"
  eval "$2"
  eventually matches "$M/status" '^reachable yes'
  open_gate
  exits_with 0 "$PID"
  holds ended "$(row "$ID" failed 7 patient)"
}

@test "while the controller is stopped, reads answer, waits go on and commands fail" {
  survives 'cluster down controller' 'cluster up controller'
}

@test "the same holds while it is frozen, and the failed command is not carried out later" {
  survives 'kill -STOP "$(cluster pid controller)"' 'kill -CONT "$(cluster pid controller)"'
}

@test "a job that ends while the controller is away gets its result" {
  mount_jobfs
  start brief "$GATE; touch over; exit 3"
  cluster down controller
  open_gate
  eventually test -e over
  cluster up controller
  ends_as "$JOB" failed 3
}

@test "a mount starts without the controller, rejects a submission, and recovers" {
  cluster down controller
  mount_jobfs
  assert_equal "$(status_of backend)" slurm
  rejects 'controller' early 'touch ran'
  cluster up controller
  eventually matches "$M/status" '^reachable yes'
  submit later true
  ends_as "$JOB" 'done'
  has_made 1
}

@test "a submission that a frozen controller takes too late is one job" {
  mount_jobfs
  submit first true --hold
  kill -STOP "$(cluster pid controller)"
  send late 'echo ran >>runs' || true
  eventually matches "$M/named/late/state" .
  kill -CONT "$(cluster pid controller)"
  show "$M/named/late/wait/end"
  if holds "$M/named/late/state" 'done'; then holds runs ran && has_made 2; else has_made 1; fi
}

@test "a submission whose answer is lost is found by its tag, by each route" {
  local route
  for route in api sbatch; do
    mount_through_relay "submit=$route"
    echo lose-answer >fault
    send "$route" "echo $route >>runs" || true
    holds "$M/named/$route/wait/ok" ok
    matches relay lose-answer
    slurm_shows "$(id_of "$route")" Name "$route"
    unmount_jobfs
    : >fault
  done
  holds runs $'api\nsbatch'
}

@test "a submission that never arrived is not sent again, and ends as rejected" {
  mount_through_relay
  echo lose-call >fault
  send gone 'touch ran' || true
  eventually matches relay lose-call
  : >fault
  fails_with ECANCELED show "$M/named/gone/wait/ok"
  was_rejected gone 'has not taken the job'
  has_made 0
}

@test "a list that is cut or empty changes no state" {
  local fault
  mount_through_relay
  submit steady true --hold
  park "$JOB/wait/ok" result
  for fault in cut empty; do
    echo "$fault" >fault
    eventually matches relay "$fault"
    polls_pass 1
    holds "$JOB/state" held
  done
  : >fault
  eventually tell "$JOB" release
  exits_with 0 "$PID"
  not matches "$JOB/events" lost
}

@test "a controller of another release gives a message that says so, and no wrong state" {
  mount_through_relay
  submit steady true --hold
  echo version >fault
  eventually matches "$M/status" 'match libslurm [0-9.]+'
  fails_with EHOSTDOWN tell "$JOB" release
  matches "$M/me/error" 'match libslurm'
  holds "$JOB/state" held
  : >fault
  eventually tell "$JOB" release
  ends_as "$JOB" 'done'
}

@test "when the controller limits calls, no job is lost and no waiter fails" {
  local number
  # Slurm's own limit spares root. Before 23.02 it has none, and a site would use its firewall.
  if slurm_since 23.02; then
    cluster down controller
    echo SlurmctldParameters=rl_enable,rl_bucket_size=2,rl_refill_rate=2 >>"$SLURM_CONF"
    cluster up controller
  else
    filter "meta skuid != 0 tcp dport $(<"$CLUSTER/port") tcp flags syn limit rate over 2/second burst 2 packets" \
      counter reject with tcp reset
  fi
  mount_jobfs allow_other
  as_user user1 mkdir "$M/groups/limited"
  for number in {1..5}; do
    as_user user1 send "$M/groups/limited/submit/$number" "echo $number >>runs"
  done
  as_user user1 holds "$M/groups/limited/wait/ok" ok
  assert_equal "$(sort runs | xargs)" '1 2 3 4 5'
  matches "$CLUSTER/controller.log" 'rate limit' 2>/dev/null || nft list ruleset | grep 'packets [1-9].* reject'
}
