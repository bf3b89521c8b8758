#!/usr/bin/env bats
# Which writes submit a job, and which never do.

load ../lib/jobfs

@test "cp submits a script, whose name then leads to the job" {
  printf '#!/bin/sh\necho hello\n' >hello.sh
  cp hello.sh "$M/submit/hello"
  id=$(id_of hello)
  assert_regex "$id" '^[0-9]+$'
  assert_equal "$(realpath "$M/named/hello")" "$M/jobs/$id"
  prints "$M/named/hello" hello
  holds "$M/named/hello/name" hello
  cmp hello.sh "$M/named/hello/script"
  has_made 1
}

@test "every usual way of writing submits the whole script once" {
  local shell name
  echo '#!/bin/sh' >header
  echo 'echo whole' >body
  cat header body >script
  for shell in bash dash; do
    "$shell" -ec '
      cat script >"$0-cat"
      echo "echo whole" >"$0-echo"
      { cat header; cat body; } >"$0-parts"' "$M/submit/$shell"
  done
  tee "$M/submit/tee" <script >/dev/null
  busybox cp script "$M/submit/busybox"
  coreutils cp script "$M/submit/uutils"
  python3 -c 'import shutil, sys; shutil.copyfile("script", sys.argv[1])' "$M/submit/python"
  for name in {bash,dash}-{cat,echo,parts} tee busybox uutils python; do
    prints "$M/named/$name" whole
  done
  has_made 10
}

@test "writing a name again submits a new job and leaves the earlier one" {
  submit twice true --hold
  local first=$JOB
  submit twice 'echo second'
  assert_not_equal "$JOB" "$first"
  prints "$M/named/twice" second
  holds "$first/state" held
}

@test "once the writer has closed, no reader sees the earlier job" {
  run dash -ec 'for n in $(seq 20); do
      printf "#!/bin/sh\n#JOBFS --hold -J run$n\n" >"$M/submit/same"
      read -r name <"$M/named/same/name"
      [ "$name" = "run$n" ] || echo "run$n was $name"
    done'
  assert_success
  assert_output ''
}

@test "jobs are submitted in the order they were closed" {
  bash -c 'for n in {10..29}; do printf "#!/bin/sh\n#JOBFS --hold\n" >"$M/submit/job$n"; done'
  show "$M"/submit/job{10..29} >ids
  sort --check --numeric-sort --unique ids
  assert_equal "$(wc -l <ids)" 20
}

@test "cp -n, noclobber and O_EXCL submit only under an unused name" {
  printf '#!/bin/sh\n#JOBFS --hold\n' >script
  cp -n script "$M/submit/once"
  id=$(id_of once)
  run cp -n script "$M/submit/once"
  run ! bash -Cc 'cat script >"$M/submit/once"'
  run ! dash -Cc 'cat script >"$M/submit/once"'
  fails_with EEXIST dd if=script of="$M/submit/once" conv=excl
  holds "$M/submit/once" "$id"
  has_made 1
}

@test "a read on the writing descriptor submits at once and gives the ID" {
  local program='
import os, sys
fd = os.open(sys.argv[1], os.O_RDWR | os.O_CREAT | os.O_TRUNC)
os.write(fd, sys.argv[2].encode())
print(os.read(fd, 99).decode(), end="")'
  run -0 python3 -c "$program" "$M/submit/both" 'echo both'
  holds "$M/submit/both" "$output"
  prints "$M/jobs/$output" both
  fails_with EINVAL python3 -c "$program" "$M/submit/bad" '#JOBFS --time=soon'
  has_made 1
}

@test "reading a name that is still open for writing does not hang" {
  run timeout "$DEADLINE" bash -c 'exec 7>"$M/submit/open"; echo "echo late" >&7; cat "$M/submit/open" 7>&-'
  assert_not_equal "$status" 124
  prints "$M/named/open" late
}

@test "rm forgets the name and not the job" {
  submit gone true --hold
  rm "$M/submit/gone"
  lists "$M/named"
  lists "$M/submit"
  holds "$JOB/state" held
}

@test "touch does nothing" {
  submit old true --hold
  touch "$M/submit/old" "$M/submit/new"
  holds "$M/submit/old" "$ID"
  lists "$M/named" old
  has_made 1
}

@test "an empty write is rejected, and does not inherit an earlier success" {
  submit stage true
  holds "$M/named/stage/wait/ok" ok
  bash -c 'false >"$M/submit/stage"' || true
  was_rejected stage empty
  fails_with ECANCELED show "$M/named/stage/wait/ok"
}

@test "a writer that is killed is rejected" {
  local shell
  for shell in bash dash; do
    run "$shell" -c 'sh -c "echo touch ran; kill -9 \$\$" >"$M/submit/$0"; true' "$shell"
    was_rejected "$shell" 'killed|signal'
  done
  has_made 0
}

@test "appending, hidden names and renaming are refused" {
  submit first true --hold
  echo true >script
  run ! bash -c 'echo true >>"$M/submit/first"'
  run ! bash -c 'echo true >>"$M/submit/other"'
  run ! cp script "$M/submit/.first.swp"
  run ! mv "$M/submit/first" "$M/submit/second"
  run ! timeout "$DEADLINE" rsync script "$M/submit/"
  lists "$M/named" first
  holds "$M/submit/first" "$ID"
  has_made 1
}

@test "a rejected submission is a job of its own, and cp is told" {
  printf '#!/bin/sh\n\n#SBATCH --time=soon\ntrue\n' >script
  fails_with EINVAL cp script "$M/submit/bad"
  was_rejected bad 'line 3.*--time=soon'
  assert_equal "$(realpath "$M/named/bad")" "$M/jobs/r1"
  holds "$M/jobs/r1/exit" 125
  cmp script "$M/jobs/r1/script"
  fails_with ECANCELED show "$M/named/bad/wait/ok"
  matches "$M/me/error" 'time=soon'
}

@test "a script with a NUL byte is rejected" {
  run ! cp /bin/true "$M/submit/binary"
  was_rejected binary 'NUL|binary'
}

@test "scripts saved in other ways run as the clean one does" {
  local name clean=$'#!/bin/sh\n#SBATCH --job-name=saved\necho same\n'
  printf %s "$clean" >clean
  printf %s "${clean//$'\n'/$'\r\n'}" >crlf
  printf '\xef\xbb\xbf' | cat - clean >bom
  printf '\xef\xbb\xbf' | cat - crlf >notepad
  printf %s "${clean%$'\n'}" >unended
  printf '#!/bin/sh \n#SBATCH \t --job-name=saved  \necho same\n\n' >spaces
  tail -n +2 clean >bare
  cp clean crlf bom notepad unended spaces bare "$M/submit/"
  for name in clean crlf bom notepad unended spaces bare; do
    prints "$M/named/$name" same
    holds "$M/named/$name/name" saved
  done
}

@test "the first line chooses the interpreter" {
  printf '#!/usr/bin/env python3\nprint(6 * 7)\n' >script
  cp script "$M/submit/python"
  prints "$M/named/python" 42
}

@test "a name is only text" {
  local name=$'a b;$(touch pwned)\'"\\\e[31m\nz'
  submit "$name" true
  run -0 show "$JOB/wait/end"
  assert_equal "${#lines[@]}" 1
  holds "$JOB/state" 'done'
  refute [ -e pwned ]
  not grep -l $'\e' "$JOB"/{name,info,events,wait/end} "$M/queue"
  not grep '^z' "$JOB"/{name,info,events} "$M/queue"
  jq -e '.name | startswith("a b")' "$JOB/info.json"
}

@test "a writer that runs another program with the file still open submits, and hangs nothing" {
  timeout "$DEADLINE" python3 -c '
import os, sys
os.write(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_CLOEXEC), b"echo closed by exec")
os.execvp("true", ["true"])' "$M/submit/exec"
  prints "$M/named/exec" 'closed by exec'
}

@test "cp of an empty file over a name is told that it was rejected" {
  submit stage true --hold
  : >empty
  fails_with EINVAL cp empty "$M/submit/stage"
  was_rejected stage empty
}

@test "a job's script can be copied from the mount to submit it again" {
  submit first 'echo again'
  cp "$JOB/script" "$M/submit/copied"
  cat "$JOB/script" >"$M/submit/catted"
  prints "$M/named/copied" again
  prints "$M/named/catted" again
}
