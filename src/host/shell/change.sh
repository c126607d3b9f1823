# shellcheck shell=sh disable=SC2154,SC2034
# Makes and removes files, and sets their attributes. Uses inspect.sh.

# Sets the wanted owner, group and mode. The mode has five digits, or chmod spares a folder's set-id bits.
_want() { _wanted_owner=$1 _wanted_group=$2 _wanted_mode=$3; }

# Sets $_ownership to the argument for chown that the file last looked at needs, if any.
_compare_ownership() {
  _ownership=''
  case $_wanted_owner in '' | "$_owner" | "$_uid") ;; *) _ownership=$_wanted_owner ;; esac
  case $_wanted_group in '' | "$_group" | "$_gid") ;; *) _ownership=$_ownership:$_wanted_group ;; esac
}

_mode_differs() { [ -n "$_wanted_mode" ] && [ "$_kind" != link ] && [ "$((_wanted_mode))" != "$_mode" ]; }

# Gives $1, which was last looked at with the flag $2, the wanted attributes, and reports the result.
_settle() {
  _compare_ownership
  if [ -n "$_ownership" ] || _mode_differs; then
    if [ "$_kind" = link ]; then
      _try chown -h -- "$_ownership" "$1" || return
    else
      [ -z "$_ownership" ] || _try chown -- "$_ownership" "$1" || return
      [ -z "$_wanted_mode" ] || _try chmod "$_wanted_mode" "$1" || return
    fi
    _look "$1" "$2" || return
    _report after
  elif [ -n "$3" ]; then
    _report after
  fi
}

# Reports that $1 was made or replaced.
_made() {
  _say replaced
  _look "$1" "$2" && _settle "$1" "$2" always
}

_chown_new() {
  _ownership=$_wanted_owner${_wanted_group:+:$_wanted_group}
  [ -z "$_ownership" ] || _try chown -- "$_ownership" "$@"
}

# Arguments: the path, -L or nothing, and the flag that refuses a link.
_set_attributes() {
  _look "$1" "$2" || return
  _report before
  [ -n "$_info" ] || _decline missing || return
  [ -z "$3" ] || [ ! -L "$1" ] || _decline kind || return
  _settle "$1" "$2"
}

_make_folders() {
  _try mkdir -p ${_wanted_mode:+-m} ${_wanted_mode:+"$_wanted_mode"} "$@" && _chown_new "$@" || return
  # uutils' mkdir drops the set-id bits, and any mkdir passes a parent's on. _made settles $_path itself.
  [ "$1" = "$_path" ] || [ -z "$_wanted_mode" ] || _try chmod "$_wanted_mode" "$@"
}

_make_folder() {
  _path=$1
  _look "$_path" -L || return
  [ -n "$_info" ] || [ ! -L "$_path" ] || _look "$_path" '' || return
  _report before
  if [ -n "$_info" ]; then
    [ "$_kind" = folder ] || _decline kind || return
    _settle "$_path" -L
    return
  fi
  while _parent_of "$1" && [ ! -e "$_parent" ] && [ "$_parent" != . ]; do set -- "$_parent" "$@"; done
  case $_path in
    # Once `new` is made, `new/..` turns out to be a folder that was there before.
    */..*) for _entry; do [ -d "$_entry" ] || _make_folders "$_entry" || return; done ;;
    *) _make_folders "$@" || return ;;
  esac
  _made "$_path" -L
}

# Arguments: the path, the target, the target as seen from here, the force flag.
_make_link() {
  _want '' '' ''
  _look "$1" '' || return
  _report before
  [ -n "$4" ] || [ -e "$3" ] || _decline missing || return
  case $_kind in
    '') _parent_of "$1" && [ -d "$_parent" ] || _decline parent || return ;;
    link) [ "$_link" != "$2" ] || return 0 ;;
    folder) _decline kind || return ;;
    *) [ -n "$4" ] || _decline kind || return ;;
  esac
  _try ln -sfn -- "$2" "$1" && _made "$1" ''
}

_create() { true >>"$1"; }

_set_time() {
  case $2 in
    '') ;;
    now) _try touch "$1" "$3" ;;
    *) _try env TZ=UTC0 touch "$1" -t "$2" "$3" ;;
  esac
}

# Arguments: the path, the create flag, and the access and modification times as touch takes them.
_touch() {
  _look "$1" -L || return
  _report before
  if [ -z "$_info" ]; then
    [ -n "$2" ] || _decline missing || return
    _try _create "$1" || return
    _say replaced
  fi
  if [ "$3$4" = nownow ]; then
    # Setting both to now needs only write permission.
    _try touch "$1" || return
  else
    _set_time -a "$3" "$1" && _set_time -m "$4" "$1" || return
  fi
  _look "$1" -L && _report after
}

_remove() {
  _look "$1" '' || return
  _report before
  [ -z "$_info" ] || { _try rm -rf "$1" && _say removed; }
}

_create_private() {
  umask 077
  set -C
  if [ -n "$2" ]; then mkdir "$1"; else true >"$1"; fi
}

# Arguments: the folder or nothing, the name, the folder flag.
_make_temporary() {
  _path=$1
  if [ -z "$_path" ]; then
    for _path in "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm "$HOME"; do
      [ -d "$_path" ] && [ -w "$_path" ] && break
    done
  fi
  _try _create_private "${_path%/}/$2" "$3" && printf '%spath\n%s' "$_nonce" "${_path%/}/$2"
}
