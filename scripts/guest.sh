#!/usr/bin/env bash
# Runs end-to-end tests in a throw-away Debian 12 guest, which has systemd, cgroup v2 and Debian's
# own kernel. The guest is emulated in software and has no network. Its processor has AMD-V, so it
# has a /dev/kvm of its own, and the host needs none. Needs root.
# usage: guest.sh DIRECTORY PATH-TO-REDOUBT PYTEST-ARGUMENTS...
set -euo pipefail

repository=$(dirname "$(dirname "$(readlink -f "$0")")")
work=$1
program=$2
shift 2

packages=(linux-image-amd64 systemd-sysv dbus dbus-user-session libpam-systemd udev kmod
  ca-certificates curl fontconfig git less ncurses-base netbase openssl procps python3-pytest strace
  qemu-system-x86 tmux tzdata)

make_root() {
  rm -rf --one-file-system "$work/"{packages,root,system.img}
  mmdebstrap --variant=apt --include="${packages[*]}" bookworm "$work/root"
  echo "${packages[*]}" >"$work/packages"
}

make_system_disk() {
  cat >"$work/root/etc/rc.local" <<'END'
#!/bin/sh
mount -r /dev/vdb /mnt && bash /mnt/job >/dev/ttyS0 2>&1
reboot --force
END
  chmod +x "$work/root/etc/rc.local"
  touch "$work/root/etc/"{hosts,resolv.conf}
  mke2fs -q -t ext4 -d "$work/root" "$work/system.draft" 4G
  mv "$work/system.draft" "$work/system.img"
}

make_job_disk() {
  rm -rf "$work/job" "$work/job.img"
  mkdir -p "$work/job/"{build,tests}
  cp -r "$repository/"{pytest.ini,scripts} "$program" "$work/job"
  cp -r "$repository/tests/e2e" "$work/job/tests"
  # The microVM's kernel, which boots sooner than the guest's own.
  cp -r "$repository/build/kernel/." "$work/job/build/kernel"
  # From the root cgroup, root's sandboxes can have cgroups without asking systemd.
  cat >"$work/job/job" <<END
echo \$\$ >/sys/fs/cgroup/cgroup.procs
cd /mnt
uname -sr
REDOUBT_DISPOSABLE_MACHINE=1 REDOUBT_PROGRAM=/mnt/redoubt TERM=dumb pytest-3 --quiet ${*@Q}
echo "guest: exit \$?"
END
  mke2fs -q -t ext4 -d "$work/job" "$work/job.img" 512M
}

mkdir -p "$work"
[[ -f $work/packages && $(<"$work/packages") == "${packages[*]}" ]] || make_root
[[ -f $work/system.img ]] || make_system_disk
make_job_disk "$@"
qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 3G -nic none -display none -monitor none \
  -serial stdio -no-reboot -snapshot \
  -drive "file=$work/system.img,format=raw,if=virtio" \
  -drive "file=$work/job.img,format=raw,if=virtio" \
  -kernel "$work/root/vmlinuz" -initrd "$work/root/initrd.img" \
  -append "root=/dev/vda rw console=ttyS0 quiet loglevel=1 panic=-1 systemd.getty_auto=0" \
  </dev/null | tee "$work/output"
grep --quiet '^guest: exit 0' "$work/output"
