#!/bin/sh
#SBATCH --array=1-3 --time=30 --signal=B:USR1@120 --output=sweep-%a.log --open-mode=append
# USR1 comes two minutes before the time limit, or from `echo signal USR1 >ctl`.
trap 'stopping=yes' USR1
checkpoint=sweep-$SLURM_ARRAY_TASK_ID.checkpoint
round=$(cat "$checkpoint" 2>/dev/null || echo 0)

while [ "$round" -lt 20 ]; do
  round=$((round + 1))
  # On some backends the signal reaches the script's children too, and the round must not be cut short.
  (trap '' USR1 && ${WORK_COMMAND:-sleep 1})
  echo "round $round"
  if [ -n "${stopping-}" ]; then
    echo "$round" >"$checkpoint"
    exit 75
  fi
done
