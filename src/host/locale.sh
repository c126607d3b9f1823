# shellcheck shell=sh disable=SC2030,SC2031
# The locale that a program gets from one of Ansible's modules. Python makes `LC_CTYPE` UTF-8 where it is C,
# and Ansible replaces a locale that is not installed.

# Runs `locale` with `LC_ALL` as in $1. Its complaints come first.
_locale() {
  (
    if [ -n "$1" ]; then export LC_ALL="$1"; else unset LC_ALL; fi
    [ -z "$_ctype" ] || export LC_CTYPE="$_ctype"
    PATH=${_own_path-$PATH} exec locale "$2" 2>&1
  )
}

# Sets $_ctype and $_whole to the new `LC_CTYPE` and `LC_ALL`, if any. $1 is the present `LC_ALL`. The last answer is kept.
_learn_locale() {
  [ "${_learnt_for-}" != "$1/${LC_CTYPE-}/${LANG-}" ] || return 0
  _learnt_for=$1/${LC_CTYPE-}/${LANG-} _ctype='' _whole=''
  _charmap=$(_locale "$1" charmap)
  case $1:$_charmap in
    :*ANSI_X3.4-1968 | :*ASCII | :646)
      for _ctype in C.UTF-8 UTF-8 ''; do
        _charmap=$(_locale '' charmap)
        case $_charmap in *UTF-8) break ;; esac
      done
      ;;
  esac
  case $_charmap in *LC_ALL*) ;; *) return 0 ;; esac
  _installed=$(_locale C -a)
  for _whole in C.utf8 C.UTF-8 en_US.utf8 en_US.UTF-8 C; do
    case $_installed in *"$_whole"*) break ;; esac
  done
}

_choose_locale() {
  _learn_locale "${LC_ALL-}"
  [ -z "$_ctype" ] || export LC_CTYPE="$_ctype"
  [ -z "$_whole" ] || export LANG="$_whole" LC_ALL="$_whole" LC_MESSAGES="$_whole"
}
