#!/bin/sh
# Prints the raw material for facts; survey.rs reads it.
#   $1 the marker that starts a section    $2 the wanted collectors, each between spaces
#   $3 the folder of local facts           $4 seconds to wait for a mount
#   $5 the Python interpreter that the inventory names, if any
# Starting processes is the cost here, so files are only listed, and one grep reads them all.
marker=$1 wanted=$2 fact_path=$3 patience=$4 python=$5
dmi='/sys/devices/virtual/dmi/id/*_*'

section() { printf '\n%s %s\n' "$marker" "$*"; }
wants() { case $wanted in *" $1 "*) return 0 ;; esac; return 1; }
has() { command -v "$1" >/dev/null; }
run() { section "$1"; shift; if has "$1"; then "$@"; fi; }
present() { section present; for path; do if [ -e "$path" ]; then printf '%s\n' "$path"; fi; done; }
# shellcheck disable=SC3013 # dash, bash and BusyBox all have -ef
same() { section same; if [ "$1" -ef "$2" ]; then printf '%s %s\n' "$1" "$2"; fi; }
programs() { section programs; for name; do if has "$name"; then echo "$name"; fi; done; }
read_later() { for path; do case "$files " in *" $path "*) ;; *) files="$files $path" ;; esac; done; }

# Runs a program with the task's PATH, to which rplay adds the host's folders for its own scripts.
# shellcheck disable=SC2030 # the change is meant for that program alone
as_task() (
  program=$1
  shift
  if [ -n "${RPLAY_TASK_PATH+set}" ]; then
    program=$(command -v "$program")
    PATH=$RPLAY_TASK_PATH
    unset RPLAY_TASK_PATH
  fi
  exec "$program" "$@"
)

environment() {
  section env
  if [ -r /proc/self/environ ]; then as_task cat /proc/self/environ; else as_task env; fi
}

local_facts() {
  for path in "$fact_path"/*.fact; do
    if [ -f "$path" ] && [ -x "$path" ]; then
      section "local-program $path"
      as_task "$path" </dev/null
      status=$?
      section "local-status $path"
      echo "$status"
    elif [ -e "$path" ]; then
      section "local-file $path"
      cat "$path" || section "local-unreadable $path"
    elif [ -h "$path" ]; then
      section "local-missing $path"
    fi
  done
}

platform() {
  read_later /var/lib/dbus/machine-id /etc/machine-id
  run bits getconf LONG_BIT
  node=${uname#* }
  node=${node%% *}
  if has getent; then
    address=$(getent ahosts "$node")
    section names
    [ -z "$address" ] || getent hosts "${address%%[ 	]*}"
  else
    read_later /etc/hosts
  fi
}

# Asks for the version only, which Python prints without starting up.
interpreter() {
  if [ -z "$python" ]; then
    for path in /usr/bin/python3.1[0-9] /usr/local/bin/python3.1[0-9] /opt/homebrew/bin/python3; do
      if [ -x "$path" ]; then python=$path; fi
    done
  fi
  for path in /usr/bin/python3 /usr/local/bin/python3 /usr/libexec/platform-python /usr/bin/python; do
    if [ -z "$python" ] && [ -x "$path" ]; then python=$path; fi
  done
  # Without the developer tools, macOS answers with a dialog that offers to install them.
  if [ "$system$python" = Darwin/usr/bin/python3 ] && ! xcode-select -p >/dev/null; then return; fi
  section python
  if [ -n "$python" ] && command -v "$python"; then "$python" -V 2>&1; fi
}

distribution() {
  read_later '/etc/*[-_]release' '/etc/*[-_]version' /usr/lib/os-release /etc/coreos/update.conf
  present /etc/arch-release /etc/vmware-release
  same /etc/products.d/baseproduct /etc/products.d/SLES_SAP.prod
  same /etc/products.d/baseproduct /etc/products.d/SL-Micro.prod
  if [ "$system" = Darwin ]; then run macos sw_vers -productVersion; fi
}

lsb() {
  programs lsb_release
  # Where os-release has a version, Debian's lsb_release only rewords it, at the price of several processes.
  if [ -e /etc/debian_version ] && [ -r /etc/os-release ]; then
    while read -r line; do case $line in VERSION_ID=*) return ;; esac; done </etc/os-release
  fi
  run lsb lsb_release -a
}

managers() {
  programs apt-get dnf5 dnf microdnf yum zypper apk pacman emerge xbps-install opkg pkg pkg_add brew port swupd urpmi sorcery
  same /usr/bin/dnf /usr/bin/dnf5
  same /usr/bin/microdnf /usr/bin/dnf5
  present /opt/homebrew/bin/brew /run/ostree-booted
  programs systemctl
  present /run/systemd/system /sbin/initctl /etc/init /sbin/openrc /etc/init.d
  read_later /proc/1/comm
  if [ ! -d /run/systemd/system ] && [ -h /sbin/init ]; then run init readlink /sbin/init; fi
}

account() {
  if [ -r /proc/self/status ]; then read_later /proc/self/status; else run id id; fi
  name=${LOGNAME:-${USER:-$(id -un)}}
  section passwd
  if has getent; then
    getent passwd "$name" || getent passwd "$(id -u)"
  else
    grep "^$name:" /etc/passwd || id -P
  fi
}

clock() {
  now=$(date '+%s %N %z %Z')
  section date
  echo "$now"
  # A zone file ends with the rule that names its summer time.
  [ "${now##* }" = UTC ] || run zone tail -n 1 /etc/localtime
}

security() {
  present /sys/kernel/security/apparmor /sys/fs/selinux/enforce
  read_later /proc/sys/crypto/fips_enabled /sys/fs/selinux/enforce /sys/fs/selinux/policyvers /etc/selinux/config
}

mounts() {
  set --
  while read -r device point _; do
    case $device in /* | \\* | *:/*) ;; *) continue ;; esac
    # The kernel writes a space as \040, which %b reads once it is \0040.
    case $point in *\\*) point=$(printf %b "$(printf '%s\n' "$point" | sed 's/\\/\\0/g')") ;; esac
    set -- "$@" "$point"
  done </proc/mounts
  [ $# -gt 0 ] || return 0
  set -- stat -f -c '%S %s %b %a %c %d %n' "$@"
  if has timeout; then set -- timeout "$patience" "$@"; fi
  run sizes "$@"
}

linux_hardware() {
  read_later /proc/cpuinfo /proc/meminfo /proc/uptime /proc/mounts /proc/self/status
  read_later "$dmi"
  for name in size removable queue/rotational queue/scheduler queue/logical_block_size queue/discard_granularity \
    queue/discard_max_hw_bytes device/model device/vendor device/serial \
    device/sas_address device/sas_device_handle '*/start' '*[0-9]/size'; do
    read_later "/sys/block/*/$name"
  done
  present /sys/block/*/holders/* /sys/block/*/*/holders/*
  [ ! -d /dev/disk ] || run links ls -l /dev/disk/by-id/ /dev/disk/by-uuid/ /dev/disk/by-label/
  mounts
  if has vgs && [ -w /etc/lvm ]; then
    set -- --noheadings --nosuffix --units g --separator ,
    run vgs vgs "$@" -o vg_name,pv_count,lv_count,vg_size,vg_free
    run lvs lvs "$@" -o lv_name,vg_name,lv_size
    run pvs pvs "$@" -o pv_name,vg_name,pv_size,pv_free
  fi
}

bsd_hardware() {
  run sysctl sysctl hw machdep.cpu kern.osversion kern.osrevision kern.boottime
  run pages vm_stat
  run seconds date +%s
}

linux_network() {
  for name in address mtu operstate type flags speed bridge/bridge_id bridge/stp_state bonding/slaves bonding/mode; do
    read_later "/sys/class/net/*/$name"
  done
  present /sys/class/net/*/brif/*
  run hardware-links ls -ld /sys/class/net/*/device /sys/class/net/*/device/driver/module
  run addresses ip addr show
  # These ask the kernel which route it would take; nothing is sent.
  run route4 ip -4 route get 8.8.8.8
  run route6 ip -6 route get 2001:4860:4860::8888
  run routes ip route show table all
}

bsd_network() {
  run ifconfig ifconfig -a
  run route4 route -n get default
  run route6 route -n get -inet6 default
}

virtual() {
  read_later /proc/1/cgroup /run/systemd/container /proc/modules /proc/xen/capabilities /proc/cpuinfo
  read_later "$dmi"
  present /.dockerenv /.dockerinit /run/.containerenv /proc/vz /proc/bc /proc/xen /dev/kvm
  [ ! -r /proc/1/environ ] || run container grep -ao 'container=[a-z-]*' /proc/1/environ
}

chroot_check() {
  section chroot
  # shellcheck disable=SC3013 # dash, bash and BusyBox all have -ef
  if [ -n "${debian_chroot:-}" ] || { [ -d /proc/1/root/. ] && ! [ / -ef /proc/1/root/. ]; }; then echo yes; fi
}

exec 2>/dev/null
files=
# These two see the user's own environment.
if wants env; then environment; fi
if wants local; then local_facts; fi
export LC_ALL=C
# shellcheck disable=SC2031 # see as_task
PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin

uname=$(uname -snrvm)
system=${uname%% *}
section uname
printf '%s\n' "$uname"
if [ "$system" = Linux ]; then kind=linux; else kind=bsd; fi

programs facter ohai
if wants platform; then platform; fi
if wants platform || wants python; then interpreter; fi
if wants distribution || wants lsb; then distribution; lsb; fi
if wants pkg_mgr || wants service_mgr; then managers; fi
if wants user; then account; fi
if wants date_time; then clock; fi
if wants apparmor || wants selinux || wants fips; then security; fi
if wants caps; then run caps capsh --print; fi
if wants cmdline; then read_later /proc/cmdline; fi
if wants dns; then read_later /etc/resolv.conf; fi
if wants ssh_pub_keys; then read_later '/etc/ssh/ssh_host_*_key.pub'; fi
if wants hardware; then "${kind}_hardware"; fi
if wants network; then "${kind}_network"; fi
if wants virtual; then virtual; fi
if wants chroot; then chroot_check; fi
if wants systemd && [ -d /run/systemd/system ]; then run systemd systemctl --version; fi
if wants iscsi; then read_later /etc/iscsi/initiatorname.iscsi; fi
if wants nvme; then read_later /etc/nvme/hostnqn; fi
if wants fibre_channel_wwn; then read_later '/sys/class/fc_host/*/port_name'; fi
if wants loadavg; then
  if [ $kind = linux ]; then read_later /proc/loadavg; else run loadavg sysctl -n vm.loadavg; fi
fi

section files
# shellcheck disable=SC2086 # the list holds patterns
grep -as '' /dev/null $files
section end
