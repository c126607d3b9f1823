//! Copies a folder's new entries together, which spares the host several processes for each.
//!
//! They are put in a private folder first, and only then renamed into place.

use std::collections::{BTreeMap, HashSet};

use super::copier::{Copier, Found, ancestors};
use super::listing::{Entry, Item};
use crate::host::{Command, Content, FileKind, Utilities, quote};
use crate::modules::files::attributes::default_mode;
use crate::modules::files::bulk::succeed;
use crate::modules::prelude::*;
use crate::value::{to_bytes, to_path};

/// Below this many entries, writing them one by one is as quick.
const FEWEST: usize = 8;
const NAMES_PER_MOVE: usize = 200;
const UNSUITABLE: i32 = 77;

/// `$1` is `dest`, and `$2` the owner for `chown`. A folder with an ACL or the set-group-id bit passes
/// them on to new files, which unpacking elsewhere would lose.
const UNPACK: &str = r#"cd -- "$1" && command -v tar >/dev/null || exit 77
owner=$2
shift 2
ls -ldL -- "$@" 2>/dev/null | grep -Eq '^(.{6}[sS]|.{10}\+)' && exit 77
stage=$(mktemp -d .rplay.XXXXXX 2>/dev/null) || exit 77
trap 'rm -rf -- "$stage"' EXIT
trap 'exit 143' HUP INT TERM PIPE
tar -xpmof - -C "$stage" || exit
[ -z "$owner" ] || chown -R -h -- "$owner" "$stage/new" || exit
. "./$stage/moves""#;

/// Sends the controller's new, small files as one archive, and returns the other entries.
pub async fn send_new<'a>(copier: &Copier<'_>, stale: &[&'a Entry], found: &Found) -> Result<Vec<&'a Entry>> {
    let umask = copier.task.umask().await?;
    let mode_of = |entry: &Entry| {
        let kind = if matches!(entry.item, Item::Folder(_)) { FileKind::Folder } else { FileKind::File };
        copier.options(entry).attributes.for_new(kind, umask).mode.unwrap_or(default_mode(kind, umask))
    };
    let is_small = |entry: &Entry| {
        !matches!(entry.item, Item::File { content: Content::Upload(_) | Content::Copy(_), .. })
    };
    let (new, rest): (Vec<&Entry>, Vec<&Entry>) =
        stale.iter().partition(|it| !found.contains_key(&it.name) && is_small(it));
    let is_plain = |entry: &&Entry| match entry.item {
        Item::Folder(_) => mode_of(entry) & 0o7700 == 0o700,
        _ => mode_of(entry) & 0o7000 == 0,
    };
    let is_blocked = rest.iter().any(|entry| matches!(entry.item, Item::Folder(_)));
    if new.len() < FEWEST
        || is_blocked
        || copier.delivery.options.validate.is_some()
        || !new.iter().all(is_plain)
    {
        return Ok(stale.to_vec());
    }
    let moves = moves(&new);
    let archive = archive(&new, &mode_of, &script_of(&moves))
        .map_err(|error| Diagnostic::new(format!("cannot pack the files: {error}")))?;
    let wanted = &copier.delivery.options.attributes;
    let group = wanted.group.as_ref().map(|group| format!(":{group}")).unwrap_or_default();
    let owner = format!("{}{group}", wanted.owner.as_deref().unwrap_or_default());
    let command =
        Command::script(UNPACK).args([copier.delivery.dest.as_str(), &owner]).args(moves.into_keys());
    let output = copier.task.host.run(command.stdin(archive)).await?;
    match output.status {
        0 => Ok(rest),
        UNSUITABLE => Ok(stale.to_vec()),
        _ => Err(Diagnostic::new(format!(
            "cannot copy into {}: {}",
            copier.delivery.dest,
            output.stderr_text().trim()
        ))),
    }
}

/// The entries whose folder exists already, by that folder. The others travel inside them.
fn moves<'a>(new: &[&'a Entry]) -> BTreeMap<&'a str, Vec<&'a str>> {
    let names: HashSet<_> = new.iter().map(|entry| entry.name.as_str()).collect();
    let mut moves: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for entry in new {
        let folder = ancestors(&entry.name).last().unwrap_or(".");
        if !names.contains(folder) {
            moves.entry(folder).or_default().push(entry.name.as_str());
        }
    }
    moves
}

fn script_of(moves: &BTreeMap<&str, Vec<&str>>) -> String {
    let mut script = String::new();
    for (folder, names) in moves {
        for names in names.chunks(NAMES_PER_MOVE) {
            let sources: Vec<_> =
                names.iter().map(|name| format!("\"$stage\"/new/{}", quote(name))).collect();
            script += &format!("mv -f -- {} ./{}/ || exit\n", sources.join(" "), quote(folder));
        }
    }
    script
}

fn archive(entries: &[&Entry], mode_of: &dyn Fn(&Entry) -> u32, moves: &str) -> std::io::Result<Vec<u8>> {
    let header = |kind, mode, size: usize| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(size as u64);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
        header
    };
    let mut archive = tar::Builder::new(Vec::new());
    for entry in entries {
        let (name, mode) = (to_path(&format!("new/{}", entry.name)), mode_of(entry));
        match &entry.item {
            Item::File { content: Content::Bytes(bytes), .. } => {
                archive.append_data(
                    &mut header(tar::EntryType::Regular, mode, bytes.len()),
                    name,
                    &**bytes,
                )?;
            }
            Item::Link(target) => {
                archive.append_link(&mut header(tar::EntryType::Symlink, 0o777, 0), name, to_path(target))?
            }
            _ => archive.append_data(
                &mut header(tar::EntryType::Directory, mode, 0),
                name,
                std::io::empty(),
            )?,
        }
    }
    // Last, so that nothing is moved if the archive is cut short.
    let moves = to_bytes(moves);
    archive.append_data(&mut header(tar::EntryType::Regular, 0o600, moves.len()), "moves", &moves[..])?;
    archive.into_inner()
}

/// Copies the folder `$1` as `$2`, which appears only once it is whole. The rest are options for `cp`.
const CLONE: &str = r#"stage=$(mktemp -d "$2.XXXXXX") || exit
trap 'rm -rf -- "$stage"' EXIT
trap 'exit 143' HUP INT TERM PIPE
from=$1 to=$2
shift 2
umask 0
cp -R "$@" -- "$from" "$stage/new" && mv -- "$stage/new" "$to""#;

/// Copies each wholly new folder of the host's with one `cp`, and returns the other entries.
pub async fn clone_new<'a>(
    copier: &Copier<'_>,
    stale: &[&'a Entry],
    found: &Found,
) -> Result<Vec<&'a Entry>> {
    // `cp` drops the set-id bits, and a read-only folder cannot be renamed.
    let is_plain =
        |it: &&Entry| it.mode & 0o7000 == 0 && (it.mode & 0o200 != 0 || !matches!(it.item, Item::Folder(_)));
    if !stale.iter().all(is_plain) {
        return Ok(stale.to_vec());
    }
    // Unless it is asked to keep the modes, uutils' `cp` opens every folder to everyone.
    let is_gnu = copier.task.host.platform().await?.utilities == Utilities::Gnu;
    let keep_modes = is_gnu.then_some("--preserve=mode");
    let (mut cloned, mut rest) = (HashSet::new(), Vec::new());
    for entry in stale {
        match &entry.item {
            _ if ancestors(&entry.name).any(|folder| cloned.contains(folder)) => {}
            Item::Folder(Some(source)) if !found.contains_key(&entry.name) => {
                let links = if copier.listing.follows { "-L" } else { "-H" };
                let target = HostPath::new(".").join(&copier.path(entry));
                let command = Command::script(CLONE).args([source, target.as_str(), links]).args(keep_modes);
                succeed(copier.task, command, &format!("cannot copy {source}")).await?;
                cloned.insert(entry.name.as_str());
            }
            _ => rest.push(*entry),
        }
    }
    Ok(rest)
}
