#!/usr/bin/env bats
# A user without root clones the project, and follows the README.

load ../lib/jobfs
load source

# readme_block NUMBER: runs that block of commands as user1, in the clone.
readme_block() {
  local commands
  commands=$(awk -v wanted="$1" '/^```$/ { inside = 0 } inside && count == wanted; /^```sh$/ { inside = ++count }' \
    "$SOURCE/README.md")
  [[ -n $commands ]] && CFLAGS=$QUICK_CFLAGS PATH=$PREFIX/bin:$PATH as_user user1 \
    env -u PREFIX -C ~user1/jobfs timeout 400 bash -ec "$commands" 3>&- 4>&-
}

setup_file() {
  export PREFIX=~user1/.local
  clone_source ~user1/jobfs
  chown -R user1: ~user1/jobfs
  readme_block 1 >"$BATS_FILE_TMPDIR/quickstart"
  # The installation must not lean on the clone.
  rm -r ~user1/jobfs/*
}

setup() {
  enter_test
}

@test "quickstart builds, installs, mounts and runs a job" {
  matches "$BATS_FILE_TMPDIR/quickstart" "^Hello from $(hostname)$"
  matches "$BATS_FILE_TMPDIR/quickstart" ' done .* hello$'
}

@test "every other command in the README does what it says" {
  assert_equal "$(grep -c '^```sh$' "$SOURCE/README.md")" 3
  run -0 readme_block 2
  assert_output --partial $'trained\nok\nnext\n'
  assert_line --regexp ' (cancelled|ending) .* nap$'
  run -0 readme_block 3
  assert_output --regexp $'\tdone\t0\treport\nok\n([0-9]+\n){3}[0-9]+$'
  eventually as_user user1 fusermount3 -u ~user1/jobs
}

@test "the installed manual has every mount option and every command" {
  local word
  man -M "$PREFIX/share/man" 1 jobfs >options
  for word in $("$PREFIX/bin/jobfs" --help | grep -oP '^  \K[a-z_]+=?'); do
    matches options "^ +$word"
  done
  man -M "$PREFIX/share/man" 7 jobfs >tree
  while read -r word; do
    matches tree "\\b$word\\b"
  done < <(grep -oP '^    \{"\K[a-z]+' "$SOURCE/jobfs/model/command.c")
}

@test "the user's service reports that it is ready, and a restart leaves local jobs running" {
  local unit=$PREFIX/share/systemd/user/jobfs.service
  XDG_RUNTIME_DIR=$WORK MANPATH=$PREFIX/share/man run -0 systemd-analyze --user verify "$unit"
  assert_output ''
  matches "$unit" '^KillMode=process$'
  start_unit "$unit"
  start lasting "$GATE"
  kill -TERM "$PID"
  exits_with 0 "$PID"
  start_unit "$unit"
  crash pid
  start_unit "$unit"
  open_gate
  ends_as "$JOB" 'done' 0
}
