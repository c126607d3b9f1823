# shellcheck shell=sh disable=SC2086
# Keeps a list of rplay's process groups, and ends those still on it when its input closes.
groups=' '
while read -r action group; do
  case $action:$groups in
    add:*) groups="$groups-$group " ;;
    drop:*" -$group "*) groups="${groups%% -"$group" *} ${groups#* -"$group" }" ;;
  esac
done
if kill -15 $groups; then
  sleep 1
  kill -9 $groups
fi
