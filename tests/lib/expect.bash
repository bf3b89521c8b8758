# Waiting for conditions, and assertions about files and errors. Nothing here waits beyond $DEADLINE seconds.

export DEADLINE=${DEADLINE:-40}

# eventually COMMAND...: repeats it until it succeeds.
eventually() {
  local end=$((SECONDS + DEADLINE)) pause=2 said
  until said=$("$@" 2>&1); do
    if ((SECONDS > end)); then
      printf 'still false after %s seconds: %s\n%s\n' "$DEADLINE" "$*" "$said" >&2
      return 1
    fi
    sleep "${pause}e-2"
    pause=$((pause < 20 ? pause * 2 : pause))
  done
}

# not COMMAND...: unlike `!`, this fails the test.
not() {
  ! "$@" || { echo "should have failed: $*" >&2 && false; }
}

# show FILE...: cat with a deadline, and so the way to read a wait file.
show() {
  timeout "$DEADLINE" cat "$@"
}

# holds FILE TEXT: the file holds just that.
holds() {
  local found
  found=$(show "$1") || return
  [[ $found == "$2" ]] || { printf '%s holds:\n%s\ninstead of:\n%s\n' "$1" "$found" "$2" >&2 && false; }
}

# matches FILE REGEX: a line of the file matches.
matches() {
  local found
  found=$(show "$1") || return
  grep -Eq -- "$2" <<<"$found" || { printf 'nothing matches %s in %s:\n%s\n' "$2" "$1" "$found" >&2 && false; }
}

# has_lines FILE COUNT
has_lines() {
  assert_equal "$(show "$1" | wc -l)" "$2"
}

# most_at_once FILE: how many jobs overlapped, if each wrote a + to it as it began and a - as it ended.
most_at_once() {
  awk '{ now += $1 "1"; if (now > most) most = now } END { print most }' "$1"
}

# lists DIRECTORY [NAME...]: it has just those entries.
lists() {
  local directory=$1 found
  shift
  found=$(timeout "$DEADLINE" ls -A "$directory/") || return
  assert_equal "$(sort <<<"$found")" "$(printf '%s\n' "$@" | sort)"
}

# value_of FILE KEY: the value on a `key value` line.
value_of() {
  timeout "$DEADLINE" sed -n "s/^$2 //p" "$1"
}

# fails_with ERRNO COMMAND...: it fails, and prints the C library's words for that error. Sets $output.
fails_with() {
  local -A words=(
    [E2BIG]='Argument list too long' [EACCES]='Permission denied' [EAGAIN]='Resource temporarily unavailable'
    [EBUSY]='Device or resource busy' [ECANCELED]='Operation canceled' [EEXIST]='File exists'
    [EDQUOT]='Disk quota exceeded'
    [EFBIG]='File too large' [EHOSTDOWN]='Host is down' [EINVAL]='Invalid argument'
    [EMFILE]='Too many open files' [ENAMETOOLONG]='File name too long' [ENOENT]='No such file or directory'
    [ENOSPC]='No space left on device' [ENOTSUP]='Operation not supported' [EPERM]='Operation not permitted'
    [ESRCH]='No such process'
  )
  run "${@:2}"
  assert_failure && assert_output --partial "${words[$1]:?}"
}

# is_gone PID: the process has ended.
is_gone() {
  [[ ! -e /proc/$1 ]] || grep -qs '^State:.Z' "/proc/$1/status"
}

# exits_with STATUS PID: waits for a background process of this test.
exits_with() {
  local status=0
  eventually is_gone "$2" || return
  wait "$2" || status=$?
  assert_equal "$status" "$1"
}

# is_parked PID: the process sleeps until a FUSE daemon answers it.
is_parked() {
  local before
  before=$(grep ^voluntary "/proc/$1/status") && sleep 0.02 &&
    grep -Eq 'request_wait_answer|fuse_' "/proc/$1/wchan" && grep -qxF "$before" "/proc/$1/status"
}

# would_wait FILE: a read of this wait file would block.
would_wait() {
  fails_with EAGAIN timeout "$DEADLINE" dd if="$1" iflag=nonblock status=none
}

export -f eventually not show holds matches value_of
