#!/usr/bin/env bats
# What users, groups and arrays have in common: listings, commands and waits over many jobs.

load ../lib/jobfs

# Makes $GROUP, with one member that is done, one failed, one held and one running.
make_mixed_group() {
  make_group mixed
  send "$GROUP/submit/good" true
  send "$GROUP/submit/bad" '[ -e go ]'
  send "$GROUP/submit/held" true --hold "--job-name='two words'"
  start "$GROUP/submit/running" "$GATE"
  ends_as "$GROUP/named/good" 'done'
  ends_as "$GROUP/named/bad" failed
}

# has_in STATE NAME...: by-state/STATE of the group holds just those members.
has_in() {
  local name ids=()
  for name in "${@:2}"; do
    ids+=("$(show "$GROUP/submit/$name")")
  done
  lists "$GROUP/by-state/$1" "${ids[@]}"
}

@test "queue, queue.json and by-state list the members" {
  make_mixed_group
  run -0 show "$GROUP/queue"
  assert_equal "${#lines[@]}" 5
  assert_line --index 0 --regexp '^ *ID .*STATE .*NAME$'
  assert_regex "${lines[1]}${lines[2]}" ' held .* two words'
  assert_regex "${lines[1]}${lines[2]}" ' running .* running'
  assert_equal "$(sed -E 's/(NAME|good|bad|two words|running)$//' <<<"$output" | awk '{ print length, NF }' | uniq | wc -l)" 1

  assert_equal "$(jq -c 'map(.state) | sort' "$GROUP/queue.json")" '["done","failed","held","running"]'
  assert_equal "$(jq '.[] | select(.name == "bad")' "$GROUP/queue.json")" "$(jq . "$GROUP/named/bad/info.json")"

  has_in 'done' good
  has_in live held running
  has_in ended good bad
  has_in not-ok bad
  has_in timeout
  assert_equal "$(realpath "$GROUP/by-state/running/$ID")" "$JOB"
  assert_equal "$(realpath "$M/me/by-state/running/$ID" "$M/by-state/live/$ID")" "$JOB"$'\n'"$JOB"
  matches "$M/queue" "^ *$ID .* running"
}

@test "an empty set has every directory, and no result" {
  make_group empty
  lists "$GROUP/by-state" pending held starting running suspended ending unknown 'done' failed cancelled \
    timeout lost rejected live ended not-ok
  jq -e '. == []' "$GROUP/queue.json"
  holds "$GROUP/wait/end" ''
  fails_with ENOENT show "$GROUP/wait/ok"
}

@test "a command reaches the members that it fits" {
  make_mixed_group
  tell "$GROUP" release
  ends_as "$GROUP/named/held" 'done'
  holds "$JOB/state" running
  tell "$GROUP" cancel
  show "$GROUP/wait/end"
  has_in cancelled running
  has_in 'done' good held
}

@test "state= narrows a command" {
  make_mixed_group
  tell "$GROUP" cancel state=held
  has_in cancelled held
  has_in running running
}

@test "retry takes the members that are not done, and can turn the set good" {
  make_mixed_group
  local good
  good=$(show "$GROUP/submit/good")
  tell "$GROUP/named/held" cancel
  open_gate
  fails_with ECANCELED show "$GROUP/wait/ok"
  tell "$GROUP" retry
  tell "$GROUP" release
  holds "$GROUP/wait/ok" ok
  holds "$GROUP/submit/good" "$good"
  has_in 'done' good bad held running
}

@test "requeue takes only the live members" {
  needs requeue
  make_mixed_group
  tell "$GROUP" requeue
  has_in ended good bad
  eventually matches "$JOB/info" '^restarts 1$'
}

@test "a command that fits no member is refused and changes nothing" {
  make_group unfit
  submit "$GROUP/submit/only" true --hold
  run ! tell "$GROUP" resume
  matches "$M/me/error" resume
  fails_with EINVAL tell "$GROUP" cancel state=sleepy
  matches "$M/me/error" sleepy
  holds "$JOB/state" held
}

@test "wait/end gives each job as it ends, and counts those that join" {
  make_group ordered
  send "$GROUP/submit/first" true --hold
  send "$GROUP/submit/second" 'exit 2' --hold
  park "$GROUP/wait/end" ended
  tell "$GROUP/named/second" release
  eventually matches ended second
  send "$GROUP/submit/late" true --hold
  tell "$GROUP/named/first" cancel
  eventually matches ended first
  tell "$GROUP/named/late" release
  exits_with 0 "$PID"
  assert_equal "$(cut -f 2- ended)" "$(row failed 2 second && row cancelled 125 first && row 'done' 0 late)"
  holds "$GROUP/wait/end" "$(cat ended)"
}

@test "wait/ok waits for all, even after one has failed" {
  make_mixed_group
  would_wait "$GROUP/wait/ok"
  would_wait "$GROUP/wait/start"
  tell "$GROUP" release
  holds "$GROUP/wait/start" ok
  open_gate
  fails_with ECANCELED show "$GROUP/wait/ok"
}

@test "a wait straight after many submissions includes them all" {
  make_group many
  run -0 timeout "$DEADLINE" dash -ec '
    for n in $(seq 12); do echo "echo $n >>ran" >"$GROUP/submit/$n"; done
    cat "$GROUP/wait/end"'
  assert_equal "${#lines[@]}" 12
  assert_equal "$(sort -n ran)" "$(seq 12)"
}

@test "a user's wait/end covers live and later jobs, and a user has no wait/ok" {
  submit old false
  ends_as "$JOB" failed
  submit live true --hold
  park "$M/me/wait/end" ended
  send later true --hold
  tell "$M/me" release
  exits_with 0 "$PID"
  assert_equal "$(cut -f 4 ended | sort)" $'later\nlive'
  fails_with ENOENT show "$M/me/wait/ok"
}

@test "a set's events are those of all its members" {
  send outsider true
  make_group heard
  send "$GROUP/submit/a" true
  send "$GROUP/submit/b" false
  show "$GROUP/wait/events" >followed
  cmp followed "$GROUP/events"
  sort --numeric-sort "$GROUP"/named/{a,b}/events | cmp - followed
}

@test "scope=all shows other users' jobs, and the default does not" {
  only_on slurm
  id=$(as_user user1 sbatch --parsable --hold --wrap true)
  tell "$M/me" refresh
  not matches "$M/queue" user1
  remount_jobfs scope=all
  eventually matches "$M/queue" "^ *$id .*user1"
  lists "$M/users/user1/by-state/held" "$id"
}
