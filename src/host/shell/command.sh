# shellcheck shell=sh disable=SC2154
# Runs commands. Uses session.sh.
#
# A command writes to pipes of its own, which two relays copy to the controller. So a daemon that it
# leaves behind can be cut off, and cannot write into later replies. Meanwhile a watcher reads the
# request stream, to learn if the controller has gone or has stopped waiting for the pipes to close.

_matches() {
  set +f
  IFS=''
  # shellcheck disable=SC2086
  set -- $1
  unset IFS
  set -f
  [ -e "$1" ] || [ -L "$1" ]
}

# Lets one of rplay's own commands find its utilities, whatever the task's PATH is.
_widen_path() { export RPLAY_TASK_PATH="$PATH" PATH="${PATH:+$PATH:}$_own_path"; }

_become_command() {
  exec 2>/dev/null
  _own_pid
  echo "$_pid"
  PATH=$_login_path
  if [ "$_login_locale" = unset ]; then unset LC_ALL; else LC_ALL=$_login_locale; fi
  [ -z "$_login_timeout" ] || export TMOUT="$_login_timeout"
  eval "$_setup"
  _locate "$1" || {
    _found=$?
    _say skipped "$_found"
    exit "$_found"
  }
  case $1 in -*) shift && set -- "$_program" "$@" ;; esac
  exec ${_setsid:+"$_setsid"} "$@" 2>&8 3>&- 4>&- 5<&- 6>&- 7>&- 8>&- 9<&-
}

_supervise() {
  if [ -n "$_input_format" ]; then
    # shellcheck disable=SC2059
    printf "$_input_format" "$_input" 2>/dev/null 6>&- 7>&- 8>&- | (_become_command "$@")
  else
    (_become_command "$@") </dev/null
  fi
  set -- $?
  echo "$1" >&6
  _say exit "$1"
  _say drained >&8
}

# A terminal has one stream, so errors travel within it as frames short enough to be written at once.
_encode_chunk() {
  dd bs=16384 count=1 | od -An -v -tx1 | {
    _empty=1
    while read -r _line; do
      _say hex "$_line"
      _empty=0
    done
    exit "$_empty"
  }
}

_relay_errors() {
  _own_pid
  _say relay "$_pid"
  [ -n "$_terminal" ] || exec "$_cat"
  while _encode_chunk; do :; done
}

_signal_tree() {
  for _child in $(pgrep -P "$2"); do _signal_tree "$1" "$_child"; done
  kill -s "$1" "$2"
}

_signal_command() { kill -s "$1" -- "-$_command" || kill "-$1" "-$_command" || _signal_tree "$1" "$_command"; }

_watch() {
  trap '' HUP
  while read -r _error_relay _for_step; do
    [ "$_for_step" != "$_serial" ] || kill -s KILL "$_error_relay" "$_relay"
  done
  if [ -z "$_is_transaction" ]; then
    _signal_command TERM
    sleep 1
    _signal_command KILL
  fi
  kill -s KILL "$_relay"
}

_relay_output() {
  _say run
  while read -r _command; do
    case $_command in
      "$_nonce"*) printf '%s\n' "$_command" ;;
      *) break ;;
    esac
  done
  # bash crashes on `<&0` in a subshell when its script comes from standard input.
  if [ -n "${BASH_VERSION-}" ]; then exec 8>&0; else exec 8<&0; fi
  exec </dev/null
  "$_cat" <&8 &
  _relay=$!
  exec 8<&-
  _watch <&5 >/dev/null 3>&- 4>&- &
  _watcher=$!
  wait "$_relay"
  # Any other status means that the connection is gone, and the watcher has work to do.
  case $? in 0 | 137) kill -s KILL "$_watcher" ;; esac
  wait "$_watcher"
}

_skip() {
  _say skipped "$1"
  echo "$2" >&6
  exit
}

_guard_and_run() {
  [ -z "$_folder" ] || cd -P "$_folder" || _skip folder 1
  [ -z "$_creates" ] || ! _matches "$_creates" || _skip creates 0
  [ -z "$_removes" ] || _matches "$_removes" || _skip removes 0
  [ -z "$_dry_run" ] || _skip dry 0
  # The error relay holds descriptor 7, so the watcher stays until both pipes have closed.
  if [ -n "$_terminal" ]; then
    { _supervise "$@" 8>&1 >&7 2>&6 | _relay_errors 3>&- 4>&- 5<&- 6>&-; } 7>&1 | _relay_output 6>&-
    _say finished
  else
    { _supervise "$@" 8>&1 >&7 2>&6 | _relay_errors >&4 6>&-; } 7>&1 | _relay_output 6>&-
    _say finished >&4
  fi
  _say ran
}

# Reads the command's status. A shell remarks on a child only if a signal killed it, which tells
# `kill -9` from `exit 137`.
_judge() {
  _status=''
  while read -r _line; do _status=$_status$_line; done
  case $_status in
    0) return ;;
    *[!0-9]*) _say signalled ;;
  esac
  return 2
}

# Arguments: a serial number, the folder, two guards, the dry-run and transaction flags, shell code that
# sets the environment, the input's printf format and text, then the command's words.
_run() {
  _serial=$1 _folder=$2 _creates=$3 _removes=$4 _dry_run=$5 _is_transaction=$6
  _setup=$7 _input_format=$8 _input=$9
  shift 9
  _must_stat=1
  _guard_and_run "$@" 6>&1 >&3 | _judge
}

# Arguments: shell code that sets the environment, the script, then its arguments.
_probe() {
  _setup=$1 _script=$2
  shift 2
  _say printed
  (set +f && eval "$_setup" && eval "$_script") </dev/null
  set -- $?
  _say status "$1"
  [ "$1" = 0 ] || return 2
}
