# shellcheck shell=sh
# Runs its arguments so that they can go on printing once nobody reads. SIGPIPE would end dpkg half-way.

# Copies its input to descriptor 3, and then drops what cannot be written. It runs in the background,
# since a daemon may hold the pipe. The command does not, as it would start with SIGINT ignored.
drain() {
  exec 4<&0 >&3 2>/dev/null 3>&- 5>&-
  { cat || exec cat >/dev/null; } <&4 4<&- &
}

exec 3>&1
status=$(
  exec 5>&1
  {
    {
      ("$@") 2>&1 >&4 3>&- 4>&- 5>&-
      echo $? >&5
    } | { exec 3>&2 && drain; }
  } 4>&1 | drain
)
exit "${status:-1}"
