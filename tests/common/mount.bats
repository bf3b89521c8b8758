#!/usr/bin/env bats
# Mounting, and the top of the tree.

load ../lib/jobfs

setup() {
  enter_test
}

# refuses_to_mount REGEX ARGUMENT...
refuses_to_mount() {
  run timeout "$DEADLINE" "$BUILD/jobfs" "${@:2}"
  assert_failure
  assert_output --regexp "$1"
  not is_mounted
}

@test "a mount answers as soon as jobfs returns" {
  mount_jobfs
  lists "$M" README blocks by-state groups jobs me named nodes queue queue.json status submit users wait
  matches "$M/README" submit/
  assert_equal "$(realpath "$M/me")" "$M/users/root"
  assert_equal "$(realpath "$M/submit")" "$M/users/root/submit"
}

@test "status names the backend and says that it is reachable" {
  mount_jobfs
  assert_equal "$(status_of backend)" "$BACKEND"
  assert_equal "$(status_of store)" ok
  eventually matches "$M/status" '^reachable yes$'
  eventually matches "$M/status" '^version .*[0-9]'
  matches "$M/status" '^age_seconds [0-9]'
  assert_equal "$(readlink "/proc/$(status_of pid)/exe")" "$BUILD/jobfs"
}

@test "the backend offers all that the suite expects of it" {
  local word words='cancel signal hold release suspend resume set arrays dependencies nodes'
  case $BACKEND in
    slurm) words+=' requeue steps launch blocks heterogeneous' ;;
    local) words+=' requeue steps launch blocks binding rank-signals' ;;
    prrte) words+=' requeue steps launch' ;;
  esac
  mount_jobfs
  for word in $words; do
    matches "$M/status" "^(commands|features)( .*)? $word( |$)"
  done
}

@test "with -f jobfs stays in the foreground until it is unmounted" {
  background "$BUILD/jobfs" -f -o "$(mount_options)" "$M"
  eventually is_mounted
  assert_equal "$(status_of pid)" "$PID"
  eventually fusermount3 -u "$M"
  exits_with 0 "$PID"
}

@test "SIGTERM unmounts, and gives a waiter an error rather than an end" {
  mount_jobfs
  submit held true --hold
  park "$JOB/wait/end" ended
  kill -TERM "$(status_of pid)"
  exits_with 1 "$PID"
  holds ended ''
  eventually not is_mounted
  mount_jobfs
  holds "$JOB/state" held
}

@test "a bad mount option is named, and nothing is mounted" {
  local option
  for option in colour=red backend=pbs poll=soon poll=-1 keep=forever scope=theirs; do
    refuses_to_mount "${option%=*}" -o "$(mount_options "$option")" "$M"
  done
}

@test "a bad setting of the backend's is named too" {
  only_on local slurm prrte
  local -A bad=([local]=slots=many [slurm]=submit=carrier [prrte]=dvm=/nowhere)
  refuses_to_mount "${bad[$BACKEND]#*=}" -o "$(mount_options "${bad[$BACKEND]}")" "$M"
}

@test "a bad mount point is named" {
  touch file
  refuses_to_mount 'absent.*No such file' -o "$(mount_options)" "$WORK/absent"
  refuses_to_mount 'file.*[Nn]ot a directory' -o "$(mount_options)" "$WORK/file"
  refuses_to_mount 'MOUNTPOINT|mount point' -o "$(mount_options)"
}

@test "a state directory that cannot be made is named" {
  touch file
  refuses_to_mount "$WORK/file" -o "$(mount_options "state=$WORK/file/state")" "$M"
}

@test "with no options a user gets this host's scheduler, and records in their home" {
  only_on local slurm lsf
  chown user1 "$M"
  as_user user1 timeout "$DEADLINE" "$BUILD/jobfs" "$M" 3>&- 4>&-
  assert_equal "$(as_user user1 status_of backend)" "$BACKEND"
  assert [ -n "$(find ~user1/.local/state/jobfs -name jobs.db)" ]
}

@test "an unprivileged user mounts, runs a job as themselves, and unmounts" {
  only_on local slurm
  chown user1 "$M"
  as_user user1 mount_jobfs
  as_user user1 send mine 'id -un; id -Gn'
  as_user user1 prints "$M/named/mine" $'user1\nuser1 jobfs-team'
  fails_with EACCES as_user user2 show "$M/queue"
  eventually as_user user1 fusermount3 -u "$M"
  not is_mounted
}

@test "the first example works under bash and dash" {
  local shell
  mount_jobfs
  cat >train.sh <<'SCRIPT'
#!/bin/sh
trap 'exit 0' USR1
: >"$READY"
while :; do sleep 0.1; done
SCRIPT
  for shell in bash dash; do
    READY=$shell.ready "$shell" -ec 'cp train.sh "$M/submit/train"'
    eventually test -e "$shell.ready"
    reaches "$M/named/train" running
    run timeout "$DEADLINE" "$shell" -ec '
      echo "signal USR1 batch" >"$M/named/train/ctl"
      cat "$M/named/train/wait/ok" && echo next'
    assert_output $'ok\nnext'
  done
}

@test "an unmount straight after a change is not busy, for root or a user" {
  only_on local
  local user
  chown user1 "$M"
  for user in root user1; do
    STATE=$STATE-$user as_user "$user" timeout "$DEADLINE" bash -ec 'for round in {1..5}; do
        mount_jobfs
        for n in {1..20}; do echo "#JOBFS --hold" >"$M/submit/$n"; done
        cat "$M"/named/*/state "$M/queue" >/dev/null
        echo cancel >"$M/me/ctl"
        fusermount3 -u "$M"
      done' 3>&- 4>&-
  done
  not is_mounted
}
