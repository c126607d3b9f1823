# shellcheck shell=sh
# Starts the shell code on standard input on a terminal, and prints the folder through which it is reached.
# Arguments: `chdir`, `creates`, `removes` and the program.
unset CDPATH
[ -z "$1" ] || cd -- "$1" >/dev/null 2>&1 || { echo no folder; exit; }
[ -z "$2" ] || [ ! -e "$2" ] || { echo created; exit; }
[ -z "$3" ] || [ -e "$3" ] || { echo removed; exit; }
runs() { [ -f "$1" ] && [ -x "$1" ]; }
is_found() (
  case $1 in */*) runs "$1"; exit ;; esac
  set -f
  IFS=:
  for place in ${RPLAY_TASK_PATH-$PATH}; do runs "${place:-.}/$1" && exit; done
  exit 1
)
is_found "$4" || { echo no program; exit; }
case $(script --version 2>&1 </dev/null) in *util-linux*) ;; *) echo no script; exit ;; esac

folder=$(mktemp -d) && mkfifo "$folder/keys" && : >"$folder/screen" || exit 1
# `script` starts $SHELL, so the program is handed the real one in another way.
# shellcheck disable=SC2016
{ echo 'SHELL=$RPLAY_SHELL; unset RPLAY_SHELL RPLAY_RUN'; cat; } >"$folder/run" || exit 1
# The files are opened here and never by name later, since one made while the folder is removed would keep it there.
exec 3>"$folder/status" 4>>"$folder/idle" || exit 1
terminal=$({
  export RPLAY_SHELL="$SHELL" RPLAY_RUN="$folder/run"
  # shellcheck disable=SC2016
  SHELL=/bin/sh script -qefc '. "$RPLAY_RUN"' /dev/null \
    0<>"$folder/keys" >>"$folder/screen" 2>&1 3>&- 4>&- &
  terminal=$!
  echo "$terminal"
  exec >/dev/null
  # Each visit of rplay's empties `idle`. A minute without one means that the task has been cut off.
  (
    quiet=0
    while [ -d "$folder" ] && [ "$quiet" -lt 60 ]; do
      if [ -s "$folder/idle" ]; then quiet=$((quiet + 1)); else quiet=0; echo >&4; fi
      sleep 1
    done
    [ -d "$folder" ] || exit
    [ -s "$folder/status" ] || kill -KILL "$terminal"
    rm -rf "$folder"
  ) &
  wait "$terminal"
  echo "$?" >&3
} </dev/null 2>/dev/null &)
echo "$terminal" >"$folder/pid"
echo "$folder"
