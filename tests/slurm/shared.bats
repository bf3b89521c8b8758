#!/usr/bin/env bats
# One mount, made by root, for all users.

load ../lib/jobfs
load slurm

setup() {
  enter_test
  mount_jobfs allow_other
}

# submit_as USER NAME COMMANDS [OPTION...]: sets $ID and $JOB.
submit_as() {
  as_user "$1" send "${@:2}" && ID=$(as_user "$1" show "$M/submit/$2") && export ID JOB=$M/jobs/$ID
}

# workers_of USER: the pids of that account's jobfs workers.
workers_of() {
  pgrep --uid "$1" jobfs-slurm
}

@test "a job runs with its writer's account and groups" {
  submit_as user1 mine 'id -un; id -Gn'
  as_user user1 prints "$JOB" $'user1\nuser1 jobfs-team'
  assert_equal "$(squeue -h -t all -j "$ID" -o %u)" user1
  assert_equal "$(as_user user1 realpath "$M/me")" "$M/users/user1"
  assert_equal "$(as_user user2 realpath "$M/me")" "$M/users/user2"
}

@test "users see each other's jobs, but not their scripts, environments, output, names or errors" {
  local file
  SECRET=hidden submit_as user1 private 'echo hidden' -o ~user1/out -J public
  as_user user1 mkdir "$M/groups/plans"
  run ! as_user user1 tell "$JOB" hidden
  as_user user2 ends_as "$JOB" 'done'
  for file in "$JOB"/{script,environment,wait/stdout} "$M"/users/user1/{submit/private,error}; do
    fails_with EACCES as_user user2 show "$file"
  done
  for file in named submit groups; do
    fails_with EACCES as_user user2 ls "$M/users/user1/$file"
  done
  run as_user user2 timeout "$DEADLINE" grep -rsE 'hidden|private|plans' "$M"
  assert_output ''
  as_user user1 holds "$JOB/wait/stdout" hidden
}

@test "a user cannot command, submit for or launch into another's jobs" {
  local command
  submit_as user1 mine "$GATE"
  reaches "$JOB" running
  for command in cancel 'signal KILL' 'set --time=1' retry forget; do
    run ! as_user user2 tell "$JOB" "$command"
  done
  run ! as_user user2 tell "$M/users/user1" cancel
  run ! as_user user2 send "$M/users/user1/submit/forged" 'touch ran'
  run ! as_user user2 send "$JOB/submit/forged" 'touch ran'
  run ! as_user user2 rm "$M/users/user1/submit/mine"
  open_gate
  ends_as "$JOB" 'done' 0
  refute [ -e ran ]
}

@test "linking another's job into a group gives no rights over it" {
  submit_as user1 mine '[ -e secret ]' --hold
  as_user user2 mkdir "$M/groups/taken"
  run as_user user2 ln -s "$ID" "$M/groups/taken/named/theirs"
  run as_user user2 tell "$M/groups/taken" cancel
  holds "$JOB/state" held
  as_user user1 tell "$JOB" cancel
  run as_user user2 tell "$M/groups/taken" retry
  run as_user user2 tell "$M/groups/taken" forget
  has_made 1
  as_user user1 holds "$M/named/mine/state" cancelled
}

@test "the scheduler's rules apply: only operators suspend, drain and reserve" {
  submit_as user1 mine "$GATE"
  reaches "$JOB" running
  slurm_since 26.05 || fails_with EPERM as_user user1 tell "$JOB" suspend
  run ! as_user user1 tell "$M/nodes/n4" drain mine
  run ! as_user user1 mkdir "$M/blocks/mine"
  holds "$JOB/state" running
  holds "$M/nodes/n4/state" idle
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
}

@test "output is opened as the reader, so a symlink to another's file gives nothing" {
  install -m 600 <(echo 'for root only') secret
  submit_as user1 linked 'rm out; ln -s secret out' -o out
  ends_as "$JOB" 'done'
  fails_with EACCES as_user user1 show "$JOB/wait/stdout"
  refute_output --partial 'root only'
}

@test "a setuid writer has the opener's rights, and nothing private to it is read" {
  install -m 4755 /usr/bin/cat setuid-cat
  install -m 4755 /usr/bin/env setuid-env
  echo 'id -un; echo "${PRIVATE-none}"' >script
  assert_equal "$(as_user user1 ./setuid-env id -un)" root
  run as_user user1 bash -c './setuid-env PRIVATE=leaked cat script >"$M/submit/setuid"'
  run -0 as_user user1 show "$M/named/setuid/wait/end"
  JOB=$M/jobs/${output%%$'\t'*}
  holds "$JOB/user" user1
  not grep -q leaked "$JOB/environment"
  holds "$JOB/state" rejected || prints "$JOB" $'user1\nnone'

  submit roots true --hold
  run as_user user1 bash -c './setuid-cat <<<cancel >"$JOB/ctl"'
  run as_user user1 bash -c './setuid-cat <<<cancel >"$M/me/ctl"'
  holds "$JOB/state" held
}

@test "a pid that is used again gives no other process's environment" {
  mkfifo closing
  # The writer ends while its parent keeps the file open. Its pid then goes to a process of another user.
  background as_user user1 bash -c 'exec 7>"$M/submit/reused"
    OWN=writer sh -c "echo \$\$ >writer; echo env" >&7
    read -r <closing'
  eventually test -s writer
  eventually not test -e "/proc/$(cat writer)"
  eventually take_pid "$(cat writer)"
  echo >closing
  as_user user1 show "$M/named/reused/wait/stdout" >environment
  matches environment '^OWN=writer$'
  not matches environment OTHERS
  kill "$(cat writer)"
}

# take_pid PID: starts a process of user2 that has it.
take_pid() {
  echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid
  OTHERS=secret setpriv --reuid=user2 sleep 60 &>/dev/null 3>&- 4>&- &
  (($! == $1)) || { kill $! && false; }
}

@test "the writer's LD_PRELOAD and SLURM_CONF reach no process that is root" {
  local route
  cc -shared -fPIC -o mark.so -x c - <<<'
    #include <stdio.h>
    #include <unistd.h>
    __attribute__((constructor)) static void mark(void)
    {
        char name[4096];
        snprintf(name, sizeof name, "'"$WORK"'/loaded-by-%d", (int)geteuid());
        fclose(fopen(name, "a"));
    }'
  mkdir bin
  printf '#!/bin/sh\ntouch "%s/loaded-by-$(id -u)"\nexec %s "$@"\n' "$WORK" "$(command -v sbatch)" >bin/sbatch
  chmod +x bin/sbatch
  cp "$SLURM_CONF" own.conf
  background inotifywait -m -e open own.conf >opened 2>watching
  eventually matches watching established
  for route in api sbatch; do
    remount_jobfs "allow_other,submit=$route"
    as_user user1 env LD_PRELOAD="$WORK/mark.so" SLURM_CONF="$WORK/own.conf" PATH="$WORK/bin:$PATH" \
      tee "$M/submit/$route" <<<'echo "$LD_PRELOAD"'
    as_user user1 prints "$M/named/$route" "$WORK/mark.so"
    not grep -qsE "mark\.so|own\.conf" "/proc/$(status_of pid)/environ" "/proc/$(status_of backend_pid)/environ"
    [[ $route != api ]] || holds opened ''
  done
  assert_equal "$(echo loaded-by-*)" "loaded-by-$(id -u user1)"
}

@test "a process that imitates the notifier is refused" {
  submit_as user1 real true --hold
  background inotifywait -m -e modify,close_write,create,delete "$JOB/" "$M/by-state/done" >seen 2>watching
  eventually matches watching established
  cp /usr/bin/dash jobfs-notifier
  for user in user1 user2 root; do
    run ! as_user "$user" ./jobfs-notifier -c 'true >>"$JOB/state"'
    run ! as_user "$user" mknod "$JOB/exit" p
    run ! as_user "$user" ln -s "$JOB" "$M/by-state/done/$ID"
    run ! as_user "$user" rmdir "$JOB"
  done
  holds "$JOB/state" held
  holds seen ''
}

@test "one user's open submissions leave the others unaffected" {
  background as_user user1 bash -c 'for n in {1..2000}; do exec {fd}>"$M/submit/$n" || break; done 2>refused
    echo "$n" >count; exec sleep 999'
  eventually holds count 257
  matches refused 'Too many open files'
  submit_as user2 calm 'echo calm'
  as_user user2 prints "$JOB" calm
}

@test "one user's frozen worker leaves the others unaffected" {
  submit_as user1 first true --hold
  local worker
  worker=$(workers_of user1)
  kill -STOP "$worker"
  background as_user user1 send second true
  submit_as user2 calm 'echo calm'
  as_user user2 prints "$JOB" calm
  kill -CONT "$worker"
  as_user user1 holds "$M/named/second/wait/ok" ok
}

@test "workers start on demand, with no rights left over from root" {
  as_user user3 show "$M/queue"
  not workers_of user3
  submit_as user3 first true --hold
  run -0 grep -E '^(Uid|Gid|Groups|CapEff):' "/proc/$(workers_of user3)/status"
  assert_equal "$(xargs <<<"$output")" \
    'Uid: 61003 61003 61003 61003 Gid: 61003 61003 61003 61003 Groups: 61003 CapEff: 0000000000000000'
}
