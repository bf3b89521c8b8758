#!/usr/bin/env bats
# The Debian package, built from the archive that `meson dist` makes and laid over this test's own /usr.
# backends: slurm

load ../lib/jobfs
load source

build_package() {
  clone_source clone
  meson setup -Dtests=false clone/build clone
  meson dist -C clone/build --no-tests --formats=gztar
  tar -xf clone/build/meson-dist/jobfs-*.tar.gz
  DEB_BUILD_OPTIONS='nocheck noautodbgsym terse' DEB_CFLAGS_APPEND=$QUICK_CFLAGS \
    env -C jobfs-*/ dpkg-buildpackage --build=binary --no-sign
  rm -r clone jobfs-*/
}

setup_file() {
  cd "$BATS_FILE_TMPDIR" || return
  build_package
  dpkg-deb --extract jobfs_*.deb root
  mount -t overlay -o "lowerdir=$PWD/root/usr:/usr" overlay /usr
  start_backend
}

setup() {
  enter_test
}

@test "lintian finds no error" {
  lintian --allow-root --fail-on error "$BATS_FILE_TMPDIR"/jobfs_*.changes
}

@test "the package has its boot image, and the version of the changelog" {
  assert [ -x "$BATS_FILE_TMPDIR/root/etc/jobfs/images/reboot" ]
  assert_equal "$(jobfs --version)" "jobfs $(dpkg-deb --field "$BATS_FILE_TMPDIR"/jobfs_*.deb Version)"
  assert_equal "$(jobfs --version)" "jobfs $(grep -m 1 -oP '^## \K.*' "$SOURCE/CHANGELOG.md")"
}

@test "an fstab line with generic options mounts, once" {
  echo "jobfs $M jobfs defaults,noatime,nofail,_netdev,x-systemd.requires=munge,allow_other,state=$STATE 0 0" >fstab
  mount --fake --all --fstab fstab
  not is_mounted
  mount --all --fstab fstab 3>&- 4>&-
  mount --all --fstab fstab
  assert_equal "$(findmnt -no FSTYPE,SOURCE "$M" | xargs)" 'fuse.jobfs jobfs'
  assert_regex "$(findmnt -no OPTIONS "$M")" 'nosuid,nodev,noatime.*allow_other'
  as_user user1 send installed 'id -un'
  as_user user1 prints "$M/named/installed" user1
}

@test "mount -t jobfs names what it refuses" {
  run -32 mount -t jobfs -o colour=red jobfs "$M"
  assert_output --partial colour
  run -1 mount -t jobfs -o remount jobfs "$M"
  assert_output --partial 'unmount and mount again'
  not is_mounted
}

@test "the system's service reports that it is ready, and serves all users" {
  local unit
  unit=$(find "$BATS_FILE_TMPDIR/root" -path '*/system/jobfs.service')
  run -0 systemd-analyze verify "$unit"
  assert_output ''
  start_unit "$unit"
  as_user user2 send installed 'id -un'
  as_user user2 prints "$M/named/installed" user2
}
