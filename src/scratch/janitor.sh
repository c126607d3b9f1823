# shellcheck shell=sh disable=SC2329,SC2317,SC2154
# Calls of `hold` and `release` follow on standard input. What is still held when that closes is removed.
trap '' HUP INT TERM
held=' '
hold() {
  eval "path_$1=\$2"
  held="$held$1 "
}
release() {
  unset "path_$1"
  held="${held%% "$1" *} ${held#* "$1" }"
}
trap 'for id in $held; do eval "rm -rf -- \"\$path_$id\""; done' EXIT
