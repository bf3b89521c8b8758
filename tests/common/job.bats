#!/usr/bin/env bats
# The files of a job, and the programs that read them.

load ../lib/jobfs

TIME='^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z$'

@test "values appear as they become known" {
  submit life "$GATE" --hold
  holds "$JOB/state" held
  holds "$JOB/user" root
  matches "$JOB/submitted" "$TIME"
  matches "$JOB/native_state" .
  assert_equal "$(cat "$JOB"/{started,ended,nodes} | wc -c)" 0
  refute [ -e "$JOB/exit" ]

  tell "$JOB" release
  reaches "$JOB" running
  matches "$JOB/started" "$TIME"
  assert [ -d "$M/nodes/$(cat "$JOB/nodes")" ]
  holds "$JOB/ended" ''
  refute [ -e "$JOB/exit" ]

  open_gate
  ends_as "$JOB" 'done' 0
  matches "$JOB/ended" "$TIME"
  cmp "$JOB/state" <<<'done'
}

@test "times are UTC whatever the daemon's zone" {
  TZ=XXX-9 remount_jobfs
  local before=$EPOCHSECONDS at
  submit when true --hold
  at=$(date -d "$(cat "$JOB/submitted")" +%s)
  assert [ "$at" -ge $((before - 60)) ]
  assert [ "$at" -le "$EPOCHSECONDS" ]
}

@test "exit gives the script's status, or 128 and the signal" {
  send three 'exit 3'
  send most 'exit 255'
  send missing no-such-program
  send killed 'kill -KILL $$'
  ends_as "$M/named/three" failed 3
  ends_as "$M/named/most" failed 255
  ends_as "$M/named/missing" failed 127
  ends_as "$M/named/killed" failed 137
}

@test "a job whose output cannot be opened fails" {
  only_on local slurm prrte
  send nowhere true -o /dev/null/out || true
  fails_with ECANCELED show "$M/named/nowhere/wait/ok"
  not holds "$M/named/nowhere/exit" 0
}

@test "info and info.json agree with the one-value files" {
  local key
  submit described 'exit 7'
  ends_as "$JOB" failed 7
  for key in state native_state exit name user submitted started ended; do
    holds "$JOB/$key" "$(value_of "$JOB/info" "$key")"
    holds "$JOB/$key" "$(jq -r ".$key" "$JOB/info.json")"
  done
  jq -e --arg id "$ID" '.id == $id and .restarts == 0' "$JOB/info.json"
}

@test "usage gives what was measured" {
  submit busy 'head -c 50000000 /dev/zero | sha256sum'
  ends_as "$JOB" 'done'
  matches "$JOB/usage" '^wall_seconds [0-9.]+$'
  not grep -Ev '^(wall_seconds|cpu_seconds|max_rss_bytes|max_vm_bytes) [0-9.]+$' "$JOB/usage"
  [[ $BACKEND != local ]] || matches "$JOB/usage" '^cpu_seconds [0-9.]*[1-9]'
}

@test "mtime moves only when the value does" {
  submit timed true --hold
  local state name
  state=$(stat -c %.9Y "$JOB/state") name=$(stat -c %.9Y "$JOB/name")
  eventually clock_has_passed "$state"
  tell "$JOB" refresh
  assert_equal "$(stat -c %.9Y "$JOB/state")" "$state"
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
  assert_not_equal "$(stat -c %.9Y "$JOB/state")" "$state"
  assert_equal "$(stat -c %.9Y "$JOB/name")" "$name"
}

clock_has_passed() {
  ((EPOCHSECONDS > ${1%.*}))
}

@test "one open sees one snapshot" {
  local fd first
  submit snapshot true --hold
  exec {fd}<"$JOB/state"
  first=$(dd bs=1 count=2 status=none <&"$fd")
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
  assert_equal "$first$(cat <&"$fd")" held
  exec {fd}<&-
}

@test "values cannot be written, and an ID that nobody knows does not exist" {
  submit fixed true --hold
  run ! bash -c 'echo done >"$JOB/state"'
  run ! mkdir "$M/jobs/77777"
  holds "$JOB/state" held
  fails_with ENOENT show "$M/jobs/77777/state"
  fails_with ENOENT show "$M/jobs/nonsense/state"
}

@test "a job from sbatch can be waited for at once" {
  only_on slurm
  ends_as "$M/jobs/$(sbatch --parsable --wrap 'exit 4')" failed 4
}

# read_with READER FILE
read_with() {
  case $1 in
    gnu) cat "$2" ;;
    busybox) busybox cat "$2" ;;
    uutils) coreutils cat "$2" ;;
    head) head -n 1 "$2" ;;
    bash | dash) "$1" -c 'IFS= read -r line <"$0" && echo "$line"' "$2" ;;
    python) python3 -c 'import sys; print(open(sys.argv[1]).read(), end="")' "$2" ;;
    shutil) python3 -c 'import shutil, sys; shutil.copyfile(sys.argv[1], "/dev/stdout")' "$2" ;;
  esac
}

READERS=(gnu busybox uutils head bash dash python)

@test "every reader gets the same bytes, into a file or a pipe" {
  local reader
  submit read true --hold
  for reader in "${READERS[@]}" shutil; do
    read_with "$reader" "$JOB/state" >"$reader.out"
    cmp "$reader.out" <<<held
  done
  for reader in "${READERS[@]}"; do
    read_with "$reader" "$JOB/state" | cmp - gnu.out
  done
}

@test "every reader waits, and learns of a failure" {
  local reader
  submit good true --hold
  submit bad false
  for reader in "${READERS[@]}" shutil; do
    background read_with "$reader" "$M/named/good/wait/ok" >"$reader.out"
  done
  for reader in "${READERS[@]}" shutil; do
    run --separate-stderr read_with "$reader" "$M/named/bad/wait/ok"
    assert_output ''
    # Debian 12's uutils cat takes any read error for the end of the file.
    [[ $reader == uutils ]] || assert_failure
  done
  eventually matches "$M/status" '^waiters 8$'
  tell "$M/named/good" release
  for reader in "${READERS[@]}" shutil; do
    eventually holds "$reader.out" ok
  done
}

@test "programs that walk the tree finish, and change nothing" {
  make_group walked
  submit "$GROUP/submit/array" true --hold --array=1-3
  start running "$GATE"
  lists "$JOB/wait" README
  matches "$JOB/wait/README" 'ok'
  timeout "$DEADLINE" ls -lR "$M" >/dev/null
  timeout "$DEADLINE" find "$M" >/dev/null
  run timeout "$DEADLINE" grep -r held "$M"
  assert_success
  run timeout "$DEADLINE" grep -R held "$JOB" "$GROUP"
  assert_not_equal "$status" 124
  run -0 timeout "$DEADLINE" rg held "$M"
  timeout "$DEADLINE" cp -r "$JOB" copy
  holds copy/state running
  run timeout "$DEADLINE" tar cf all.tar -C "$M" .
  assert [ "$status" -le 1 ]
  holds "$JOB/state" running
  has_made 2
}

@test "no rm, mv or unmount stops a job" {
  make_group kept
  start "$GROUP/submit/member" "$GATE"
  run timeout "$DEADLINE" mv "$JOB" "$M/jobs/moved"
  run timeout "$DEADLINE" rm -rf "${M:?}"/*
  remount_jobfs
  holds "$JOB/state" running
  open_gate
  ends_as "$JOB" 'done' 0
}

@test "tail and tar get the whole of a long file, and tail waits for the end of a wait file" {
  make_group long
  seq -f '# line %g' 2000 >script
  cp script "$GROUP/submit/first"
  assert_equal "$(tail -n 1 "$GROUP/named/first/script")" '# line 2000'
  timeout "$DEADLINE" tar cf - -C "$GROUP/named/first/" script | tar xOf - | cmp - script
  ends_as "$GROUP/named/first" 'done'
  submit "$GROUP/submit/last" true --hold
  background tail -n 1 "$GROUP/wait/end" >heard
  eventually is_parked "$PID"
  tell "$JOB" release
  exits_with 0 "$PID"
  holds heard "$(row "$ID" 'done' 0 last)"
}

@test "the partition that the scheduler chose is there at the first read" {
  only_on slurm
  remount_jobfs poll=60
  submit placed true --hold
  holds "$JOB/partition" main
}
