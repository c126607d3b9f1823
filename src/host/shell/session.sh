# shellcheck shell=sh disable=SC3013
# The start of every session. The shell reads this, and then requests, from its standard input.
#
# A reply is a series of frames: the session's nonce, a tag, a line end, then any bytes.
# Descriptors: 3 is the reply stream, 4 the error stream and 5 the request stream.
# Names start with an underscore so as not to overwrite the environment that commands inherit.

: "${_nonce:?}" "${_terminal?}"
exec 3>&1 4>&2 2>/dev/null
# bash before 5.0 frees its input's buffer twice after `<&0`. Some other shells refuse `>&0`.
if [ -n "${BASH_VERSION-}" ]; then exec 5>&0; else exec 5<&0; fi
set -f
_newline='
'

_say() { printf '%s%s\n' "$_nonce" "$*"; }

_fail() {
  printf '%sfail\n%s' "$_nonce" "$*"
  return 1
}

_decline() {
  _say declined "$1"
  return 1
}

# Runs a program that changes nothing, leaving its output in $_said.
_ask() { _said=$("$@" 2>&1) || _fail "${_said:-$1 failed}"; }

# The same for any other program.
_try() {
  _has_acted=1
  _ask "$@"
}

# Runs a program whose output belongs to the current frame.
_show() { _said=$("$@" 2>&1 >&3) || _fail "${_said:-$1 failed}"; }

# Ends a step. Its status is 1 for an error and 2 for a command that failed; $2 is the highest that stops.
_end() {
  _say end
  [ "$1" -eq 0 ] || [ "$1" -gt "$2" ]
}

# Sets $_program to where $1 is on the PATH. Fails with 127 if nowhere, and 126 if it cannot be run.
_locate() {
  _found=127
  case $1 in
    */*) _places=: ;;
    *) _places=$PATH: ;;
  esac
  while [ -n "$_places" ]; do
    _program=${_places%%:*}
    _program=${_program:+$_program/}$1
    _places=${_places#*:}
    [ -f "$_program" ] && [ -x "$_program" ] && return
    [ -e "$_program" ] && _found=126
  done
  _program=
  return "$_found"
}

_own_pid() { read -r _pid _rest </proc/self/stat; }

_clean_up() {
  [ -z "$_scratch" ] || rm -rf "$_scratch"
  _scratch=
}

# Sets $_machine, as `Platform::machine` describes it.
_identify() {
  if read -r _machine </proc/sys/kernel/random/boot_id; then
    while read -r _rest _rest _device _root _field _rest; do
      [ "$_field" = / ] && _machine=$_machine:$_device:$_root && break
    done </proc/self/mountinfo
  else
    _machine=$(uname -n)
  fi
}

_greet() {
  _say hello
  _own_path=$PATH:/usr/bin:/bin:/usr/sbin:/sbin
  /usr/bin/env -0 || /usr/bin/env || env
  _login_path=$PATH _login_locale=${LC_ALL-unset} _login_timeout=${TMOUT-}
  # bash's `read` would give up after that many seconds.
  unset TMOUT
  export LC_ALL=C PATH="$_own_path"
  _locate stat
  if [ "$_program" -ef "${_program%/*}/busybox" ] || [ "$_program" -ef /bin/busybox ]; then
    _utilities=busybox
  elif [ -d /proc/sys/kernel ] || stat -c %f / >/dev/null; then
    _utilities=gnu
  else
    _utilities=bsd
  fi
  _uid=
  if _own_pid && [ "$_pid" = $$ ]; then
    while read -r _field _rest _uid _rest && [ "$_field" != Uid: ]; do :; done </proc/self/status
  else
    _own_pid() { _pid=$(exec sh -c 'echo $PPID'); }
  fi
  _umask=$(umask)
  _identify
  _locate restorecon
  _say platform "$_utilities" "${_uid:-$(id -u)}" "$_umask" "$$" "${_program:+restorecon}" "$_machine"
}

_scratch=
trap _clean_up EXIT
trap 'exit 1' HUP INT PIPE TERM
# An unprivileged user may be unable to read the login user's folder.
{ [ -r . ] && [ -x . ]; } || cd "$HOME" || cd / || exit
_greet
_locate cat
_cat=$_program
_locate setsid
_setsid=$_program
