# shellcheck shell=sh disable=SC2154,SC2034
# Replaces files. Uses change.sh and command.sh.

# Whether the file last looked at has the size $1 and checksum $2. $3 is its text, if that is short.
_holds() {
  [ "$_kind" = file ] && [ "$_size" = "$1" ] && [ -r "$_path" ] || return
  if [ -n "$3" ]; then
    _read_text "$_path" && [ "$_seen" = "$3" ]
  else
    _checksum sha1 "$_path" >/dev/null && [ "$_sum" = "$2" ]
  fi
}

_follow_links() {
  _hops=0
  while [ -L "$_path" ]; do
    [ $((_hops += 1)) -le 40 ] || _fail "$_path: Too many levels of symbolic links" || return
    _read_link "$_path"
    _parent_of "$_path"
    case $_link in
      /*) _path=$_link ;;
      *) _path=$_parent/$_link ;;
    esac
  done
}

# The new content. Arguments: `inline`, `upload` or `copy`; size; checksum; printf format; text or path.
_content() { _source=$1 _new_size=$2 _new_sum=$3 _format=$4 _text=$5; }

# What must be there. Arguments: `anything`, `nothing` or `content`, then those of _holds.
_expect() { _expected=$1 _old_size=$2 _old_sum=$3 _old_text=$4; }

_check_expectation() {
  case $_expected in
    anything) return ;;
    nothing) [ -n "$_info" ] || return 0 ;;
    content)
      _holds "$_old_size" "$_old_sum" "$_old_text" && return
      [ "$_kind" != file ] || _send_content "$_path" || return
      ;;
  esac
  _decline stale
}

_is_current() {
  _short=''
  if [ "$_source" = copy ]; then
    _new_size=$_size
  elif [ "$_format" = %s ] && [ "$_new_size" -le 2048 ]; then
    _short=$_text
  fi
  _holds "$_new_size" "$_new_sum" "$_short"
}

# shellcheck disable=SC2059
_print_text() { printf "$_format" "$_text"; }
_print_through_cat() { _print_text | cat >"$1"; }
_copy_bytes() { cat "$1" >"$2"; }

# Saves the content as $1, and prints its checksum.
_receive() {
  # The controller sends nothing after the content, so head cannot read too much.
  while read -r _line && [ "$_line" != go ]; do :; done
  _choose_hasher sha1
  head -c "$_new_size" | tee "$1" | $_hasher
}

_upload() {
  _try _create "$1" || return
  _say send
  if _try _receive "$1"; then
    case $_said in
      *"$_newline"*) _fail "${_said%"$_newline"*}" ;;
      *)
        if [ "$(wc -c <"$1")" -eq "$_new_size" ]; then
          [ "${_said%% *}" = "$_new_sum" ] ||
            _fail "what arrived has the checksum ${_said%% *}, not $_new_sum; did the source change meanwhile?"
          return
        fi
        _fail 'the transfer ended early'
        ;;
    esac
  fi
  # The rest of the content must never be read as requests.
  _clean_up
  _say fatal
  exit 1
}

_fill() {
  case $_source in
    # Only cat says why writing failed.
    inline) _print_text >"$1" || _try _print_through_cat "$1" ;;
    # The source may be a log that is still growing, so a second checksum says what was copied.
    copy) _try _copy_bytes "$_text" "$1" && _checksum sha1 "$1" && _say checksum "$_sum" ;;
    upload) _upload "$1" ;;
  esac
}

_has_selinux() { [ -e /sys/fs/selinux/enforce ]; }

# Gives $1 the old file's owner, mode, ACL and label. Only root can give a file away.
_inherit() {
  _kept=mode,ownership,xattr
  _has_selinux && _kept=$_kept,context
  [ "$_utilities" = gnu ] && cp --attributes-only --preserve="$_kept" "$_path" "$1" && return
  _special=$((_mode >> 9))
  if ! chown "$_uid:$_gid" "$1"; then
    # The program must not come to run as whoever edited it.
    _special=$((_special & 1))
    chgrp "$_gid" "$1"
  fi
  _try chmod "$_special$((_mode >> 6 & 7))$((_mode >> 3 & 7))$((_mode & 7))" "$1" || return
  _locate getfacl && getfacl "$_path" | setfacl --set-file=- "$1"
  _has_selinux && chcon --reference="$_path" "$1"
  return 0
}

_dress() {
  if [ "$_kind" = file ]; then
    _inherit "$1" || return
    _compare_ownership
    [ -z "$_ownership" ] || _try chown -- "$_ownership" "$1" || return
    [ -n "$_ownership" ] || _mode_differs || return 0
  else
    _chown_new "$1" || return
    [ -n "$_private" ] || [ "$((${_wanted_mode:-0}))" != "$((438 & ~_umask))" ] || return 0
  fi
  [ -z "$_wanted_mode" ] || _try chmod "$_wanted_mode" "$1"
}

# Whether the new file must be built in a private folder, because others may not read it at every step.
_needs_privacy() {
  [ -n "$_validate" ] && return
  [ -n "$_wanted_mode" ] && [ $((_wanted_mode & 36)) != 36 ] && return
  [ "$_kind" = file ] && [ $((_mode & 36)) != 36 ]
}

_put_in_place() {
  if [ -z "$_in_place" ]; then
    _said=$(mv -f "$1" "$_path" 2>&1) && return
    [ -n "$_unsafe" ] || _fail "$_said" || return
  fi
  _try _copy_bytes "$1" "$_path" && rm -f "$1"
}

_replace() {
  _has_acted=1
  _parent_of "$_path"
  [ -d "$_parent" ] || _decline parent || return
  _in_place='' _private=''
  if [ ! -w "$_parent" ]; then
    [ -n "$_unsafe" ] || _fail "Destination $_parent not writable" || return
    _in_place=1 _parent=${TMPDIR:-/tmp}
  fi
  _scratch=$_parent/$1 _temporary=$_parent/$1
  if _needs_privacy || [ -n "$_in_place" ]; then
    _private=1 _temporary=$_scratch/$2
    _try mkdir -m 700 "$_scratch" || return
  fi
  _fill "$_temporary" && _dress "$_temporary" || return
  [ -z "$_validate" ] || eval "$_validate" || _decline invalid || return
  [ -z "$_backup" ] || [ ! -f "$_path" ] || _try cp -p "$_path" "$_backup" || return
  _put_in_place "$_temporary" || return
  [ -n "$_private" ] || _scratch=''
  [ "$_kind" = file ] || ! _locate restorecon || restorecon "$_path" >/dev/null
  return 0
}

# Arguments: the path, the follow flag, the backup's path, the unsafe flag or `environment`, shell code
# that validates $_temporary, and the names of the temporary entry and of the file within it.
_write() {
  _path=$1 _backup=$3 _unsafe=$4 _validate=$5
  if [ "$_unsafe" = environment ]; then
    case ${ANSIBLE_UNSAFE_WRITES-} in 1 | [yYtT] | [yY][eE][sS] | [oO][nN] | [tT][rR][uU][eE]) ;; *) _unsafe='' ;; esac
  fi
  [ -z "$2" ] || _follow_links || return
  _look "$_path" '' || return
  _report before
  [ ! -d "$_path" ] && [ "$_kind" != special ] || _decline kind || return
  _check_expectation || return
  if [ "$_source" = copy ]; then
    [ -e "$_text" ] || _decline missing || return
    _checksum sha1 "$_text" || return
    _new_sum=$_sum
    _say checksum "$_sum"
  fi
  if _is_current; then
    _settle "$_path" ''
  elif _replace "$6" "$7"; then
    _clean_up
    _made "$_path" ''
  else
    _clean_up
    return 1
  fi
}
