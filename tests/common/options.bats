#!/usr/bin/env bats
# What a job inherits from its writer, and the options that every backend understands.

load ../lib/jobfs

@test "a job gets the writer's directory, umask and environment, never the daemon's" {
  DAEMONS=secret remount_jobfs
  mkdir 'a place'
  (cd 'a place' && umask 027 && WRITERS=$'two\nlines' send inherit 'pwd; umask; echo "$WRITERS ${DAEMONS-none}"')
  prints "$M/named/inherit" "$WORK/a place"$'\n0027\ntwo\nlines none'
  assert_equal "$(readlink "$M/named/inherit/workdir")" "$WORK/a place"
  grep -q 'WRITERS=two' "$M/named/inherit/environment"
  matches "$M/named/inherit/events" $'\tsubmitted\t.*tee'
}

@test "a job gets the writer's limits" {
  (ulimit -Sn 321 && send limited 'ulimit -Sn')
  prints "$M/named/limited" 321
}

@test "cat carries the shell's current environment" {
  local shell
  for shell in bash dash; do
    "$shell" -c 'export LATE=current; echo "echo \$LATE" | cat >"$M/submit/$0"' "$shell"
    prints "$M/named/$shell" current
  done
}

@test "a working directory inside the mount becomes the home directory" {
  (cd "$M/jobs" && send inside pwd)
  prints "$M/named/inside" "$HOME"
}

@test "of #SBATCH, #JOBFS, SBATCH_ variables and JOBFS_OPTIONS, the later wins" {
  local both=$'#JOBFS -J jobfs-line\n#SBATCH -J sbatch-line'
  submit a '#SBATCH -J sbatch-line' -H
  holds "$JOB/name" sbatch-line
  submit b "$both" -H
  holds "$JOB/name" jobfs-line
  SBATCH_JOB_NAME=variable submit c "$both" -H
  holds "$JOB/name" variable
  SBATCH_JOB_NAME=variable submit d "$both" -H "-J 'the options'"
  holds "$JOB/name" 'the options'
}

@test "a directive after the first command is only a comment" {
  submit late $'echo ran\n#SBATCH --hold'
  prints "$JOB" ran
}

@test "words after -- are the script's arguments, and stay text" {
  submit words 'printf "[%s]" "$@"' -- one "'two words'" "'\$(touch pwned)'" "''" --hold
  prints "$JOB" '[one][two words][$(touch pwned)][][--hold]'
}

@test "--env adds variables and --export limits them" {
  submit added 'echo "$A $B"' --env=A=1 "--env='B=x, y=z'"
  KEPT=kept DROPPED=dropped submit limited 'echo "${KEPT-} ${DROPPED-none} ${SET-}"' --export=KEPT,SET=set
  DROPPED=dropped submit none 'echo "${DROPPED-none}"' --export=NONE
  prints "$M/named/added" '1 x, y=z'
  prints "$M/named/limited" 'kept none set'
  prints "$M/named/none" none
}

@test "--output, --error, --input and --chdir place a job's files" {
  mkdir elsewhere
  echo given >elsewhere/in
  submit files 'pwd; cat; echo wrong >&2' -D elsewhere -o %x-%j.out -e %u.err -i in
  prints "$JOB" "$WORK/elsewhere"$'\ngiven'
  assert_equal "$(readlink "$JOB/stdout")" "$WORK/elsewhere/files-$ID.out"
  assert_equal "$(readlink "$JOB/stderr")" "$WORK/elsewhere/root.err"
  holds "$JOB/stderr" wrong
}

@test "--open-mode chooses between appending and truncating" {
  echo old | tee kept >dropped
  submit append 'echo new' -o kept --open-mode=append
  submit truncate 'echo new' -o dropped --open-mode=truncate
  prints "$M/named/append" $'old\nnew'
  prints "$M/named/truncate" new
}

@test "--begin keeps a job pending, and its reason says so" {
  submit later true --begin=now+1hour
  submit now true
  ends_as "$JOB" 'done'
  holds "$M/named/later/state" pending
  eventually matches "$M/named/later/reason" 'begin|start time'
}

@test "resources show in info" {
  submit sized true -H -N 1 -n 2 -c 2 --mem=100M -t 1:30:00
  jq -e '.cpus == 4 and .time_limit_seconds == 5400' "$JOB/info.json"
}

@test "a job that passes its time limit is warned, and ends as timeout" {
  only_on local prrte
  submit slow "trap 'touch warned' USR1; $GATE" --time=0:03 --signal=B:USR1@1
  ends_as "$JOB" timeout 124
  assert [ -e warned ]
}

@test "options that only place or bill a job are skipped where they mean nothing" {
  only_on local prrte
  submit billed 'echo ran' -p gpu -A lab --qos=high --mail-type=END --comment=x
  prints "$JOB" ran
  matches "$JOB/events" 'skipped.*--partition'
  matches "$JOB/events" 'skipped.*--account'
}

@test "an option that the backend cannot honour rejects the job by name" {
  only_on local prrte
  rejects gres gpu true --gres=gpu:2
}

@test "an unknown partition is rejected in the scheduler's words" {
  only_on slurm lsf
  rejects '[Pp]artition|[Qq]ueue' nowhere true --partition=nowhere
}

@test "bad options are rejected by name" {
  rejects no-such-option unknown '#SBATCH --no-such-option'
  rejects 'line 2.*--mem' memory '#JOBFS --mem=lots'
  rejects 'JOBFS_OPTIONS.*--ntasks' tasks true --ntasks=-1
  rejects 'quot' quote true "--job-name='open"
  has_made 0
}

@test "a job that can never fit is rejected, or says why it waits" {
  send huge true --cpus-per-task=5000 || true
  matches "$M/named/huge/state" 'rejected|pending'
  eventually matches "$M/named/huge/reason" .
}

@test "a job can submit another" {
  submit outer 'echo "echo inner" | JOBFS_OPTIONS= cat >"$M/submit/inner" && cat "$M/named/inner/wait/ok"'
  prints "$JOB" ok
  prints "$M/named/inner" inner
}
