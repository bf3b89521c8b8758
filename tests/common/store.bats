#!/usr/bin/env bats
# The store of records, which is the same under every backend.
# backends: local

load ../lib/jobfs

# keeps_its_hands_off REGEX: mounting fails with such a message, and the store is as it was.
keeps_its_hands_off() {
  cp "$STATE/jobs.db" before
  run ! mount_jobfs
  assert_output --regexp "$1"
  assert_output --partial "$STATE"
  not is_mounted
  cmp before "$STATE/jobs.db"
}

@test "the store is private to its owner" {
  submit private true --hold
  fails_with EACCES as_user user1 cat "$STATE/jobs.db"
  grep -rqs JOBFS_OPTIONS "$STATE"
  not as_user user1 grep -rqs JOBFS_OPTIONS "$STATE"
}

@test "a second daemon on the same store is refused by name" {
  mkdir other
  M=$WORK/other run ! mount_jobfs
  assert_output --partial "$STATE"
  assert_output --partial "$(status_of pid)"
  M=$WORK/other not is_mounted
  submit unharmed 'echo fine'
  prints "$JOB" fine
}

@test "a store of a newer format is refused and left alone" {
  unmount_jobfs
  assert [ "$(sqlite3 "$STATE/jobs.db" 'PRAGMA user_version')" -ge 1 ]
  sqlite3 "$STATE/jobs.db" 'PRAGMA user_version = 999'
  keeps_its_hands_off 'newer|later'
}

@test "a file that is no store is refused and left alone" {
  unmount_jobfs
  yes 'not a store' | head -c 20000 >"$STATE/jobs.db"
  keeps_its_hands_off 'damaged|not a database'
}

@test "a store with damaged pages is refused and left alone" {
  submit precious true --hold
  unmount_jobfs
  sqlite3 "$STATE/jobs.db" 'PRAGMA wal_checkpoint(TRUNCATE)'
  yes | head -c $(($(stat -c %s "$STATE/jobs.db") - 4096)) |
    dd of="$STATE/jobs.db" bs=4096 seek=1 conv=notrunc status=none
  keeps_its_hands_off 'damaged|malformed'
}

@test "a full disk refuses new jobs, keeps the records, and recovers" {
  unmount_jobfs
  mkdir small
  mount -t tmpfs -o size=4m small small
  export STATE=$WORK/small/state
  mount_jobfs
  submit before 'exit 2'
  ends_as "$JOB" failed 2

  fails_with ENOSPC cp /dev/zero small/filler
  { echo 'touch ran' && head -c 1000000 /dev/urandom | base64 | sed 's/^/#/'; } >large
  run cp large "$M/submit/during"
  run ! show "$M/submit/during"
  matches "$M/me/error" 'full|space'
  matches "$M/status" '^store .*(full|space)'
  holds "$M/named/before/exit" 2

  rm small/filler
  eventually send after 'echo fine'
  prints "$M/named/after" fine
  eventually matches "$M/status" '^store ok$'
  remount_jobfs
  holds "$M/named/before/exit" 2
  holds "$M/named/after/exit" 0
  refute [ -e ran ]
}
