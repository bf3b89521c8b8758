#!/usr/bin/env bats
# What reaches bsub, and what a job then finds. These run on the edition that asks the most of the backend.

load lsf

setup_file() {
  if [[ -n ${TEST_LSF-} ]]; then start_backend; else start_backend volclava; fi
}

@test "#BSUB lines take effect wherever they stand, and an option wins over them" {
  submit lines $'#BSUB -J native -q short -W 7\necho out; echo err >&2\n#BSUB -o out.%J -e "err.%J"' --time=9
  holds "$JOB/name" native
  holds "$JOB/partition" short
  matches "$JOB/info" '^time_limit_seconds 540$'
  ends_as "$JOB" 'done'
  assert_equal "$(readlink "$JOB/stdout")" "$WORK/out.$ID"
  eventually matches "$JOB/stdout" '^out$'
  holds "$JOB/stderr" err
}

@test "an array from a #BSUB line has tasks, and one from --array may count from 0" {
  send native $'#BSUB -J "own[2-3]"\necho "$LSB_JOBINDEX $SLURM_ARRAY_TASK_ID"'
  submit zero 'echo "$SLURM_ARRAY_TASK_ID"' --array=0-2 --hold -o %3a.out
  send after 'cat 000.out' "--dependency=afterok:${ID}_0"
  remount_jobfs
  lists "$JOB/tasks" 0 1 2
  tell "$JOB/tasks/1" cancel
  tell "$JOB" release
  prints "$JOB/tasks/2" 2
  holds "$JOB/tasks/1/state" cancelled
  prints "$M/named/after" 0
  prints "$M/named/native/tasks/3" '3 3'
}

@test "a flag that this edition would misread, or that would keep bsub waiting, is refused by its line" {
  rejects 'line 2.*-oo' overwrite '#BSUB -oo log'
  rejects 'line 3.*-env' environment $'true\n#BSUB -n 1 -env all'
  rejects 'line 2.*-K' waiting '#BSUB -K'
  rejects gres gpu true --gres=gpu
  rejects singleton alone true --dependency=singleton
  has_made 0
}

@test "a rejection gives LSF's own words" {
  rejects 'nowhere: No such queue' lost '#BSUB -q nowhere'
}

@test "no text of a user's is read by bsub or a shell" {
  local text=$'it\'s $(touch pwned) `touch pwned`\n#BSUB -H\n_USER_SCRIPT_\n.'
  local quoted="'${text//\'/\'\\\'\'}'"
  mkdir "$text" "${text%%$'\n'*}"
  (cd "$text" && rejects 'line break.*directory' broken true)
  rejects 'line break.*-P' broken true "--account=$quoted"
  (cd "${text%%$'\n'*}" && send "[1-3]%" $'cat <<.\n_USER_SCRIPT_\n.\nprintf %s "$1"' -o "$quoted" -- "$quoted")
  prints "$M/named/[1-3]%" "_USER_SCRIPT_"$'\n'"$text"
  holds "$M/named/[1-3]%/name" '[1-3]%'
  assert [ -s "${text%%$'\n'*}/$text" ]
  assert_equal "$(find . -name pwned)" ''
}

@test "a job keeps its own PATH, however bare, and nothing that only bsub needs" {
  submit bare 'echo "${PATH##*:} ${LSB_NTRIES-none}"; exit 3' --env=PATH=/nowhere
  ends_as "$JOB" failed 3
  holds "$JOB/stdout" '/nowhere none'
}

@test "a job whose directory has gone fails rather than run elsewhere" {
  mkdir gone
  submit moved "touch $WORK/ran" --hold -D gone -o "$WORK/out"
  rmdir gone
  tell "$JOB" release
  ends_as "$JOB" failed
  refute [ -e ran ]
}

@test "a site's bsub is found on the writer's PATH, and may print a banner" {
  mkdir bin
  printf '#!/bin/sh\necho "Job <1> of 9 today"\ntouch %s/wrapped\nexec %s "$@"\n' "$WORK" "$(type -P bsub)" >bin/bsub
  chmod +x bin/bsub
  PATH=$WORK/bin:$PATH submit banner 'echo "$LSB_JOBID"'
  prints "$JOB" "$ID"
  assert [ -e wrapped ]
}

@test "a job never starts before its parent, nor after one that was cancelled and exited with 0" {
  start polite "trap 'exit 0' INT TERM; touch trapped; $GATE"
  send never 'touch ran' --after=polite
  send anyway 'echo ran' --after-any=polite
  eventually holds "$M/named/never/reason" dependency
  eventually test -e trapped
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
  ends_as "$M/named/never" cancelled
  holds "$M/named/never/reason" dependency
  prints "$M/named/anyway" ran
  refute [ -e ran ]
}

@test "--signal warns a job where LSF cannot" {
  submit warned "trap 'echo warned; exit 0' USR1; $GATE" --time=1 --signal=B:USR1@58 -e /dev/null
  prints "$JOB" warned
}

@test "a signal that would make the result wrong is refused" {
  start steady "$GATE"
  fails_with ENOTSUP tell "$JOB" signal QUIT
  holds "$JOB/state" running
}

@test "a job from bsub can be waited for at once, and requeued by brequeue" {
  bsub_job '[ -e again ] || exit 4' -J outside
  ends_as "$JOB" failed 4
  holds "$JOB/name" outside
  touch again
  brequeue -a "$ID"
  reaches "$JOB" 'done'
  matches "$JOB/info" '^restarts 1$'
}

@test "limits are told from failures where LSF names no cause" {
  only_on_stand_in
  start slow "$GATE" --time=5
  bfault "$ID" runlimit
  ends_as "$JOB" timeout 124
  start large "$GATE" --mem=100M
  bfault "$ID" memlimit
  ends_as "$JOB" failed
  holds "$JOB/reason" out-of-memory
}

@test "a job that passes its limits for real ends as timeout or out-of-memory" {
  [[ -n ${TEST_LSF-} ]] || skip 'it needs a real LSF'
  send slow "trap 'exit 0' USR2; $GATE" --time=1
  submit large "python3 -c 'import time; text = \"x\" * 200000000; time.sleep(99)'" --mem=50M
  DEADLINE=120 ends_as "$JOB" failed
  holds "$JOB/reason" out-of-memory
  DEADLINE=120 ends_as "$M/named/slow" timeout 124
}
