# shellcheck shell=sh
# Runs a module that is a program. Standard input has its arguments on one line, as `printf %b`
# reads them, and then its content.
# usage: FOLDER NAME GIVE_ARGUMENTS [INTERPRETER...]
folder=$1 name=$2 give_arguments=$3
shift 3
# Hardened hosts run nothing from /tmp.
place=$( (umask 77 && mkdir -p -- "$folder" && mktemp -d "$folder/module.XXXXXX") 2>/dev/null ||
  mktemp -d /var/tmp/tmp.XXXXXX 2>/dev/null || mktemp -d) || exit
trap 'rm -rf -- "$place"' EXIT
trap 'exit 143' HUP INT TERM
IFS= read -r arguments
printf %b "$arguments" >"$place/args" || exit
set -- "$@" "$place/module_$name"
cat >"$place/module_$name" && chmod 700 "$place/module_$name" || exit
[ "$give_arguments" = no ] || set -- "$@" "$place/args"
(PATH=${RPLAY_TASK_PATH-$PATH} && unset RPLAY_TASK_PATH && exec "$@") </dev/null
