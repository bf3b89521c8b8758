#!/usr/bin/env bats
# A shared mount on a cluster that hides users' jobs from each other.

load ../lib/jobfs

setup_file() {
  start_backend PrivateData=jobs
}

setup() {
  enter_test
  mount_jobfs allow_other
}

@test "users see no more than squeue shows them, whoever looked before" {
  as_user user1 send confidential "$GATE"
  ID=$(as_user user1 show "$M/submit/confidential") JOB=$M/jobs/$ID
  reaches "$JOB" running
  assert_equal "$(as_user user2 squeue -h)" ''
  # These fill the kernel's caches.
  as_user user1 ls -lR "$M" >/dev/null 2>&1 || true
  as_user user1 matches "$M/queue" confidential
  as_user user1 holds "$JOB/state" running

  run ! as_user user2 show "$JOB/state"
  run ! as_user user2 show "$JOB/wait/start"
  run ! as_user user2 show "$M/users/user1/queue"
  run as_user user2 timeout "$DEADLINE" grep -rsE 'confidential|user1' "$M"
  assert_output ''
  run as_user user2 timeout "$DEADLINE" find "$M/" -name "$ID"
  refute_output --regexp $'(^|\n)'"$M/"
  as_user user2 mkdir "$M/groups/peek"
  run ! as_user user2 ln -s "$ID" "$M/groups/peek/named/theirs"
}

@test "another's job raises no event for a user, and their own does" {
  local directory
  for directory in jobs by-state/live users/user1/by-state/live me/by-state/live; do
    background as_user user2 inotifywait -m -e create --format %f "$M/$directory" >>seen 2>"watching-${directory//\//-}"
    eventually matches "watching-${directory//\//-}" "established|Couldn't|Failed"
  done
  background as_user user2 cat "$M/wait/events" >heard
  as_user user1 send confidential true --hold
  as_user user1 show "$M/submit/confidential"
  as_user user2 send own true --hold
  ID=$(as_user user2 show "$M/submit/own")
  eventually matches seen "^$ID\$"
  eventually matches heard $'\t'"$ID"$'\t'
  assert_equal "$(sort -u seen)" "$ID"
  assert_equal "$(cut -f 3 heard | grep '^[0-9]' | sort -u)" "$ID"
}
