#!/usr/bin/env bats
# Finding a PRRTE runtime, and living through its end.

load ../lib/jobfs

setup_file() {
  export BACKEND_OPTIONS=''
}

setup() {
  enter_test
  export TMPDIR=$WORK
}

teardown() {
  local file
  for file in "$WORK"/*.pid; do
    [[ ! -e $file ]] || kill -CONT "$(cat "$file")" 2>/dev/null || true
  done
  leave_test || return
  for file in "$WORK"/*.pid; do
    [[ ! -e $file ]] || kill -KILL "$(cat "$file")" 2>/dev/null || true
  done
}

# refuses_to_mount REGEX [OPTION,...]
refuses_to_mount() {
  run ! mount_jobfs "${2-}"
  assert_output --regexp "$1"
  not is_mounted
}

# stop_runtime SIGNAL
stop_runtime() {
  kill "-$1" "$(cat uri.pid)"
  eventually is_gone "$(cat uri.pid)"
}

@test "without dvm= the user's only runtime is found; none or several is an error" {
  refuses_to_mount 'no PRRTE runtime.*prte --daemonize'
  start_runtime "$WORK/uri" 2
  start_runtime "$WORK/other" 3
  refuses_to_mount "several.*dvm=$WORK/prte.* or dvm=$WORK/prte"
  stop_runtime KILL
  mount_jobfs
  eventually compgen -G "$M/nodes/*"
  jq -e '.cpus == 3' "$M"/nodes/*/info.json
  submit found 'echo ran'
  prints "$JOB" ran
}

@test "a URI file that is stale or holds no URI is named" {
  start_runtime "$WORK/uri"
  cp uri stale
  stop_runtime KILL
  refuses_to_mount "$WORK/stale.*may be stale" dvm=stale
  echo nonsense >junk
  refuses_to_mount "$WORK/junk holds no URI" dvm=junk
}

@test "jobs get none of the runtime's environment" {
  RUNTIMES=secret start_runtime "$WORK/uri"
  mount_jobfs dvm=uri
  submit script 'echo "${RUNTIMES-none} ${PMIX_RANK-none}"'
  prints "$JOB" 'none none'
  submit rank 'echo "${RUNTIMES-none} ${PMIX_RANK-none}"' --launch
  prints "$JOB" 'none 0'
}

@test "if the runtime is killed its jobs fail, and queued ones wait for the next" {
  start_runtime "$WORK/uri" 3
  mount_jobfs dvm=uri
  start script "trap 'exit 0' TERM; echo \$\$ >>pids; $GATE"
  start ranks "trap 'exit 0' TERM; echo \$\$ >>pids; $GATE" --launch --ntasks=2
  submit queued 'echo ran'
  submit unwanted true
  eventually has_lines pids 3
  stop_runtime KILL
  ends_as "$M/named/script" failed 125
  ends_as "$M/named/ranks" failed 125
  holds "$M/named/ranks/reason" runtime-died
  xargs -I % test ! -e /proc/% <pids

  eventually matches "$M/status" '^reachable no'
  holds "$M"/nodes/*/state down
  holds "$JOB/reason" runtime-unreachable
  rejects 'PRRTE runtime' late true
  crash backend_pid
  eventually tell "$M/named/unwanted" cancel
  ends_as "$M/named/unwanted" cancelled

  start_runtime "$WORK/uri" 3
  prints "$M/named/queued" ran
  eventually matches "$M/status" '^reachable yes'
}

@test "a runtime that is shut down leaves no rank behind, and no job done" {
  start_runtime "$WORK/uri"
  mount_jobfs dvm=uri
  start ranks "trap 'sleep 1; exit 0' TERM; echo \$\$ >>pids; $GATE" --launch --ntasks=2
  eventually has_lines pids 2
  "${PRTE%/*}/pterm" --dvm-uri file:uri
  ends_as "$JOB" failed 125
  matches "$JOB/reason" runtime
  xargs -I % test ! -e /proc/% <pids
}

@test "with the runtime frozen, jobs can be cancelled, and one that had not begun never does" {
  start_runtime "$WORK/uri"
  mount_jobfs dvm=uri
  start running "$GATE" --launch --ntasks=2
  kill -STOP "$(cat uri.pid)"
  submit launching 'touch ran'
  reaches "$JOB" starting
  tell "$M/me" cancel
  ends_as "$JOB" cancelled
  ends_as "$M/named/running" cancelled
  kill -CONT "$(cat uri.pid)"
  submit next true
  ends_as "$JOB" 'done'
  refute [ -e ran ]
}

@test "a runtime that does not answer is named, and neither it nor its jobs come to harm" {
  start_runtime "$WORK/uri"
  mount_jobfs dvm=uri
  start patient "$GATE" --launch
  kill -STOP "$(cat uri.pid)"
  crash backend_pid
  mkdir other
  M=$WORK/other STATE=$WORK/other-state refuses_to_mount 'does not answer' dvm=uri
  M=$WORK/other STATE=$WORK/other-state refuses_to_mount 'does not answer' dvm=uri
  matches "$M/status" '^reachable no'
  kill -CONT "$(cat uri.pid)"
  open_gate
  ends_as "$JOB" 'done' 0
  eventually submit next true
  ends_as "$JOB" 'done' 0
}

@test "jobs go on being launched and heard of while the connection is renewed" {
  start_runtime "$WORK/uri"
  mount_jobfs dvm=uri
  local first
  first=$(pgrep -nx jobfs-pmix)
  submit many true --launch --array=1-300 --output=/dev/null
  DEADLINE=120 ends_as "$JOB" 'done' 0
  eventually is_gone "$first"
}

@test "a launch that was under way when the runner died runs once" {
  start_runtime "$WORK/uri"
  mount_jobfs dvm=uri
  kill -STOP "$(cat uri.pid)"
  submit launching 'echo run >>runs'
  reaches "$JOB" starting
  crash backend_pid
  kill -CONT "$(cat uri.pid)"
  ends_as "$JOB" 'done' 0
  holds runs run
}

@test "ranks that ended with no daemon and no runner give their results afterwards" {
  start_runtime "$WORK/uri"
  mount_jobfs dvm=uri
  start good "echo \$PPID >>pids; $GATE" --launch --ntasks=2
  start bad "echo \$PPID >>pids; $GATE; exit \$((JOBFS_RANK * 4))" --launch --ntasks=2
  start long "${GATE/go/stop}" --launch --ntasks=2
  local pid runner
  runner=$(status_of backend_pid)
  crash pid
  kill -KILL "$runner"
  open_gate
  eventually has_lines pids 4
  while read -r pid; do eventually is_gone "$pid"; done <pids
  mount_jobfs dvm=uri
  ends_as "$M/named/good" 'done' 0
  ends_as "$M/named/bad" failed 4
  holds "$JOB/state" running
  touch stop
  ends_as "$JOB" 'done' 0
}

@test "another runtime is refused while jobs run on the first" {
  start_runtime "$WORK/uri"
  start_runtime "$WORK/other"
  mount_jobfs dvm=uri
  start running "$GATE"
  unmount_jobfs
  refuses_to_mount "still running.*$WORK/uri" dvm=other
  mount_jobfs dvm=uri
  holds "$JOB/state" running
}
