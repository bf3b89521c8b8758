# What the tests in this folder share: ways to break the cluster, and to see what it was asked.

# cluster up|down|pid PART
cluster() {
  "$SOURCE/tests/cluster" "$1" "$CLUSTER" "${@:2}"
}

# slurm_since RELEASE: the cluster runs that release, such as 23.02, or a later one.
slurm_since() {
  printf '%s\n' "$1" "$(sinfo --version | cut -d ' ' -f 2)" | sort --check=quiet --version-sort
}

# slurm_shows ID FORMAT TEXT: squeue prints that for the job.
slurm_shows() {
  assert_equal "$(squeue -h -t all -j "$1" -O "$2:")" "$3"
}

# compile OUTPUT FLAG...: builds standard input against the cluster's Slurm.
compile() {
  local prefix=${JOBFS_SLURM_PREFIX:-/usr}
  cc -x c - -I"$prefix/include" -L"$prefix/lib" -Wl,-rpath="$prefix/lib" -o "$@"
}

is_purged() {
  not scontrol show job "$1"
}

# calls [REGEX]: how many calls of those kinds the controller has had since `sdiag --reset`.
calls() {
  sdiag | awk -v kinds="${1:-.}" '/^Remote Procedure Call statistics by user/ { exit }
    $1 ~ /^REQUEST_/ && $1 !~ /STATS_INFO/ && $1 ~ kinds { sub(/.* count:/, ""); sum += $1 } END { print sum + 0 }'
}

# polls_pass COUNT: waits until the mount has asked for that many more listings.
polls_pass() {
  local goal=$(($(status_of polls) + $1))
  eventually has_polled "$goal"
}

has_polled() {
  (($(status_of polls) >= $1))
}

# filter RULE...: replaces the rules of the firewall, which sees each packet as it is sent.
filter() {
  nft -f - <<<"flush ruleset
    table inet test { chain output { type filter hook output priority 0; $*
    }; }"
}

# mount_through_relay [OPTION,...]: mounts with a relay between jobfs and the controller. Whatever word the
# file `fault` holds says how the relay spoils a call.
mount_through_relay() {
  touch "$WORK/fault"
  background "$BATS_TEST_DIRNAME/relay" "$(<"$CLUSTER/port")" "$WORK/fault" >"$WORK/relay"
  eventually test -s "$WORK/relay"
  sed "s/^SlurmctldPort=.*/SlurmctldPort=$(head -n 1 "$WORK/relay")/" "$SLURM_CONF" >"$WORK/relay.conf"
  SLURM_CONF=$WORK/relay.conf mount_jobfs "$@"
}
