# shellcheck shell=sh
# Connects to port $2 of $1 within $3 seconds. If it is open, prints a line end and then what the port
# says within $4 more. The status is 127 if no program on the host could try.

case $1 in *:*) address="[$1]" ;; *) address=$1 ;; esac

if has bash && has timeout; then
  # shellcheck disable=SC2016
  talk='exec 3<"/dev/tcp/$0/$1" || exit 1; echo; [ "$2" = 0 ] || timeout "$2" cat <&3; exit 0'
  { problem=$(timeout "$(($3 + $4))" bash -c "$talk" "$1" "$2" "$4" 2>&1 >&4); } 4>&1
  case $?:$problem in
    # This bash was built without /dev/tcp.
    1:*'No such file'*) ;;
    0:* | 1:* | 124:* | 143:*) exit 0 ;;
  esac
fi

if has curl; then
  said=$(curl -qgs --noproxy '*' --connect-timeout "$3" -m "$(($3 + $4))" -w '\n%{time_connect}' "telnet://$address:$2")
  status=$?
  case ${said##*
} in *[1-9]*) printf '\n%s' "${said%
*}" && exit ;; esac
  # No such name, refused, or timed out. A minimal curl lacks telnet, and gives 1.
  case $status in 6 | 7 | 28) exit 0 ;; esac
fi

if has nc; then
  if said=$(sleep "$4" | nc -w "$3" "$1" "$2" 2>&1); then
    printf '\n%s' "$said"
    exit
  fi
  # nc gives 1 also for options that it was built without.
  case $?:$said in 1:*[Uu]sage*) ;; 1:*) exit 0 ;; esac
fi

exit 127
