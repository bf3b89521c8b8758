#!/usr/bin/env bats
# Groups: durable sets with names of their own.

load ../lib/jobfs

setup() {
  enter_test
  mount_jobfs
  make_group work
}

@test "a group has its own names, and outlives the mount" {
  send same 'echo outside'
  send "$GROUP/submit/same" 'echo inside'
  make_group unused
  remount_jobfs
  lists "$M/groups" unused work
  prints "$M/groups/work/named/same" inside
  prints "$M/named/same" outside
  fails_with EEXIST mkdir "$GROUP"
}

@test "a job can be linked in" {
  submit loose false --hold
  ln -s "$ID" "$GROUP/named/old"
  assert_equal "$(realpath "$GROUP/named/old")" "$JOB"
  tell "$GROUP" release
  matches "$GROUP/wait/end" "^$(row "$ID" failed 1)"
}

@test "a job from sbatch can be linked in at once" {
  only_on slurm
  ln -s "$(sbatch --parsable --wrap true)" "$GROUP/named/foreign"
  holds "$GROUP/wait/ok" ok
}

@test "a link to no job is refused" {
  fails_with ENOENT ln -s 77777 "$GROUP/named/nothing"
  run ! ln -s /etc/passwd "$GROUP/named/file"
  lists "$GROUP/named"
}

@test "writing a name again replaces an ended member, but not a live one" {
  submit "$GROUP/submit/stage" false --hold
  fails_with EBUSY send "$GROUP/submit/stage" true
  holds "$GROUP/submit/stage" "$ID"
  tell "$GROUP" release
  fails_with ECANCELED show "$GROUP/wait/ok"
  send "$GROUP/submit/stage" true
  holds "$GROUP/wait/ok" ok
  holds "$JOB/state" failed
}

@test "a rejected member makes the group fail" {
  send "$GROUP/submit/good" true
  rejects soon "$GROUP/submit/bad" true --time=soon
  fails_with ECANCELED show "$GROUP/wait/ok"
}

@test "rm takes a job out of the group and lets it go on" {
  send "$GROUP/submit/stays" true
  submit "$GROUP/submit/leaves" true --hold
  park "$GROUP/wait/ok" result
  rm "$GROUP/submit/leaves"
  exits_with 0 "$PID"
  holds "$JOB/state" held
}

@test "set --max-running releases that many at a time" {
  local name
  tell "$GROUP" set --max-running=2
  for name in a b c d; do
    send "$GROUP/submit/$name" "echo + >>turns; $GATE; echo - >>turns"
  done
  eventually holds turns $'+\n+'
  holds "$GROUP/named/c/state" pending
  remount_jobfs
  holds "$GROUP/named/d/reason" max-running
  open_gate
  holds "$GROUP/wait/ok" ok
  assert_equal "$(most_at_once turns)" 2
}

@test "--max-running does not release a member that its user held" {
  tell "$GROUP" set --max-running=1
  send "$GROUP/submit/held" true --hold
  submit "$GROUP/submit/free" true
  ends_as "$JOB" 'done'
  holds "$GROUP/named/held/state" held
  tell "$GROUP" release
  holds "$GROUP/wait/ok" ok
}

@test "forget drops the ended members, and rmdir needs none to be live" {
  submit "$GROUP/submit/ended" true
  ends_as "$JOB" 'done'
  submit "$GROUP/submit/live" true --hold
  tell "$GROUP" forget
  lists "$GROUP/named" live
  run ! rmdir "$GROUP"
  holds "$JOB/state" held
  tell "$GROUP" cancel
  rmdir "$GROUP"
  lists "$M/groups"
  holds "$JOB/state" cancelled
  make_group work
  lists "$GROUP/named"
}
