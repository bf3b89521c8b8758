# A real MPI program for the tests.

# build_sum MPICC: sets $SUM.
build_sum() {
  export SUM=$BATS_FILE_TMPDIR/sum
  # There are more ranks than cores here, and no network to look for.
  export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
  OMPI_CC=cc "$1" -o "$SUM" "$SOURCE/tests/prrte/sum.c"
}

# no_rank_is_left COUNT: that many ranks of the program began, and all are gone.
no_rank_is_left() {
  local pid
  has_lines pids "$1" || return
  while read -r pid; do
    is_gone "$pid" || { echo "rank with pid $pid is still there" >&2 && return 1; }
  done <pids
}
