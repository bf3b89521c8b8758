# The scheduler behind $BACKEND. It lasts until the test file ends.

# start_backend [ARGUMENT...]: arguments go to `tests/cluster start DIR`, or to its twin for LSF. Exports what
# the scheduler's commands need, and the mount options that reach it in $BACKEND_OPTIONS.
start_backend() {
  local settings
  export CLUSTER=/run/test/cluster BACKEND_OPTIONS=''
  mkdir -p "$CLUSTER"
  case $BACKEND in
    local) BACKEND_OPTIONS=slots=8 ;;
    slurm)
      # Otherwise an idle controller takes up to a minute to notice that a job's start time has come.
      settings=SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
      "$SOURCE/tests/cluster" start "$CLUSTER" "$@" "$settings" && export SLURM_CONF=$CLUSTER/slurm.conf
      ;;
    lsf) settings=$("${TEST_LSF:-$SOURCE/tests/lsf/cluster}" start "$CLUSTER" "$@" 3>&- 4>&-) && eval "$settings" ;;
    prrte) start_runtime "$CLUSTER/uri" && BACKEND_OPTIONS=dvm=$CLUSTER/uri ;;
  esac
}

# start_runtime URI_FILE [SLOTS] [HOST:SLOTS,...]: starts a PRRTE runtime, whose pid goes to URI_FILE.pid.
start_runtime() {
  setsid "${PRTE:-prte}" --allow-run-as-root --host "${3:-localhost:${2:-8}}" --report-uri "$1" \
    </dev/null &>"$1.log" 3>&- 4>&- &
  echo $! >"$1.pid"
  disown
  eventually grep -q 'DVM ready' "$1.log"
}

# needs WORD...: the test applies only where `status` lists each word as a feature or a command.
needs() {
  local word offered
  offered=" $(status_of features) $(status_of commands) "
  for word; do
    [[ $offered == *" $word "* ]] || skip "$BACKEND has no $word"
  done
}

# only_on BACKEND...: the test is about these backends.
only_on() {
  [[ " $* " == *" $BACKEND "* ]] || skip "not about $BACKEND"
}
