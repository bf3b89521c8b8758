# Mounting and unmounting $M.

# mount_options [OPTION,...]: the options of a test mount, with the given ones last so that they win.
mount_options() {
  echo "backend=$BACKEND,state=$STATE,log=$LOG,poll=1${BACKEND_OPTIONS:+,$BACKEND_OPTIONS}${1:+,$1}"
}

# mount_jobfs [OPTION,...]
mount_jobfs() {
  timeout "$DEADLINE" "$BUILD/jobfs" -o "$(mount_options "${1-}")" "$M" 3>&- 4>&-
}

is_mounted() {
  grep -q " ${M:-none} " /proc/self/mounts
}

# Unmounts, and waits for the daemon to leave.
unmount_jobfs() {
  local daemon
  daemon=$(status_of pid 2>/dev/null) || daemon=none
  eventually umount --no-canonicalize "$M" || { umount --no-canonicalize --lazy "$M" && return 1; }
  eventually is_gone "${daemon:-none}"
}

# remount_jobfs [OPTION,...]
remount_jobfs() {
  unmount_jobfs && mount_jobfs "$@"
}

# status_of KEY: a value from the mount's `status`.
status_of() {
  value_of "$M/status" "$1"
}

# resident_kilobytes [KEY]: the memory of the daemon, or of another process that `status` names.
resident_kilobytes() {
  awk '$1 == "RssAnon:" { print $2 }' "/proc/$(status_of "${1:-pid}")/status"
}

# crash KEY: kills the process that `status` names as pid, backend_pid or notifier_pid.
crash() {
  eventually kill_named "$1"
}

# For a moment after a crash, `status` names no process, or still the one that has gone.
kill_named() {
  local pid
  pid=$(status_of "$1") && ((pid > 0)) && not is_gone "$pid" && kill -KILL "$pid" && eventually is_gone "$pid"
}

# Prints what helps to explain a failed test.
describe_mount() {
  timeout 5 tail -n 15 "${M:-}"/{queue,me/error} "${LOG:-}" 2>/dev/null || true
}

export -f mount_options mount_jobfs status_of
