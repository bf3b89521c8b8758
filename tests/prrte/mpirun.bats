#!/usr/bin/env bats
# The system's own mpirun inside a job. In Open MPI 4 its runtime is ORTE, from which PRRTE descends.
# backends: local slurm

load ../lib/jobfs
load mpi

MPIRUN='mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -n 3'

setup_file() {
  export OMPI_MCA_oob_tcp_if_include=lo
  start_backend
  build_sum mpicc.openmpi
}

@test "a job has the result of its mpirun" {
  submit good "$MPIRUN $SUM" --ntasks=3 --nodes=1 --error=errors
  prints "$JOB" '3 ranks add up to 3'
  submit aborting "$MPIRUN $SUM abort 1" --ntasks=3 --nodes=1
  ends_as "$JOB" failed 9
  submit crashing "$MPIRUN $SUM crash 2" --ntasks=3 --nodes=1
  ends_as "$JOB" failed 137
  eventually no_rank_is_left 9
}

@test "cancelling it leaves no rank behind" {
  submit hanging "$MPIRUN $SUM hang 0" --ntasks=3 --nodes=1
  eventually has_lines pids 3
  tell "$JOB" cancel
  ends_as "$JOB" cancelled
  eventually no_rank_is_left 3
}
