#!/usr/bin/env bash
# What the checks in this folder share. They source it.
set -euo pipefail

PATH=$PATH:/usr/sbin:/sbin
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
self=$(readlink -f "$0")

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Takes pairs of the form PROGRAM:PACKAGE.
need() {
  local pair
  ((EUID == 0)) || fail "this check takes root. Run it with sudo."
  for pair; do
    command -v "${pair%%:*}" >/dev/null || fail "${pair%%:*} is missing. Install ${pair#*:}."
  done
}

# Sets $work to a new folder, which goes when the script ends.
make_work_folder() {
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
}

# Runs this script again, with --inside and the arguments, where it has no network but loopback and a /run of its own.
# Whatever it starts there ends with it.
isolate() {
  # shellcheck disable=SC2016
  setpriv --pdeathsig KILL unshare --net --uts --mount --pid --fork --kill-child --mount-proc \
    sh -ec 'ip link set lo up; mount -t tmpfs -o mode=755 tmpfs /run; exec "$0" --inside "$@"' "$self" "$@"
}

# Builds if need be, and sets $classifier to the plain java command that trains it.
find_classifier() {
  local dist=$checkout/horovod4j-cli/target/dist
  "$checkout/scripts/horovod4j" classpath >/dev/null
  export HOROVOD4J_NO_BUILD=1
  # shellcheck disable=SC2034
  classifier=(java -cp "$dist/lib/*:$dist/tools/*" -XX:-UsePerfData io.github.horovod4j.examples.Classifier)
}

# usage: await WHAT COMMAND...
await() {
  local what=$1 deadline=$((SECONDS + 120))
  shift
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || fail "gave up waiting for $what."
    sleep 0.2
  done
}

# usage: together COUNT COMMAND...
# Runs the command COUNT times at once, with 0, 1 and so on as its last argument. It fails if any of them does.
together() {
  local count=$1 index pid pids=() status=0
  shift
  for ((index = 0; index < count; index++)); do
    "$@" "$index" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do
    wait "$pid" || status=$?
  done
  return "$status"
}

# usage: trains RANKS TITLE COMMAND...
# The command must train the classifier once, as one job of that many ranks, with no warning and to 95% or better.
trains() {
  local ranks=$1 title=$2 output
  shift 2
  if output=$("$@" 2>&1 </dev/null) &&
    [[ $(grep -c 'training on' <<<"$output") == 1 && $output == *" with $ranks rank"* && $output != *WARNING:* ]] &&
    [[ $output =~ test\ accuracy:\ 0\.9[5-9][0-9]* ]]; then
    echo "ok: $title: size $ranks, ${BASH_REMATCH[0]}"
  else
    echo "$output" >&2
    fail "$title did not train as a job of $ranks."
  fi
}
