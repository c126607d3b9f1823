# shellcheck shell=sh disable=SC2154,SC3013,SC2086
# Notices when a new login, or a new sudo, would give another shell than this one. Uses inspect.sh.
#
# One `stat` of the files that they read decides it. To save even that process, a builtin first compares
# the times of those files and their folders with that of descriptor 9, which is made anew at each `stat`.

_accounts='/etc/passwd /etc/group /etc/shadow /etc/master.passwd'
_login_files='' _is_watchable=1 _must_stat='' _has_acted='' _is_outdated=''

# Adds patterns to $_login_files, which has one on each line. The first argument goes before each.
_watch_under() {
  _parent=$1
  shift
  for _entry; do _login_files=$_login_files$_parent/$_entry$_newline; done
}

_watch_home() {
  _watch_under "$1" .profile .bash_profile .bash_login .bashrc '.bashrc.d/*' .zshenv .cshrc .tcshrc \
    .config/fish/config.fish '.config/fish/conf.d/*' .ssh/rc .ssh/environment .pam_environment
}

# Runs a command with the lines of $1 as further arguments, expanded as patterns.
_with_lines() {
  _lines=$1 IFS=$_newline
  shift
  set +f
  set -- "$@" $_lines
  set -f
  unset IFS
  "$@"
}

# Takes a setting of the file $1 that names another file, or that limits a command's time.
_watch_named() {
  case $1:$2 in
    */pam.d/*:*include) return ;;
    *:?include) _entry=$3 ;;
    *:?includedir) _entry=$3/\* ;;
    *:env_file* | *:envfile* | *:conf*) _entry=${4:-${3:-$2}} && _entry=${_entry#*=} && _entry=${_entry#\"} &&
      _entry=${_entry%\"} && set -- "$1" ;;
    *) _entry='' ;;
  esac
  case $#:$_entry in
    [!13]:* | ?: | *[%\\\"]*) _is_watchable='' && return ;;
    ?:[!/]*) _entry=${1%/*}/$_entry ;;
  esac
  case $_newline$_login_files in *"$_newline$_entry$_newline"*) return ;; esac
  _login_files=$_login_files$_entry$_newline _unread=$_unread$_entry$_newline
}

# Adds sudo's and PAM's files, and those that they name.
_watch_rules() {
  _watch_under /etc sudoers 'sudoers.d/*' 'pam.d/*'
  _watch_under /usr/local/etc sudoers 'sudoers.d/*'
  [ -e /etc/sudoers ] || _watch_under /usr/etc sudoers
  _unread=$_login_files
  while [ -n "$_has_become" ] && [ -n "$_unread" ]; do
    _named=$(_with_lines "$_unread" exec grep -HoE -e '^[[:blank:]]*[@#]include(dir)?[[:blank:]].*' \
      -e '(env_?file|conf|conffile) *= *[^,[:blank:]]+' -e 'command_timeout|(TIMEOUT|NOTAFTER) *=')$_newline
    _unread=''
    while [ -n "${_named#"$_newline"}" ]; do
      _line=${_named%%"$_newline"*} _named=${_named#*"$_newline"}
      _watch_named "${_line%%:*}" ${_line#*:}
    done
  done
}

# Sets $_present to the files that exist, and $_folders to where one could appear or be replaced.
_list_present() {
  _present='' _folders=$_newline _last=''
  for _entry; do
    [ ! -e "$_entry" ] || _present=$_present$_entry$_newline
    _entry=${_entry%/*}
    [ "$_entry" != "$_last" ] || continue
    _last=$_entry
    while [ -n "$_entry" ] && [ ! -d "$_entry" ]; do _entry=${_entry%/*}; done
    case $_folders in *"$_newline$_entry/$_newline"*) ;; *) _folders=$_folders$_entry/$_newline ;; esac
  done
}

_all_are_older() {
  IFS=$_newline
  set -- $1
  unset IFS
  for _entry; do [ /proc/self/fd/9 -nt "$_entry" ] || return; done
}

# Makes descriptor 9 anew. If that fails, or there is no /proc, every check takes a `stat`.
_mark_time() {
  command exec 9<<END
.
END
}

_stat_present() {
  _must_stat='' _fields='%n %i %s %z'
  [ "$_utilities" != bsd ] || _fields='%N %i %z %Fc'
  _survey=$(IFS=$_newline && exec stat -L "$_stat_flag" "$_fields" $_present)
}

_survey_login() {
  _mark_time
  _with_lines "$_login_files" _list_present
  _stat_present
}

# Sets $_entries to the lines of the account files that concern the users on both sides of sudo.
_read_accounts() {
  _entries=$(exec grep -Fw -e root -e "${USER:-root}" -e "${_login_user:-root}" -e "${SUDO_GID:-root}" $_accounts)
}

# Notes how things stand, unless that has been done.
_note_login() {
  [ -z "$_login_files" ] || return 0
  _watch_rules
  _watch_under /etc sudo.conf doas.conf 'doas.d/*' environment locale.conf login.defs login.conf nologin \
    nsswitch.conf hostname profile bashrc bash.bashrc zshenv csh.cshrc 'profile.d/*' default/locale \
    ssh/sshrc zsh/zshenv fish/config.fish 'fish/conf.d/*'
  _watch_under /etc/security '*.conf' 'limits.d/*' 'access.d/*' 'pam_env.conf.d/*'
  _watch_under /usr/local/etc doas.conf
  _watch_under /usr/bin sudo doas
  _watch_under /bin sh
  case $HOME in /*) _watch_home "$HOME" ;; esac
  _login_user=${SUDO_USER:-${DOAS_USER-}} _home=''
  case $_login_user in '' | *[!A-Za-z0-9._@-]*) ;; *) eval "_home=~$_login_user" ;; esac
  case $_home in "$HOME") ;; /*) _watch_home "$_home" ;; esac
  # Last, so that the rest of a survey can be compared without them.
  for _entry in $_accounts; do _login_files=$_login_files$_entry$_newline; done
  _survey_login
  _read_accounts
}

# $1 lists the files that may have been written in place.
_is_like_new() {
  [ -n "$_is_watchable" ] && [ . -ef "$PWD" ] || return
  _old_survey=$_survey _old_entries=$_entries
  [ -z "$_must_stat" ] || set -- ''
  if ! _all_are_older "$_folders$1"; then
    _survey_login
  elif [ -n "$_must_stat" ]; then
    # A program may write a file and put its time back, as `cp -p` does.
    _stat_present
  fi
  [ -n "$_survey" ] || return
  [ "$_survey" != "$_old_survey" ] || return 0
  [ "${_survey%/etc/passwd *}" = "${_old_survey%/etc/passwd *}" ] || return
  _read_accounts
  [ "$_entries" = "$_old_entries" ]
}

# Comes before a task's first step.
_may_go_on() {
  _has_acted=''
  _is_like_new "$_present" && return
  _is_outdated=1
  return 1
}

# Comes between the items of a batch. One that only looked has left the login as it was.
_may_take_next() { { [ -n "$_is_watchable" ] && [ -z "$_has_acted$_must_stat" ]; } || _may_go_on; }

# Ends a batch. $1 is set if the controller wants to know whether the next task needs a new shell.
# Requests replace files by rename, so their folders tell.
_idle() {
  if [ -n "$_is_outdated" ]; then
    _say idle refused
  elif [ -z "$1" ] || _is_like_new ''; then
    _say idle
  else
    _is_watchable=''
    _say idle outdated
  fi
}
