# shellcheck shell=sh
# Background jobs. Arguments: the action, the job's file, then the action's own.
# The file holds JSON, as Ansible's does, for whoever reads it. rplay reads the files beside it: the two
# streams, a `.note`, and `.state` with the start time and then a line for the outcome.

action=$1 job=$2 note=${RPLAY_JOB_NOTE-} fields=${RPLAY_JOB_FIELDS-}
shift 2
unset RPLAY_JOB_NOTE RPLAY_JOB_FIELDS

# Makes what the arguments print the content of the job's file, all at once.
publish() (
  umask 077
  export LC_ALL=C
  "$@" >"$job.tmp" && mv -f "$job.tmp" "$job"
)

prepare() (
  umask 077
  mkdir -p "${job%/*}" && printf %s "$note" >"$job.note" && cat >"$job.in" &&
    : >"$job.out" && : >"$job.err" && echo "$started" >"$job.state"
)

clock() { date '+%s %Y-%m-%d %H:%M:%S.000000'; }

stripped() {
  text=$(cat)
  while :; do
    case $text in *[[:cntrl:]]) ;; *) break ;; esac
    case $text in *"$line_feed" | *"$carriage_return") text=${text%?} ;; *) break ;; esac
  done
  printf %s "$text"
}

# Prints a file as a JSON string. A null byte passes through sed as a byte that UTF-8 does not have.
string() {
  line_feed='
' carriage_return=$(printf '\r')
  controls=$(
    code=0
    while [ $((code += 1)) -lt 32 ]; do
      [ $code = 10 ] || printf 's/%b/\\\\u%04x/g\n' "\\00$((code / 8))$((code % 8))" $code
    done
  )
  printf '"'
  { tr '\000' '\377' <"$1" | if [ "$results" = stripped ]; then stripped; else cat; fi; echo; } |
    sed -e 's/[\\"]/\\&/g' -e "$(printf 's/\377/\\\\u0000/g')" -e "/[[:cntrl:]]/{$line_feed$controls$line_feed}" \
      -e '$!s/$/\\n/' | tr -d '\n'
  printf '"'
}

command_result() {
  took=$((${ended%% *} - started))
  printf '{%s, "changed": true, "rc": %s, "start": "%s", "end": "%s", "delta": "%d:%02d:%02d.000000", ' \
    "$fields" "$status" "${start#* }" "${ended#* }" $((took / 3600)) $((took / 60 % 60)) $((took % 60))
  if [ "$status" = 0 ]; then
    printf '"msg": ""'
  else
    printf '"failed": true, "msg": "The command exited with a non-zero return code."'
  fi
  printf ', "stdout": ' && string "$job.out" && printf ', "stderr": ' && string "$job.err" && echo '}'
}

# A module may print other lines around its result.
module_result() {
  text=$(sed -n '/^[[:space:]]*{/,$p' "$job.out")
  case $text in *\}*) printf '%s}\n' "${text%\}*}" && return ;; esac
  printf '{"failed": true, "msg": "The module printed no JSON object.", "data": '
  string "$job.out" && printf ', "stderr": ' && string "$job.err" && echo '}'
}

# Leaves the PATH that the job's program gets.
enter_path() { [ -z "$keeps_path" ] || { PATH=${RPLAY_TASK_PATH-$PATH} && unset RPLAY_TASK_PATH; }; }

supervise() {
  trap '' HUP
  sleep "$limit" &
  timer=$!
  {
    (enter_path && exec "$@") <"$job.in" >>"$job.out" 2>>"$job.err"
    status=$?
    kill "$timer"
    ended=$(clock)
    rm -f "$job.in"
    if [ "$results" = module ]; then publish module_result; else publish command_result; fi
    echo "exit $status ${ended%% *}" >>"$job.state"
  } &
  if wait "$timer"; then
    publish echo '{"failed": true, "msg": "Timeout exceeded"}'
    echo timeout >>"$job.state"
    kill -9 "-$$" || pkill -9 -P "$!"
  fi
}

case $action in start | skip) start=$(clock) && started=${start%% *} ;; esac
case $action in
  start)
    limit=$1 results=$2 keeps_path=$3
    shift 3
    case $1 in */*) [ -e "$1" ] ;; *) (enter_path && command -v "$1") >/dev/null ;; esac || exit 127
    prepare && publish printf '{"started": true, "finished": false, "ansible_job_id": "%s"}\n' "${job##*/}" || exit 1
    supervise "$@" </dev/null >/dev/null 2>&1 &
    ;;
  skip) prepare && publish printf '%s\n' "$fields" && echo "skipped $1" >>"$job.state" ;;
  state)
    [ -f "$job.state" ] || exit 0
    cat "$job.state"
    printf '\0'
    cat "$job.note"
    ;;
  output) cat "$job.out" && cat "$job.err" >&2 ;;
  remove) rm -f "$job.out" "$job.err" "$job.in" "$job.note" "$job.state" "$job.tmp" "$job" ;;
esac
