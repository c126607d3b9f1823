# shellcheck shell=sh
# Background jobs. Arguments: the action, the job's file, then the action's own.
# The file gets the output once the job is over, which for a module is its result, as in Ansible.
# Beside it are a `.note`, and `.state` with the start time and then a line for the outcome.

action=$1 job=$2
shift 2

prepare() (
  umask 077
  mkdir -p "${job%/*}" && printf %s "$RPLAY_JOB_NOTE" >"$job.note" && : >"$job" && cat >"$job.in" &&
    : >"$job.out" && : >"$job.err" && date +%s >"$job.state"
)

supervise() {
  trap '' HUP
  sleep "$limit" &
  timer=$!
  {
    (exec "$@") <"$job.in" >>"$job.out" 2>>"$job.err"
    echo "exit $? $(date +%s)" >>"$job.state"
    ln -f "$job.out" "$job"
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
    cat "$job.note"
    ;;
  output) cat "$job.out" && cat "$job.err" >&2 ;;
  remove) rm -f "$job.out" "$job.err" "$job.in" "$job.note" "$job.state" "$job" ;;
esac
