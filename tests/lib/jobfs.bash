# What every test file loads, with `load ../lib/jobfs`. By default a file starts the scheduler of $BACKEND, and
# each test gets a fresh mount. A file that needs something else defines its own setup_file or setup.
#
#   $BACKEND  local, slurm, prrte or lsf      $M      the mount point
#   $SOURCE   the project's root              $STATE  the mount's state directory
#   $BUILD    the programs, with sanitizers   $WORK   the test's working directory, open to all accounts
#   $CLUSTER  the scheduler's directory       $LOG    the daemon's messages
#
# The accounts are root, user1, user2 and user3. The group jobfs-team holds user1 and user2.

if [[ ${SOURCE-} != /run/test/source ]]; then
  echo 'Run this file through tests/run, which keeps it away from real clusters.' >&2
  exit 1
fi

bats_require_minimum_version 1.5.0
bats_load_library bats-support
bats_load_library bats-assert
load ../lib/expect
load ../lib/backend
load ../lib/mount
load ../lib/jobs

setup_file() {
  start_backend
}

setup() {
  enter_test
  mount_jobfs
}

teardown() {
  leave_test
}

# Makes the test's directories and moves into $WORK.
enter_test() {
  local top
  top=$(mktemp -d "$TMPDIR/XXXXXX")
  export M=$top/mount STATE=$top/state WORK=$top/work LOG=$top/log
  mkdir "$M" "$WORK"
  touch "$LOG"
  chmod 1777 "$top"
  chmod a+rwX "$WORK" "$LOG"
  cd "$WORK" || return
  BACKGROUND=()
}

# Ends the test's processes and jobs, unmounts, and fails if any program left a sanitizer report.
leave_test() {
  local failed=0
  cd /
  end_trees "${BACKGROUND[@]}" 2>/dev/null
  [[ -n ${BATS_TEST_COMPLETED-}${BATS_TEST_SKIPPED-} ]] || describe_mount
  if is_mounted; then
    end_all_jobs
    unmount_jobfs || failed=1
  fi
  # The leak check also writes a line when a thread ends just as it begins.
  if grep -qsv 'Unable to get registers' "$REPORTS"/*; then
    head -n 60 "$REPORTS"/*
    failed=1
  fi
  rm -f "$REPORTS"/*
  return $failed
}

# background COMMAND...: starts it, sets $PID, and ends it with the test.
background() {
  "$@" <&0 3>&- 4>&- &
  PID=$!
  BACKGROUND+=("$PID")
}

# end_trees PID...: kills those processes and all that they started.
end_trees() {
  local pid children
  for pid; do
    read -ra children <"/proc/$pid/task/$pid/children" || true
    if kill -KILL "$pid"; then end_trees "${children[@]}"; fi
  done
}

# as_user USER COMMAND...: runs a program or an exported function with that account's rights.
as_user() {
  local user=$1
  shift
  [[ $(type -t "$1") != function ]] || set -- bash -c '"$@"' bash "$@"
  HOME=/run/test/home/$user USER=$user LOGNAME=$user \
    setpriv --reuid="$user" --regid="$user" --init-groups "$@"
}
