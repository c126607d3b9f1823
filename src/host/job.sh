# shellcheck shell=sh
# Background jobs. Arguments: the action, the job's file, then the action's own.
# The file holds a note. Beside it, `.state` holds the start time and then a line for the outcome.

action=$1 job=$2
shift 2

prepare() (
  umask 077
  mkdir -p "${job%/*}" && printf %s "$RPLAY_JOB_NOTE" >"$job" && cat >"$job.in" &&
    : >"$job.out" && : >"$job.err" && date +%s >"$job.state"
)

supervise() {
  trap '' HUP
  sleep "$limit" &
  timer=$!
  {
    (exec "$@") <"$job.in" >>"$job.out" 2>>"$job.err"
    echo "exit $? $(date +%s)" >>"$job.state"
    rm -f "$job.in"
    kill "$timer"
  } &
  if wait "$timer"; then
    echo timeout >>"$job.state"
    kill -9 "-$$" || pkill -9 -P "$!"
  fi
}

case $action in
  start)
    limit=$1
    shift
    prepare || exit
    unset RPLAY_JOB_NOTE
    case $1 in */*) [ -e "$1" ] ;; *) command -v "$1" >/dev/null ;; esac || {
      echo "skipped program" >>"$job.state"
      exit
    }
    supervise "$@" </dev/null >/dev/null 2>&1 &
    ;;
  skip) prepare && echo "skipped $1" >>"$job.state" ;;
  state)
    [ -f "$job.state" ] || exit 0
    cat "$job.state"
    printf '\0'
    cat "$job"
    ;;
  output) cat "$job.out" && cat "$job.err" >&2 ;;
  remove) rm -f "$job" "$job.state" "$job.in" "$job.out" "$job.err" ;;
esac
