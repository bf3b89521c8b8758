# What the installation tests share.

# The builds prove that the sources are complete, and need not be fast to run.
export QUICK_CFLAGS='-O0 -g0'

# clone_source DIRECTORY: a clone, by URL, of the project as it is in the working tree.
clone_source() {
  local origin=$BATS_FILE_TMPDIR/origin
  mkdir "$origin"
  (cd "$SOURCE" && rg --files --hidden --no-require-git --glob '!.git' | xargs cp --parents -t "$origin")
  git -C "$origin" init --quiet
  git -C "$origin" add .
  git -C "$origin" -c user.name=test -c user.email=test@localhost commit --quiet -m Snapshot
  git clone --quiet "file://$origin" "$1"
}

# start_unit FILE: does what systemd does to start the service, on $M, and waits for its word that it is ready.
start_unit() {
  local command
  local -x NOTIFY_SOCKET=$WORK/notify-$RANDOM MOUNTPOINT OPTIONS
  eval "$(sed -n 's/^Environment=//p' "$1")"
  MOUNTPOINT=$M OPTIONS+=,state=$STATE
  background python3 -uc '
import socket, sys
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(sys.argv[1])
print(listener.recv(4096).decode())' "$NOTIFY_SOCKET" >"$NOTIFY_SOCKET.said"
  eventually test -S "$NOTIFY_SOCKET"
  sh -c "$(sed -n 's/^ExecStartPre=-//p' "$1")" || true
  command=$(sed -n 's/^ExecStart=//p' "$1")
  background sh -c "exec $command"
  eventually matches "$NOTIFY_SOCKET.said" '^READY=1$'
  assert_equal "$(status_of pid)" "$PID"
}
