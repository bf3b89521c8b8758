#!/usr/bin/env bats
# Jobs that are forgotten leave nothing behind. With --long there are 100,000 of them.
# backends: local

load ../lib/jobfs

setup() {
  enter_test
  # Sanitizers hold on to freed memory.
  BUILD=$PLAIN_BUILD mount_jobfs
}

# churn ROUNDS: in each, 500 jobs are submitted, looked at, ended and forgotten. One in ten runs.
churn() {
  timeout $(($1 * DEADLINE)) bash -ec '
    for ((round = 0; round < $0; round++)); do
      for n in {1..500}; do
        ((n % 10)) && hold=--hold || hold=
        printf "#JOBFS -o /dev/null $hold\n: $round $n\n" >"$M/submit/$round-$n"
      done
      cat "$M"/named/*/state "$M/queue.json" >/dev/null
      echo cancel state=held >"$M/me/ctl"
      cat "$M/me/wait/end" >/dev/null
      echo forget >"$M/me/ctl"
      eventually matches "$M/status" "^events_due 0$"
    done' "$1"
}

@test "memory and the store stay flat while jobs are submitted and forgotten" {
  local daemon backend store rounds=$((LONG ? 196 : 8))
  churn 4
  daemon=$(resident_kilobytes) backend=$(resident_kilobytes backend_pid) store=$(du -sk "$STATE" | cut -f 1)
  churn "$rounds"
  assert_equal "$(status_of jobs)" 0
  daemon=$(($(resident_kilobytes) - daemon)) backend=$(($(resident_kilobytes backend_pid) - backend))
  store=$(($(du -sk "$STATE" | cut -f 1) - store))
  echo "# growth over $((rounds * 500)) jobs: daemon $daemon kB, backend $backend kB, store $store kB" >&3
  assert [ "$daemon" -lt 2000 ]
  assert [ "$backend" -lt 2000 ]
  assert [ "$store" -lt 6000 ]
}
