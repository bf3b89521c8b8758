#!/usr/bin/env bats
# A job from jobfs is the job that sbatch would have made, by either route.

load ../lib/jobfs
load slurm

setup_file() {
  start_backend Licenses=tool:4 'PartitionName=other Nodes=ALL'
  scontrol update 'NodeName=n[1-4]' AvailableFeatures=fast
  # Job 1, for others to depend on.
  sbatch --hold --wrap=true
}

setup() {
  enter_test
}

teardown() {
  scontrol update PartitionName=main State=UP
  rm -f "$CLUSTER/plugstack.conf"
  cd /
  if is_mounted; then
    squeue -h -o %F | sort -u | grep -vx 1 | xargs -r scancel
    unmount_jobfs
  fi
  leave_test
}

# stored ID: the job as the controller holds it, less its number, its times and its script's path.
stored() {
  scontrol --details show job "$1" | sed -E "/^ *(Command|SubmitLine|LastSchedEval)=/d
    s/ ?(SubmitTime|AccrueTime|LastSchedEval|Scheduler|SLUID|Priority|AllocNode:Sid)=[^ ]*//g
    s/(EligibleTime|StartTime)=(Unknown|$(date +%Y)[^ ]*)//; s/Reason=(None|PartitionDown|Dependency|BeginTime)//
    s/\<0*($1|$(($1 + 1)))([-._ ]|\$)/ID\2/g"
  scontrol write batch_script "$1" -
  tail -c +5 "$CLUSTER"/state/hash.*/"job.$1/environment" | sort -z | tr '\0' '\n'
}

# compare ROUTE_REGEX: submits each such spelling through the mount and through sbatch.
compare() {
  local route variables lines ours theirs count=0 failures=0
  scontrol update PartitionName=main State=DOWN
  scontrol update PartitionName=other State=DOWN
  while IFS='|' read -r route variables lines; do
    [[ $route =~ ^($1)$ ]] || continue
    printf '#!/bin/sh\n%b\ntrue\n' "$lines" >job
    read -ra variables <<<"$variables"
    local writer=(env -i PATH="$PATH" SLURM_CONF="$SLURM_CONF" "${variables[@]}")
    "${writer[@]}" cp job "$M/submit/job" || cat "$M/named/job/reason"
    ours=$(id_of job)
    "${writer[@]}" sbatch job >/dev/null
    theirs=$(squeue -h -S -i -o %F | sort -n | tail -n 1)
    [[ $lines != *hetjob* ]] || theirs=$((theirs - 1))
    assert [ "$theirs" -gt "$ours" ]
    diff <(stored "$theirs") <(stored "$ours") || { echo "for ${variables[*]} $lines" && failures=$((failures + 1)); }
    count=$((count + 1))
  done <"$BATS_TEST_DIRNAME/spellings"
  assert [ "$count" -gt 20 ]
  assert_equal "$failures" 0
}

# wrapper COMMANDS: puts a script in the place of sbatch, which it can call as $real.
wrapper() {
  mkdir bin
  printf '#!/bin/sh\nreal=%s\n%s\n' "$(command -v sbatch)" "$1" >bin/sbatch
  chmod +x bin/sbatch
  PATH=$WORK/bin:$PATH
}

@test "the API makes the same job as sbatch from each spelling that it takes" {
  mount_jobfs submit=api,push=off
  compare api
}

@test "any other spelling goes to sbatch, and gives the same job" {
  mount_jobfs
  compare sbatch
}

@test "a running job sees the same surroundings by each route" {
  local route
  cat >job <<'SCRIPT'
#!/bin/bash
#SBATCH -n 2 -c 2 --mem=50
umask; ulimit -a; nice; pwd; id; echo "$@"
env | grep -Ev '^(SLURM_JOB_?ID|SLURM_TASK_PID|SLURM_JOB_(START|END)_TIME|SLURM_JOB_SLUID|SLURM_CONF|JOBFS_OPTIONS|_)=' | sort
SCRIPT
  scontrol update 'NodeName=n[2-4]' Weight=9
  (umask 027 && ulimit -S -c 7 -n 333 && nice sbatch -o sbatch.out job one 'two words')
  for route in api sbatch; do
    mount_jobfs "submit=$route"
    (umask 027 && ulimit -S -c 7 -n 333 && JOBFS_OPTIONS="-o $route-route.out -- one 'two words'" nice cp job "$M/submit/job")
    ends_as "$M/named/job" 'done'
    eventually diff sbatch.out "$route-route.out"
    unmount_jobfs
  done
}

@test "submit=api refuses by name what only sbatch knows" {
  mount_jobfs submit=api
  rejects 'exclusive needs sbatch' whole true --exclusive
}

@test "jobfs's own options and units work through sbatch too" {
  mount_jobfs submit=sbatch
  submit own $'#SBATCH --time=2h --export=NONE\n#JOBFS --env=FIRST=1 --env=SECOND=2\necho $FIRST $SECOND'
  prints "$JOB" '1 2'
  slurm_shows "$ID" TimeLimit 2:00:00
}

@test "a script with --wait does not keep later submissions waiting" {
  mount_jobfs
  submit waiting $'#SBATCH --wait\n'"$GATE"
  submit next true
  ends_as "$JOB" 'done'
  reaches "$M/named/waiting" running
}

@test "a site's wrapper is used, and the numbers in its banner are not taken for the ID" {
  mount_jobfs
  wrapper 'printf "Welcome, for 365 days\n1\nSubmitted batch job 1 was the first\n"; echo "quota low" >&2
    $real --comment=wrapped "$@"; echo 1'
  submit wrapped 'echo $SLURM_JOB_ID'
  prints "$JOB" "$ID"
  slurm_shows "$ID" Comment wrapped
  matches "$JOB/events" 'quota low'
}

@test "a wrapper that prints nothing still gives the ID" {
  mount_jobfs
  wrapper '$real "$@" >/dev/null'
  submit silent 'echo $SLURM_JOB_ID'
  prints "$JOB" "$ID"
}

@test "a wrapper that copies the script still gives one job" {
  mount_jobfs
  wrapper 'cp "$1" copy; exec $real copy'
  submit copied 'echo $SLURM_JOB_ID'
  prints "$JOB" "$ID"
  has_made 1
}

@test "a wrapper's refusal is the reason" {
  mount_jobfs
  wrapper 'echo "please give a project code" >&2; exit 1'
  rejects 'project code' refused true
}

@test "a SPANK plugin gets to see the submission" {
  compile plugin.so -shared -fPIC <<<'
    #include <slurm/spank.h>
    #include <stdlib.h>
    SPANK_PLUGIN(mark, 1)
    int slurm_spank_init(spank_t spank, int count, char **words)
    {
        return spank_context() == S_CTX_ALLOCATOR ? setenv("MARK", "seen", 1) : 0;
    }'
  echo "optional $WORK/plugin.so" >"$CLUSTER/plugstack.conf"
  mount_jobfs
  submit marked 'echo $MARK'
  prints "$JOB" seen
}
