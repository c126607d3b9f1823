# shellcheck shell=sh disable=SC2154,SC2034
# Looks at files. Uses session.sh. No path starts with a hyphen.

if [ "$_utilities" = bsd ]; then
  _stat_flag=-f _stat_name=%N
  _stat_format=%Xp/%u/%g/%z/%Su/%Sg/%i/%d/%l/%b/%k/%XHr/%XLr/%a/%m/%c/%Fa/%Fm/%Fc
else
  _stat_flag=-c _stat_name=%n
  _stat_format=%f/%u/%g/%s/%U/%G/%i/%d/%h/%b/%o/%t/%T/%X/%Y/%Z/%x/%y/%z
fi

_parent_of() {
  _parent=$1
  while [ "$_parent" != "${_parent%/}" ]; do _parent=${_parent%/}; done
  case $_parent in
    '' | /*) _parent=${_parent%/*} && _parent=${_parent:-/} ;;
    */*) _parent=${_parent%/*} ;;
    *) _parent=. ;;
  esac
}

# Whether $1 is really absent, and not just behind a folder that cannot be entered.
_is_absent() {
  [ -e "$1" ] && return 1
  _parent=$1
  while _parent_of "$_parent" && [ ! -e "$_parent" ] && [ "$_parent" != . ]; do :; done
  [ ! -d "$_parent" ] || [ -x "$_parent" ]
}

# Describes $1 in $_info, which is empty if nothing is there. $2 is -L to follow links.
_look() {
  _info='' _kind='' _looked_at=$1
  { [ -z "$2" ] && [ -L "$1" ]; } || ! _is_absent "$1" || return 0
  _ask stat ${2:+"$2"} "$_stat_flag" "$_stat_format" "$1" || return
  _info=$_said
  IFS=/
  # shellcheck disable=SC2086
  set -- $_info
  unset IFS
  _mode=$((0x$1 & 4095)) _uid=$2 _gid=$3 _size=$4 _owner=$5 _group=$6
  case $((0x$1 >> 12)) in
    4) _kind=folder ;;
    8) _kind='file' ;;
    10) _kind='link' ;;
    *) _kind=special ;;
  esac
}

# Sets $_link to what the link $1 says, with any line ends that it has.
_read_link() {
  _link=$(readlink "$1" && echo .)
  _link=${_link%??}
}

# Sends what _look found, under the tag $1.
_report() {
  [ -n "$_info" ] || return 0
  _link=''
  [ "$_kind" != link ] || _read_link "$_looked_at"
  printf '%s%s %s\n%s' "$_nonce" "$1" "$_info" "$_link"
}

# Sets $_hasher to a command that prints checksums of the kind $1 as sha1sum does.
_choose_hasher() {
  if _locate "$1sum"; then
    _hasher=$1sum
  elif [ "$1" != md5 ] && _locate shasum; then
    _hasher="shasum -a ${1#sha}"
  elif _locate "$1"; then
    _hasher="$1 -r"
  else
    _hasher="openssl dgst -$1 -r"
  fi
}

_hash_file() { $_hasher <"$1"; }

# Sets $_sum to the checksum of the kind $1 of the file $2.
_checksum() {
  _choose_hasher "$1"
  _ask _hash_file "$2" && _sum=${_said%% *}
}

# Sets $_seen to the text of $1, less any null bytes. For a short file, builtins are cheaper than a process.
_read_text() {
  _seen=''
  while IFS='' read -r _line; do _seen=$_seen$_line$_newline; done <"$1" && _seen=$_seen$_line
}

# Sends the file last looked at. Those under /proc claim to be empty.
_send_content() {
  if [ "$_size" -gt 0 ] && [ "$_size" -le 1024 ] && _read_text "$1" && [ "${#_seen}" = "$_size" ]; then
    printf '%scontent\n%s' "$_nonce" "$_seen"
    return
  fi
  _say content
  _show cat "$1"
}

_resolve() {
  _parent=$1
  case $1 in
    [!/]* | *//* | */. | */./* | */.. | */../* | */) ;;
    *) while [ -n "$_parent" ] && [ ! -L "$_parent" ]; do _parent=${_parent%/*}; done ;;
  esac
  if [ -z "$_parent" ]; then printf '%s\n' "$1"; else readlink -m "$1" || readlink -f "$1" || realpath "$1"; fi
}

# Arguments: the path, -L or nothing, the resolve flag, a checksum's kind, the largest size to read,
# and the flag to keep the access time.
_inspect() {
  _look "$1" "$2" || return
  [ -n "$_info" ] || return 0
  _access=''
  [ -r "$1" ] && _access=r
  [ -w "$1" ] && _access=${_access}w
  [ -x "$1" ] && _access=${_access}x
  _report before
  _say access "$_access"
  if [ -n "$3" ]; then
    _say resolved
    _resolve "$1"
  fi
  [ "$_kind" = file ] || return 0
  if [ -n "$4" ] && [ -r "$1" ]; then
    _checksum "$4" "$1" && _say digest "$_sum" || return
  fi
  [ -n "$5" ] && [ "$_size" -le "$5" ] || return 0
  if [ -z "$6" ]; then
    _send_content "$1"
  elif [ "$_utilities" = gnu ]; then
    # This is refused to all but root and the file's owner, and then the content is short.
    _say content
    dd iflag=noatime bs=65536 "if=$1" 2>/dev/null || :
  fi
}

# A record starts with a line end and two slashes, which no name that find prints can hold.
_list_tree() {
  cd -P "$1" || return
  _follow=$2 _algorithm=$4 _record="$_newline//$_stat_format/$_stat_name"
  set -- find ${2:+"$2"} . -mindepth 1 ${3:+-maxdepth} ${3:+"$3"}
  _say entries
  "$@" -type l -exec stat "$_stat_flag" "$_record" {} + -o \
    -exec stat ${_follow:+"$_follow"} "$_stat_flag" "$_record" {} +
  _say links
  # shellcheck disable=SC2016
  "$@" -type l -exec sh -c 'for l; do printf "%s\0" "$l"; readlink "$l"; printf "\0"; done' sh {} + 2>/dev/null
  [ -n "$_algorithm" ] || return 0
  _choose_hasher "$_algorithm"
  _say checksums
  # shellcheck disable=SC2086
  "$@" -type f -exec $_hasher {} + 2>/dev/null
}

# Runs the command $_lister on those paths that pass the test $1.
_for_those() {
  _test=$1
  shift
  # shellcheck disable=SC2086
  for _entry; do
    if [ -L "$_entry" ]; then [ "$_test" = -e ]; else test "$_test" "$_entry"; fi && printf '%s\0' "$_entry"
  done | xargs -0 -r $_lister ${_record:+"$_record"}
}

_list_named() {
  cd -P "$1" || return
  _algorithm=$2 _record="$_newline//$_stat_format/$_stat_name" _lister="stat $_stat_flag"
  shift 2
  _say entries
  _for_those -e "$@"
  _say links
  for _entry; do
    [ -L "$_entry" ] && printf '%s\0' "$_entry" && readlink "$_entry" && printf '\0'
  done
  [ -n "$_algorithm" ] || return 0
  _choose_hasher "$_algorithm"
  _say checksums
  _record='' _lister=$_hasher
  _for_those -f "$@" 2>/dev/null
}

# Arguments: `_list_tree`, the path, -L or nothing, the depth and a checksum's kind;
# or `_list_named`, the path, a checksum's kind and the names.
_walk() {
  [ -d "$2" ] || return 0
  _said=$("$@" 2>&1 >&3)
  printf '%sproblems\n%s' "$_nonce" "$_said"
}

# Arguments: the path, the checksum that makes a transfer needless, and the flag that asks for the checksum.
_download() {
  _look "$1" -L || return
  _report before
  [ -n "$_info" ] || _decline missing || return
  [ "$_kind" = file ] || _decline kind || return
  if [ -n "$2$3" ]; then
    _checksum sha1 "$1" || return
    _say digest "$_sum"
    [ "$_sum" != "$2" ] || return 0
  fi
  _send_content "$1"
}
