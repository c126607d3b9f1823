# shellcheck shell=sh disable=SC2154
# For a shell that serves one batch, and gets all of its input at the start. Replaces the functions that
# would wait for word from the controller.

[ -n "$_brings_content" ] || _upload() {
  _say wanted
  exit
}

# Where the error relay leaves its process id.
_relay_note=$(mktemp || mktemp -p /dev/shm) || _relay_note=/dev/null
trap '_clean_up; [ "$_relay_note" = /dev/null ] || rm -f "$_relay_note"' EXIT

_relay_errors() {
  _own_pid
  echo "$_pid" >"$_relay_note"
  _say relay "$_pid"
  exec "$_cat"
}

# Cuts off whatever still holds the pipes a second after the command has ended.
_watch() {
  while [ -d "/proc/$_command" ] || kill -0 "$_command"; do sleep 1; done
  sleep 1
  read -r _error_relay <"$_relay_note"
  kill -s KILL ${_error_relay:+"$_error_relay"} "$_relay"
}
