#!/usr/bin/env bats
# Jobs with known results, while the parts of jobfs and the controller are killed at random.
# SEED=N repeats an order of faults. With --long there are 1,000 jobs and at least 200 kills.

load ../lib/jobfs

# Submits jobs 1 to $1, each under a name that nothing writes twice. `acknowledged` gets each ID that was given.
submit_all() {
  local number id
  for ((number = 1; number <= $1; number++)); do
    until [[ $(status_of reachable) == yes ]]; do sleep 0.1; done
    send "$GROUP/submit/$number" "echo $number >>runs; sleep 0.$((number % 3)); exit $((number % 7))" -o /dev/null || true
    id=$(show "$GROUP/submit/$number") && echo "$number $id" >>acknowledged
    # Spreads the jobs over the faults.
    while (($(wc -l <kills) * $1 < number * KILLS)); do sleep 0.05; done
  done 2>/dev/null
  touch submitted
}

# Reads wait/end over and over, as a user's script would after each crash. `shown` gets every line.
keep_waiting() {
  while :; do
    cat "$GROUP/wait/end" 2>/dev/null || true
    sleep 0.5
  done >>shown
}

kill_one() {
  local victims=(pid backend_pid notifier_pid)
  [[ $BACKEND != slurm ]] || victims+=(pid backend_pid controller)
  local victim=${victims[RANDOM % ${#victims[@]}]}
  if [[ $victim == controller ]]; then
    # Slurm saves its state a moment after it answers. Only a clean stop makes it remember every job.
    "$SOURCE/tests/cluster" down "$CLUSTER" controller
    "$SOURCE/tests/cluster" up "$CLUSTER" controller
  else
    crash "$victim"
  fi
  [[ $victim != pid ]] || mount_jobfs
  echo "$victim" >>kills
}

# A controller that stops between scheduling a job and launching it may keep that job live for many minutes, and
# a waiter is then right to wait. `stranded` gets the jobs that Slurm itself lists as live; there may be few.
cancel_stranded() {
  head -n 10 "$GROUP/queue"
  [[ $BACKEND == slurm ]] || return
  squeue -O JobID,State,Reason,RestartCnt,StartTime | sed 's/^/# /' >&3
  squeue -h -o %j >stranded
  [[ -s stranded ]] && (($(wc -l <stranded) <= 3)) && scancel --user=root && show "$GROUP/wait/end" >final
}

@test "random kills give no wrong result, no second run, no missing job and no hung waiter" {
  local jobs=$((LONG ? 1000 : 60)) seed=${SEED:-1}
  KILLS=$((LONG ? 200 : 12))
  echo "seed $seed"
  RANDOM=$seed
  make_group faults
  touch kills runs acknowledged stranded
  background keep_waiting
  background submit_all "$jobs"
  until [[ -e submitted ]]; do
    sleep "0.$((RANDOM % 4))$((RANDOM % 10))"
    kill_one
  done

  DEADLINE=$((LONG ? 150 : 70)) show "$GROUP/wait/end" >final || cancel_stranded
  kill "${BACKGROUND[0]}"
  echo "# $(wc -l <kills) kills, $(wc -l <acknowledged) of $jobs acknowledged:" \
    "$(cut -f 2 final | sort | uniq -c | xargs)" >&3
  assert [ "$(wc -l <kills)" -ge "$KILLS" ]
  assert [ "$(wc -l <acknowledged)" -ge $((jobs / 3)) ]
  run -0 awk -f "$BATS_TEST_DIRNAME/faults.awk" stranded runs final acknowledged shown
  assert_output ''
}
