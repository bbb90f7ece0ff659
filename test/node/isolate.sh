# This is the first process of the new namespaces. It keeps the node away from the
# machine, says "ready", and then lasts until its standard input is closed.
set -eu
dir=$1 node_ip=$2

if [ $$ != 1 ]; then
  echo "This changes mounts and addresses, so it runs only in namespaces of its own." >&2
  exit 1
fi

# A kubelet would change the kernel's settings and make cgroups.
for settings in /proc/sys/vm /proc/sys/kernel /proc/sys/fs; do
  mount --no-mtab --bind $settings $settings
  mount --no-mtab -o remount,bind,ro $settings
done
for cgroups in $(awk '$3 ~ /^cgroup/ || $2 == "/sys/fs/cgroup" {print $2}' /proc/mounts); do
  mount --no-mtab -o remount,bind,ro "$cgroups"
done

# It will not start without these values, so it is shown plain files that have them.
pretend() {
  file=$dir/$(basename "$1")
  echo "$2" >"$file"
  mount --no-mtab --bind "$file" "/proc/sys/$1"
}
pretend vm/overcommit_memory 1
pretend kernel/panic 10
pretend kernel/panic_on_oops 1

for folder in /run /var/lib /var/log; do
  mkdir -p "$dir/root$folder"
  mount --no-mtab --bind "$dir/root$folder" $folder
done
# unshare has made every mount private, so this shares them only with the pods.
mount --no-mtab --make-rshared /

hostname node
ip link set lo up
ip address add "$node_ip/32" dev lo

echo ready
# While the shell waits for a child, it also reaps the orphans that it inherits.
cat >/dev/null
exit 0
