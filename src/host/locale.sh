# shellcheck shell=sh
# Where the locale is C or is not installed, Python gives the programs that it starts a UTF-8 `LC_CTYPE`.
# Ansible's modules are such a Python.

_charmap() { LC_ALL=$1 PATH=${_own_path-$PATH} locale charmap; }

# Sets $_ctype to what Python would make of the present locale, or to nothing. The last answer is kept.
_find_ctype() {
  [ "${_ctype_of-/}" != "${LC_CTYPE:-${LANG-}}" ] || return 0
  _ctype_of=${LC_CTYPE:-${LANG-}} _ctype=''
  case $_ctype_of in
    '' | C | POSIX) ;;
    *) case $(_charmap "$_ctype_of") in ANSI_X3.4-1968 | *ASCII | 646) ;; *) return 0 ;; esac ;;
  esac
  for _ctype in C.UTF-8 UTF-8; do [ "$(_charmap "$_ctype")" != UTF-8 ] || return 0; done
  _ctype=''
}

_prefer_utf8() { [ -n "${LC_ALL-}" ] || { _find_ctype && [ -z "$_ctype" ]; } || export LC_CTYPE="$_ctype"; }
