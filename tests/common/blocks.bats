#!/usr/bin/env bats
# Blocks: parts of the machine that are booted, and then run jobs.

load ../lib/jobfs

setup() {
  enter_test
  make_images
  mount_jobfs "images=$WORK/images"
  needs blocks
  # The two parts that tests give to blocks: CPUs on local, and nodes elsewhere.
  if [[ $BACKEND == local ]]; then
    read -r ONE TWO _ < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))')
  else
    eventually compgen -G "$M/nodes/*"
    read -r ONE TWO _ < <(cd "$M/nodes" && echo *)
  fi
}

teardown() {
  local block
  touch "$WORK/booted"
  for block in "$M"/blocks/*/; do
    DEADLINE=15 tell "$block" free now && DEADLINE=15 show "$block/wait/free"
  done &>/dev/null || true
  leave_test
}

# Images write their name and arguments to `calls`. `slow` boots once the file `booted` exists.
make_images() {
  local name
  local -A boot=([red]=true [blue]=true [broken]=false [slow]="${GATE/go/$WORK/booted}")
  mkdir images
  for name in "${!boot[@]}"; do
    printf '#!/bin/sh\necho %s "$@" >>%s/calls\n[ "$1" = free ] || { %s; }\n' "$name" "$WORK" "${boot[$name]}" \
      >"images/$name"
  done
  chmod +x images/*
}

# put FILE TEXT
put() {
  timeout "$DEADLINE" tee "$1" >/dev/null <<<"$2"
}

# define NAME NODES [IMAGE]: sets $BLOCK.
define() {
  BLOCK=$M/blocks/$1
  mkdir "$BLOCK"
  put "$BLOCK/nodes" "$2"
  put "$BLOCK/image" "${3-}"
}

boot() {
  tell "$BLOCK" boot && holds "$BLOCK/wait/ready" ok
}

# reserves [NAME...]: Slurm holds just these reservations.
reserves() {
  [[ $BACKEND != slurm ]] || assert_equal "$(scontrol -o show reservation | grep -oP 'ReservationName=\K\S+' | xargs)" "$*"
}

@test "a block is defined, booted, freed and removed" {
  define plain "$ONE" red
  holds "$BLOCK/state" free
  holds "$BLOCK/nodes" "$ONE"
  holds "$BLOCK/users" root
  holds "$BLOCK/image" red
  reserves
  boot
  holds "$BLOCK/state" ready
  jq -e '.state == "ready"' "$BLOCK/info.json"
  reserves plain
  fails_with EBUSY rmdir "$BLOCK"
  tell "$BLOCK" free
  holds "$BLOCK/wait/free" ok
  reserves
  holds calls "red boot plain $ONE"$'\n'"red free plain $ONE"
  assert_regex "$(cut -f 4 "$BLOCK/events" | xargs)" 'booting .*ready .*freeing .*free$'
  rmdir "$BLOCK"
  lists "$M/blocks"
}

@test "a job boots a free block, waits until it is ready, and runs on its nodes" {
  define lazy "$ONE" slow
  submit "$BLOCK/submit/first" "grep Cpus_allowed_list /proc/self/status >cpus; $GATE"
  reaches "$BLOCK" booting
  eventually test -e calls
  would_wait "$JOB/wait/start"
  touch booted
  reaches "$JOB" running
  reaches "$BLOCK" busy
  assert_equal "$(realpath "$JOB/block")" "$BLOCK"
  lists "$BLOCK/by-state/running" "$ID"
  matches "$BLOCK/queue" "^ *$ID "
  if [[ $BACKEND == local ]]; then eventually matches cpus $'\t'"$ONE\$"; else holds "$JOB/nodes" "$ONE"; fi
  open_gate
  ends_as "$JOB" 'done'
  reaches "$BLOCK" ready
}

@test "other jobs stay off a booted block" {
  [[ -n $TWO ]] || skip 'this machine has no second part'
  define private "$ONE"
  boot
  submit outside 'grep Cpus_allowed_list /proc/self/status'
  ends_as "$JOB" 'done'
  if [[ $BACKEND == local ]]; then not matches "$JOB/stdout" $'\t'"$ONE\\b"; else not holds "$JOB/nodes" "$ONE"; fi
}

@test "free waits for the block's jobs, and free now cancels them" {
  define used "$ONE"
  start gentle "$GATE" --block=used
  tell "$BLOCK" free
  would_wait "$BLOCK/wait/free"
  open_gate
  holds "$BLOCK/wait/free" ok
  holds "$JOB/state" 'done'

  start rough 'sleep 999' --block=used
  tell "$BLOCK" free now
  holds "$BLOCK/wait/free" ok
  holds "$JOB/state" cancelled
  reserves
}

@test "a job that asks for another image waits for the block to empty, then reboots it" {
  define colours "$ONE" red
  start first "$GATE" --block=colours
  submit second 'echo job >>calls' --block=colours --image=blue
  would_wait "$JOB/wait/start"
  open_gate
  ends_as "$JOB" 'done'
  assert_equal "$(cut -d ' ' -f 1,2 calls | xargs)" 'red boot red free blue boot job'
}

@test "overlapping blocks take turns" {
  define left "$ONE" red
  start occupant "$GATE" --block=left
  define right "$ONE" blue
  submit next true --block=right
  would_wait "$BLOCK/wait/ready"
  holds "$M/blocks/left/state" busy
  open_gate
  ends_as "$JOB" 'done'
  holds "$M/blocks/left/state" free
  assert_equal "$(cut -d ' ' -f 1,2 calls | xargs)" 'red boot red free blue boot'
  reserves right
}

@test "a failed boot fails its waiting jobs and leaks nothing" {
  define doomed "$ONE" broken
  submit "$BLOCK/submit/hopeful" 'touch ran'
  ends_as "$JOB" failed
  holds "$JOB/reason" boot-failed
  reaches "$BLOCK" error
  matches "$BLOCK/reason" .
  fails_with ECANCELED show "$BLOCK/wait/ready"
  refute [ -e ran ]
  tell "$BLOCK" free
  holds "$BLOCK/wait/free" ok
  reserves
}

@test "a boot that hangs can be ended" {
  define stuck "$ONE" slow
  submit "$BLOCK/submit/hopeful" 'touch ran'
  eventually test -e calls
  tell "$BLOCK" free now
  holds "$BLOCK/wait/free" ok
  fails_with ECANCELED show "$JOB/wait/start"
  reserves
}

@test "an idle block frees itself" {
  define idle "$ONE"
  tell "$BLOCK" set --idle=0:01
  submit "$BLOCK/submit/brief" true
  ends_as "$JOB" 'done'
  holds "$BLOCK/wait/free" ok
  reserves
}

@test "a user who is taken off a block can start nothing more in it" {
  define shared "$ONE"
  boot
  put "$BLOCK/users" user1
  holds "$BLOCK/users" user1
  send unwelcome 'touch ran' --block=shared || true
  was_rejected unwelcome 'root|user|[Aa]ccess'
}

@test "after a crash while booting or busy, blocks and jobs are matched up again" {
  define durable "$ONE" slow
  submit "$BLOCK/submit/patient" "echo run >>runs; $GATE"
  eventually test -e calls
  crash pid
  touch booted
  mount_jobfs "images=$WORK/images"
  reaches "$JOB" running
  crash pid
  mount_jobfs "images=$WORK/images"
  reaches "$BLOCK" busy
  open_gate
  tell "$BLOCK" free
  holds "$BLOCK/wait/free" ok
  holds "$JOB/state" 'done'
  holds runs run
  reserves
}

@test "bad values are refused and change nothing" {
  define strict "$ONE" red
  fails_with EINVAL put "$BLOCK/nodes" 9999
  matches "$M/me/error" 9999
  fails_with EINVAL put "$BLOCK/image" green
  fails_with EINVAL put "$BLOCK/image" ../images/red
  fails_with EINVAL put "$BLOCK/users" no-such-user
  rejects nowhere lost true --block=nowhere
  rejects /bin/true sneaky true --block=strict --image=/bin/true
  holds "$BLOCK/state" free
  start occupant "$GATE" --block=strict
  fails_with EBUSY put "$BLOCK/nodes" "$ONE"
  assert_equal "$(cat "$BLOCK"/{nodes,image,users} | xargs)" "$ONE red root"
}

@test "a watcher sees blocks come, change and go" {
  background inotifywait -m -e create,delete --format '%e %f' "$M/blocks" >seen 2>watching
  eventually matches watching established
  define watched "$ONE"
  background inotifywait -e close_write "$BLOCK/state" 2>watching-state
  eventually matches watching-state established
  boot
  exits_with 0 "$PID"
  tell "$BLOCK" free
  show "$BLOCK/wait/free"
  rmdir "$BLOCK"
  eventually holds seen $'CREATE,ISDIR watched\nDELETE,ISDIR watched'
}

@test "a reservation made with scontrol is a block, until it is deleted" {
  only_on slurm
  scontrol create reservation ReservationName=foreign Nodes=n3 Users=root StartTime=now Duration=60
  reaches "$M/blocks/foreign" ready
  holds "$M/blocks/foreign/nodes" n3
  submit guest true --block=foreign
  ends_as "$JOB" 'done'
  holds "$JOB/nodes" n3
  scontrol delete ReservationName=foreign
  eventually lists "$M/blocks"
}

@test "a block that vanishes while it boots fails its waiting jobs" {
  only_on slurm
  define vanishing "$ONE" slow
  submit "$BLOCK/submit/hopeful" 'touch ran'
  eventually test -e calls
  scontrol delete ReservationName=vanishing
  ends_as "$JOB" failed
  holds "$JOB/reason" boot-failed
}
