# shellcheck shell=sh
# One request, with curl or else wget. The arguments are wget's.
#
# The settings arrive in the environment and reach curl through a pipe, so that no password or token
# is in an argument list. Standard error gets the program's complaint, then the headers. The status
# is 127 if the host has no program for this request.

settings=$RPLAY_CURL url=$RPLAY_URL output=$RPLAY_OUTPUT patience=$RPLAY_TIMEOUT
has_body=$RPLAY_HAS_BODY has_password=$RPLAY_HAS_PASSWORD
unset RPLAY_CURL RPLAY_URL RPLAY_OUTPUT RPLAY_TIMEOUT RPLAY_HAS_BODY RPLAY_HAS_PASSWORD
[ -z "${HTTP_PROXY:-}" ] || export http_proxy="${http_proxy:-$HTTP_PROXY}"
has curl || { has wget && [ -n "$url" ]; } || exit 127

for folder in "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm "$HOME"; do
  [ -d "$folder" ] && [ -w "$folder" ] && break
done
work=$(mktemp -d "$folder/rplay-http.XXXXXX") || exit 126
headers=$work/headers
trap 'rm -rf "$work"' EXIT
# If the task is cut short, the download goes, and its private folder with it.
trap '[ -z "$output" ] || { rm -f "$output"; rmdir "${output%/*}"; }; exit 130' HUP INT TERM
: >"$headers"

with_curl() {
  # The settings take standard input, since FreeBSD has no /dev/fd/3.
  [ -z "$has_body" ] || cat >"$work/body" || return
  printf '%s\n' "$settings" | curl -q -D "$headers" ${has_body:+--data-binary} ${has_body:+"@$work/body"} -K -
}

# Ends the process $1 once neither the headers nor the file $2 have grown for $patience seconds.
end_when_silent() {
  quiet=0 seen=''
  while [ "$quiet" -le "$patience" ]; do
    sleep 1
    sizes=$(ls -ln "$headers" "$2")
    if [ "$sizes" = "$seen" ]; then quiet=$((quiet + 1)); else quiet=1 seen=$sizes; fi
  done
  echo 'wget: download timed out' >>"$headers"
  kill "$1"
}

# BusyBox's wget may be built without timeouts, and then crashes on -T. It takes a URL only as an argument.
with_small_wget() {
  [ -z "$has_password" ] || exit 127
  file=${output:-$work/body}
  wget -q -S -O "$file" "$@" -- "$url" 2>>"$headers" &
  download=$!
  end_when_silent "$download" "$file" >/dev/null 2>&1 &
  watcher=$!
  wait "$download" 2>/dev/null
  status=$?
  kill "$watcher" 2>/dev/null
  [ -n "$output" ] || [ ! -f "$file" ] || cat "$file" || return
  return "$status"
}

with_wget() {
  if wget --version >/dev/null 2>&1; then
    printf '%s\n' "$url" | wget -v --progress=dot:giga -S -t 1 -T "$patience" -O "${output:--}" "$@" -i - 2>"$headers"
  else
    with_small_wget "$@"
  fi && return
  status=$?
  # A refusal is an answer. After a redirect only the last answer counts: its body may have been cut short.
  grep '^ *HTTP/' "$headers" | tail -n 1 | grep -q '^ *HTTP/[^ ]* [3-5]' && return
  grep -i -e 'error' -e 'failed' -e 'closed at' -e '^wget' "$headers" | grep -v '^  ' | tail -n 1 >&2
  return "$status"
}

if has curl; then with_curl; else with_wget "$@"; fi
status=$?
cat "$headers" >&2
exit "$status"
