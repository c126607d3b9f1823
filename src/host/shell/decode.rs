//! Turns the shell's frames into replies.

use std::collections::HashMap;

use crate::diagnostic::{Diagnostic, Result};
use crate::host::operation::{Operation, Reply};
use crate::host::{Change, Declined, FileInfo, FileKind, NotRun, Output, Platform, Tree, Utilities};
use crate::value::to_text;

/// A frame and the bytes that follow it.
#[derive(Debug, Default)]
pub struct Part {
    pub tag: String,
    pub detail: String,
    pub body: Vec<u8>,
}

impl Part {
    pub fn new(frame: &str) -> Self {
        let (tag, detail) = frame.split_once(' ').unwrap_or((frame, ""));
        Self { tag: tag.into(), detail: detail.into(), body: Vec::new() }
    }

    fn text(&self) -> String {
        to_text(&self.body).into_owned()
    }
}

/// All that the shell said in one step.
#[derive(Default)]
pub struct Parts {
    pub parts: Vec<Part>,
    pub output: Option<Output>,
    pub checksum: Option<String>,
}

impl Parts {
    pub fn get(&self, tag: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.tag == tag)
    }

    fn file(&self, tag: &str) -> Result<Option<FileInfo>> {
        let Some(part) = self.get(tag) else { return Ok(None) };
        let (mut file, _) = file_info(&part.detail).ok_or_else(|| unreadable(&part.detail))?;
        file.link_target = (file.kind == FileKind::Link).then(|| part.text());
        Ok(Some(file))
    }

    /// The file as it was found, with whatever more was asked for.
    pub fn before(&self) -> Result<Option<FileInfo>> {
        let Some(mut file) = self.file("before")? else { return Ok(None) };
        if let Some(access) = self.get("access") {
            [file.readable, file.writable, file.executable] =
                ['r', 'w', 'x'].map(|it| access.detail.contains(it));
        }
        file.checksum = self.get("digest").map(|part| part.detail.clone());
        let resolved = self.get("resolved").map(Part::text);
        file.resolved = resolved.as_deref().and_then(|line| line.strip_suffix('\n')).map(Into::into);
        file.content = self.get("content").map(|part| part.body.as_slice().into());
        Ok(Some(file))
    }

    pub fn reply(mut self, operation: &Operation) -> Result<Reply> {
        if let Some(failure) = self.get("fail") {
            return Err(failed(&failure.text(), operation));
        }
        Ok(match operation {
            Operation::Inspect(_) => Reply::File(self.before()?.into()),
            Operation::Walk(_) => Reply::Tree(self.tree()?.into()),
            Operation::MakeTemporary(_) => {
                let path = self.get("path").ok_or_else(|| unreadable("no path"))?.text();
                Reply::Path(Box::new(path.into()))
            }
            Operation::Command(command) if command.is_probe => {
                let status = self.get("status").and_then(|part| part.detail.parse().ok());
                let (status, printed) =
                    status.zip(self.get("printed")).ok_or_else(|| unreadable("no status"))?;
                Reply::Output(Output { status, stdout: printed.body.clone(), ..Output::default() }.into())
            }
            Operation::Command(_) => match (self.output.take(), self.get("skipped")) {
                (Some(output), _) => {
                    let signal =
                        (output.status > 128 && self.get("signalled").is_some()).then(|| output.status - 128);
                    Reply::Output(Output { signal, ..output }.into())
                }
                (None, Some(skipped)) => Reply::Output(Box::new(not_run(&skipped.detail).into())),
                (None, None) => return Err(Diagnostic::new("the host could not start the command")),
            },
            _ => Reply::Change(self.change()?.into()),
        })
    }

    fn change(mut self) -> Result<Change> {
        let before = self.before()?;
        let removed = self.get("removed").is_some();
        let after = if removed { None } else { self.file("after")?.or_else(|| before.clone()) };
        let output = self.output.take();
        let declined = self.get("declined").map(|part| match part.detail.as_str() {
            "missing" => Declined::Missing,
            "parent" => Declined::NoParent,
            "stale" => Declined::Stale,
            "invalid" => Declined::Invalid(output.unwrap_or_default().into()),
            _ => Declined::WrongKind,
        });
        let replaced = removed || self.get("replaced").is_some();
        // A copy on the host gives its source's checksum first, and then that of what arrived.
        let checksum = self.parts.iter().rfind(|part| part.tag == "checksum").map(|part| part.detail.clone());
        let checksum = checksum.or(self.checksum);
        Ok(Change { before, after, replaced, checksum, declined })
    }

    fn tree(&self) -> Result<Option<Tree>> {
        let Some(problems) = self.get("problems") else { return Ok(None) };
        let Some(listing) = self.get("entries") else { return Err(Diagnostic::new(problems.text())) };
        let [links, checksums] =
            ["links", "checksums"].map(|tag| self.get(tag).map(Part::text).unwrap_or_default());
        let (mut links, mut checksums) = (link_targets(&links), checksum_lines(&checksums));
        // Every record ends with a line end, so the first lacks the one that precedes the others.
        let listing = format!("\n{}", listing.text());
        let mut tree =
            Tree { entries: Vec::new(), problems: problems.text().lines().map(Into::into).collect() };
        for record in listing.strip_suffix('\n').unwrap_or_default().split("\n\n//").skip(1) {
            let (mut file, name) = file_info(record).ok_or_else(|| unreadable(record))?;
            file.link_target = links.remove(name).map(Into::into);
            file.checksum = checksums.remove(name);
            tree.entries.push((name.strip_prefix("./").unwrap_or(name).to_owned(), file));
        }
        tree.entries.sort_by(|(left, _), (right, _)| left.cmp(right));
        Ok(Some(tree))
    }
}

pub fn not_run(reason: &str) -> NotRun {
    match reason {
        "folder" => NotRun::NoFolder,
        "creates" => NotRun::Created,
        "removes" => NotRun::Removed,
        "dry" => NotRun::DryRun,
        "126" => NotRun::NotExecutable,
        _ => NotRun::NoProgram,
    }
}

fn unreadable(answer: &str) -> Diagnostic {
    let start: String = answer.chars().take(200).collect();
    Diagnostic::new(format!("the host gave an answer that cannot be read: {start:?}"))
}

fn failed(said: &str, operation: &Operation) -> Diagnostic {
    let attributes = operation.attributes().filter(|_| said.starts_with("chown:"));
    let is_unknown =
        |what: &str| ["invalid ", "unknown "].iter().any(|it| said.contains(&format!("{it}{what}")));
    match attributes.map(|it| (&it.owner, &it.group)) {
        Some((Some(owner), _)) if is_unknown("user") => crate::host::file::unknown_user(owner),
        Some((_, Some(group))) if is_unknown("group") || is_unknown("user/group") => {
            crate::host::file::unknown_group(group)
        }
        _ => operation.failure(said.trim()),
    }
}

/// Reads the fields that `stat` printed, and returns whatever follows them.
fn file_info(line: &str) -> Option<(FileInfo, &str)> {
    let mut fields = line.splitn(20, '/');
    let mut next = || fields.next();
    let mode = u32::from_str_radix(next()?, 16).ok()?;
    let (uid, gid, size) = (next()?.parse().ok()?, next()?.parse().ok()?, next()?.parse().ok()?);
    // For an id without a name, GNU prints the first of these, FreeBSD the second and macOS the third.
    let nameless = |id: u32| ["UNKNOWN".to_owned(), id.to_string(), format!("({id})")];
    let name = |name: &str, id| Some(name.to_owned()).filter(|name| !nameless(id).contains(name));
    let (owner, group) = (name(next()?, uid), name(next()?, gid));
    let mut number = |radix| u64::from_str_radix(next()?, radix).ok();
    let [inode, device, links, blocks, block_size] =
        [number(10)?, number(10)?, number(10)?, number(10)?, number(10)?];
    let (major, minor) = (number(16)?, number(16)?);
    let seconds: [f64; 3] = [next()?.parse().ok()?, next()?.parse().ok()?, next()?.parse().ok()?];
    let [accessed, modified, status_changed] = seconds.map(|seconds| seconds + next().map_or(0.0, fraction));
    let file = FileInfo {
        kind: FileKind::of_mode(mode),
        mode: mode & 0o7777,
        // As Linux packs the two numbers.
        device_type: (major & 0xfff) << 8 | (minor & 0xff) | (minor & 0xfff00) << 12,
        uid,
        gid,
        owner,
        group,
        size,
        inode,
        device,
        links,
        blocks,
        block_size,
        accessed,
        modified,
        status_changed,
        ..FileInfo::default()
    };
    Some((file, next().unwrap_or_default()))
}

/// The part of a second in a time such as `2020-01-02 03:04:05.678 +0000`.
fn fraction(time: &str) -> f64 {
    let digits = time.split_once('.').and_then(|(_, rest)| rest.split(' ').next());
    digits.and_then(|digits| format!("0.{digits}").parse().ok()).unwrap_or_default()
}

fn link_targets(text: &str) -> HashMap<&str, &str> {
    let mut fields = text.split('\0');
    std::iter::from_fn(|| Some((fields.next()?, fields.next()?)))
        .filter_map(|(name, target)| Some((name, target.strip_suffix('\n')?)))
        .collect()
}

fn checksum_lines(text: &str) -> HashMap<String, String> {
    let mut lines: Vec<(String, String)> = Vec::new();
    for line in text.split_terminator('\n') {
        // GNU marks with a backslash each line in which it has escaped the name.
        let (escaped, rest) = line.strip_prefix('\\').map_or((false, line), |rest| (true, rest));
        let fields = rest.split_once(' ').map(|(sum, name)| (sum, name.trim_start_matches([' ', '*'])));
        match fields.filter(|(sum, name)| sum.len() >= 32 && name.starts_with("./")) {
            Some((sum, name)) if escaped => {
                let pieces = name.split("\\\\").map(|piece| piece.replace("\\n", "\n").replace("\\r", "\r"));
                lines.push((pieces.collect::<Vec<_>>().join("\\"), sum.into()));
            }
            Some((sum, name)) => lines.push((name.into(), sum.into())),
            None => lines.last_mut().into_iter().for_each(|(name, _)| *name += &format!("\n{line}")),
        }
    }
    lines.into_iter().collect()
}

/// Reads the greeting: the output of `env`, then a frame with the utilities, the user's id, the umask,
/// the shell's process id, a word if there is `restorecon`, and the machine.
pub fn platform(environment: &[u8], frame: &str) -> Option<Platform> {
    let mut words = frame.split(' ');
    let utilities = match words.next()? {
        "gnu" => Utilities::Gnu,
        "busybox" => Utilities::BusyBox,
        _ => Utilities::Bsd,
    };
    let (uid, umask) = (words.next()?.parse().ok()?, u32::from_str_radix(words.next()?, 8).ok()?);
    let text = to_text(environment);
    let entries =
        text.split(if text.contains('\0') { '\0' } else { '\n' }).filter_map(|it| it.split_once('='));
    let environment = entries.map(|(name, value)| (name.into(), value.into())).collect();
    let process = words.next()?.parse().ok()?;
    let (has_restorecon, machine) = (!words.next()?.is_empty(), words.next()?.to_owned());
    Some(Platform {
        utilities,
        uid,
        umask,
        process,
        machine,
        has_restorecon,
        environment,
        ends_with_task: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_without_a_name_has_no_owner() {
        for (printed, owner) in [("UNKNOWN", None), ("1234", None), ("(1234)", None), ("app", Some("app"))] {
            let line = format!("81a4/1234/20/5/{printed}/staff/7/1/1/8/4096/0/0/1/1/1/1.5/1.5/1.5");
            assert_eq!(file_info(&line).unwrap().0.owner.as_deref(), owner);
        }
    }
}
