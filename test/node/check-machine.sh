#!/bin/sh
# This fails, and prints why, if the machine cannot run `make test-node`. It installs and starts nothing.
# It looks only at the machine, so that no fault in Keyward or in the tests can pass for a reason to skip them.
set -u
cd "$(dirname "$0")/../.." || exit 2

lacks() {
  echo "$1"
  exit 1
}

[ "$(uname -s)" = Linux ] || lacks "it needs Linux"
[ "$(id -u)" = 0 ] || lacks "it needs root"
for program in unshare nsenter mount ip hostname micromamba; do
  command -v $program >/dev/null || lacks "it needs $program"
done
unshare --net --mount --pid --uts --ipc --fork --kill-child --mount-proc true 2>/dev/null ||
  lacks "it needs the right to make namespaces"
unshare --net sh -c 'ip link add pods type bridge && ip link add pod type veth peer name node' 2>/dev/null ||
  lacks "it needs a kernel with bridges and veth devices"
grep -qw overlay /proc/filesystems || lacks "it needs a kernel with overlayfs"
[ "$(stat -f -c %T "${TMPDIR:-/tmp}")" != overlayfs ] || lacks "it needs a TMPDIR that is not itself on overlayfs"
[ "$(stat -f -c %T /sys/fs/cgroup)" = tmpfs ] || lacks "it has been made to work only with cgroup v1"
ldconfig -p | grep -q libseccomp.so.2 || lacks "it needs libseccomp, for runc"

if [ ! -d bin/container-runtime ]; then
  apt-get download --print-uris containerd runc containernetworking-plugins >/dev/null 2>&1 ||
    lacks "it needs Debian's containerd, runc and containernetworking-plugins, which apt-get cannot find"
fi
