# shellcheck shell=sh
# Packs the names on standard input, each ended by a null, and prints `changed` if the archive differs from the old.
# Arguments: the format, the archive, the folder of the names, the one file if it is only to be compressed,
# and a word each if the archive's folder is among the names, if a name has a newline, and if a file has hard links.
format=$1 dest=$2 root=${3:-.} only=$4 inside=$5 newline=$6 linked=$7
case $dest in /*) ;; *) dest=$PWD/$dest ;; esac
unset CDPATH TAR_OPTIONS GZIP BZIP BZIP2 XZ_OPT ZIPOPT ZIP UNZIP UNZIPOPT

lacks() { echo "$1" >&2; exit 127; }
want() { has "$1" || lacks "on a host without \`$1\`"; }

level=
case $format in
  gz) squeezer=gzip level=-9 ;;
  bz2) squeezer=bzip2 ;;
  xz) squeezer=xz ;;
  *) squeezer= ;;
esac
squeeze() { if [ -n "$squeezer" ]; then "$squeezer" -c ${level:+"$level"}; else cat; fi; }
unsqueeze() { if [ -n "$squeezer" ]; then "$squeezer" -dc; else cat; fi <"$1"; }

if [ -n "$squeezer" ]; then
  want "$squeezer"
  # BusyBox's xz only unpacks.
  squeeze </dev/null >/dev/null 2>&1 || lacks "on a host whose \`$squeezer\` cannot compress"
fi
if [ -n "$only" ]; then
  packer=none
elif [ "$format" = zip ]; then
  want zip
  packer=zip
else
  want tar
  case $(tar --version 2>&1) in
    *GNU*) packer=gnu ;;
    *bsdtar*) packer=bsd ;;
    *) lacks 'on a host with neither GNU nor BSD tar' ;;
  esac
fi
case $newline:$packer in ?*:zip) lacks 'into a zip file of a name that has a newline' ;; esac

[ -d "${dest%/*}/" ] || { echo "No such directory: ${dest%/*}" >&2; exit 1; }
[ ! -d "$dest" ] || { echo "Is a directory: $dest" >&2; exit 1; }

# What Ansible compares: a tar file's headers, a zip file's names and checksums, or else the content.
summary() {
  if [ "$packer" = gnu ]; then
    unsqueeze "$1" | tar -tvf - --numeric-owner --full-time --utc |
      sed 's/\(:[0-9][0-9]\)\.[0-9]*/\1/; s/  */ /g' | sort
  elif [ "$packer" = zip ] && has unzip; then
    unzip -qqv "$1" | awk '{ $2 = $3 = $4 = $5 = $6 = ""; print }' | sort
  else
    unsqueeze "$1"
  fi 2>/dev/null | if has sha256sum; then sha256sum; else cksum; fi
}
before=
[ ! -f "$dest" ] || before=$(summary "$dest")

# The old archive stays whole until the new one is. A folder that is packed must not get a new time from that.
work=
if [ -n "$inside" ]; then
  [ -e "$dest" ] || : >"$dest" || exit 1
else
  work=$(mktemp -d "${dest%/*}/.rplay-archive.XXXXXX" 2>/dev/null)
fi
[ -n "$work" ] || work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
new=$work/new.$format

pack() {
  cd "$root" || return 2
  case $packer in
    gnu)
      # GNU tar takes a file that is also reached through a link to its folder for a hard link.
      if [ -n "$linked" ]; then set --; else set -- --hard-dereference; fi
      # Status 1 says that a file changed while it was read, as a log does.
      tar -cf - "$@" --null --no-recursion -T - || [ $? = 1 ]
      ;;
    bsd) tar -cf - --null -n -T - ;;
  esac
}
case $packer in
  none) squeeze <"$only" >"$new" || exit 1 ;;
  zip)
    tr '\0' '\n' >"$work/names"
    if [ -s "$work/names" ]; then
      (cd "$root" && zip -q -X -MM -nw "$new" -@ <"$work/names" >&2) || exit 1
    else
      printf 'PK\005\006\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0' >"$new"
    fi
    ;;
  *)
    { pack || : >"$work/failed"; } | squeeze >"$new" || exit 1
    [ ! -e "$work/failed" ] || exit 1
    ;;
esac

[ "$before" = "$(summary "$new")" ] || echo changed
# Writing through keeps the old file's owner, mode and links.
if [ -e "$dest" ] || [ -L "$dest" ] || [ "${work%/*}" != "${dest%/*}" ]; then
  cat "$new" >"$dest" || exit 1
else
  mv "$new" "$dest" || exit 1
fi
