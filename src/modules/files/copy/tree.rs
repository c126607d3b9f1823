//! Copies a folder: one look at the host, then one batch of whatever differs.

use std::collections::HashSet;

use super::bundle;
use super::copier::{Copier, Found, ancestors};
use super::delivery::{CopyOptions, CopySource};
use super::listing::{Entry, Item, Listing};
use crate::host::{
    Algorithm, Answers, Batch, Change, FileInfo, FileKind, Inspect, MakeFolder, MakeLink, Request,
    SetAttributes, Walk,
};
use crate::modules::files::bulk::each_path;
use crate::modules::files::bulk_attributes::settle_all;
use crate::modules::files::{FileAttributes, Mode, Saved, file_fields};
use crate::modules::prelude::*;

/// From the controller.
pub async fn send(
    listing: &Listing,
    source: &str,
    delivery: &CopyOptions,
    task: &ModuleContext,
) -> Result<TaskResult> {
    let mut outcome = TaskResult::ok().with("dest", delivery.dest.join("").as_str()).with("src", source);
    let mut entries: Vec<_> = listing.entries.iter().collect();
    let mut files = entries.iter().enumerate().filter(|(_, entry)| matches!(entry.item, Item::File { .. }));
    // Of a lone file, Ansible returns the fields and shows the diff.
    if let (Some((index, entry)), None) = (files.next(), files.next())
        && let Item::File { content, .. } = &entry.item
    {
        let (name, mode) = (Some(entry.name.clone()), entry.mode);
        let within = entry.name.strip_prefix(&listing.top).unwrap_or(&entry.name).trim_start_matches('/');
        let source = HostPath::new(source).join(within).to_string();
        let source = CopySource { content: content.clone(), name, shown: source, mode };
        let saved = delivery.place_below(&entry.name, &source, &delivery.options_for(mode), task).await?;
        outcome = CopyOptions::outcome(&source, &saved, task);
        entries.remove(index);
    }
    if entries.is_empty() || outcome.is_failed() {
        return Ok(outcome);
    }
    let copier = Copier { listing, delivery, task, keeps_modes: false };
    let changed = copier.copy(&entries).await? || outcome.changed;
    Ok(outcome.with_changed(changed))
}

/// From another folder on the host. Ansible keeps the source's modes and gives everything the owner,
/// but sets `mode` on the top folder alone.
pub async fn mirror(
    listing: &Listing,
    src: &HostPath,
    delivery: &CopyOptions,
    task: &ModuleContext,
) -> Result<TaskResult> {
    let is_new = !task.is_folder(&delivery.dest).await?;
    let dest = if is_new { delivery.dest.clone() } else { delivery.dest.join(&listing.top) };
    let outcome = TaskResult::ok().with("dest", dest.as_str()).with("src", src.as_str());
    if !delivery.force
        && let Some(file) = task.host.request(Inspect::new(&dest)).await?
    {
        return Ok(outcome.with("msg", "file already exists").with_all(&file_fields(Some(&file))));
    }
    let mode = task.host.request(Inspect::new(src).following()).await?.map_or(0o755, |folder| folder.mode);
    let top = Entry { name: listing.top.clone(), item: Item::Folder(Some(src.clone())), mode };
    let entries: Vec<_> =
        [&top].into_iter().filter(|top| !top.name.is_empty()).chain(&listing.entries).collect();
    let mut changed = Copier { listing, delivery, task, keeps_modes: true }.copy(&entries).await?;
    let mut wanted = delivery.options_for(mode).attributes;
    if wanted.owner.is_some() || wanted.group.is_some() {
        let below =
            task.host.request(Walk { path: dest.clone(), ..Walk::default() }).await?.unwrap_or_default();
        let files: Vec<_> = below.entries.into_iter().map(|(name, file)| (dest.join(&name), file)).collect();
        changed |= settle_all(task, &files, &wanted.with_mode(None)).await?;
    }
    let of_source = (is_new && listing.top.is_empty()).then_some(Mode::Octal(mode));
    wanted.mode = delivery.directory_mode.clone().or(wanted.mode).or(of_source);
    let saved = task.settle(&dest, true, &wanted).await?;
    let outcome = outcome.with_changed(changed || saved.changed).with_all(&saved.fields());
    Ok(outcome.with("checksum", Value::Null).with("md5sum", Value::Null))
}

impl Copier<'_> {
    /// Returns whether anything changed, or would.
    async fn copy(&self, entries: &[&Entry]) -> Result<bool> {
        let (dest, top) = (&self.delivery.dest, &self.listing.top);
        let names = entries
            .iter()
            .map(|entry| entry.name.clone())
            .chain([top.clone()])
            .filter(|name| !name.is_empty());
        let mut names: Vec<_> = names.collect();
        names.sort();
        names.dedup();
        let survey = Walk {
            path: dest.clone(),
            only: Some(names),
            checksum: Some(Algorithm::Sha1),
            ..Walk::default()
        };
        let tree = self.task.host.request(survey).await?;
        let dest_exists = tree.is_some();
        let found: Found = tree.unwrap_or_default().entries.into_iter().collect();
        let (stale, current): (Vec<&Entry>, Vec<&Entry>) =
            entries.iter().partition(|entry| self.is_stale(entry, &found));
        let settled = self.settle(&current, &found).await?;
        if self.task.check_mode || stale.is_empty() && dest_exists {
            return Ok(settled || !stale.is_empty() || !dest_exists);
        }
        if !dest_exists || !(self.keeps_modes || top.is_empty() || found.contains_key(top)) {
            let folder =
                self.delivery.folder(dest.join(if self.keeps_modes { "" } else { top }), self.task).await?;
            Saved::new(&folder.path.clone(), self.task.host.request(folder).await?).accepted()?;
        }
        let rest = if self.keeps_modes {
            bundle::clone_new(self, &stale, &found).await?
        } else {
            bundle::send_new(self, &stale, &found).await?
        };
        let replaced = self.replace(&rest, &found).await?;
        let new = stale.iter().filter(|entry| !found.contains_key(&entry.name));
        self.give_policy_labels(new.map(|entry| self.path(entry)).collect()).await?;
        let paths: Vec<_> = stale.iter().map(|entry| self.path(entry)).collect();
        let labelled = self
            .delivery
            .options
            .attributes
            .labels
            .settle(self.task, &paths, &mut Default::default())
            .await?;
        Ok(settled || replaced || labelled || !dest_exists || rest.len() < stale.len())
    }

    /// SELinux labels a new file after the folder that it is made in, which may have been a staging folder.
    async fn give_policy_labels(&self, paths: Vec<HostPath>) -> Result<()> {
        if paths.is_empty() || !self.task.host.platform().await?.has_restorecon {
            return Ok(());
        }
        let words = ["/bin/sh", "-c", r#"PATH=$PATH:/usr/sbin:/sbin; exec restorecon -- "$@""#, "sh"];
        let output = self.task.host.run(each_path(&words, &paths)).await?;
        // It fails on file systems that have no labels, which Ansible passes over too.
        if !output.succeeded() {
            self.task.warn(format!("cannot set the SELinux labels: {}", output.stderr_text().trim()));
        }
        Ok(())
    }

    /// The mode of a file that is copied within the host. It keeps its set-id bits only if the task leaves
    /// it to the user who has it now or, if it is new, to the one who copies it.
    async fn kept_mode(&self, entry: &Entry, old: Option<&FileInfo>) -> Result<u32> {
        if entry.mode & 0o6000 == 0 {
            return Ok(entry.mode);
        }
        let owned = match old {
            Some(old) => old.clone(),
            None => self.task.new_file_ownership().await?,
        };
        Ok(self.delivery.options.attributes.mode_after_chown(&FileInfo { mode: entry.mode, ..owned }))
    }

    fn is_stale(&self, entry: &Entry, found: &Found) -> bool {
        let Some(file) = found.get(&entry.name) else { return true };
        match &entry.item {
            Item::Folder(_) => !matches!(file.kind, FileKind::Folder | FileKind::Link),
            Item::Link(target) => file.link_target.as_ref() != Some(target),
            Item::File { checksum, .. } => {
                self.delivery.force && (checksum.is_none() || file.checksum != *checksum)
            }
        }
    }

    /// Sets the attributes of entries that are there already. Ansible leaves alone a folder that holds files.
    async fn settle(&self, entries: &[&Entry], found: &Found) -> Result<bool> {
        let files = self.listing.entries.iter().filter(|entry| matches!(entry.item, Item::File { .. }));
        let holders: HashSet<_> = files.flat_map(|file| ancestors(&file.name)).collect();
        let mut groups: Vec<(FileAttributes, Vec<_>)> = Vec::new();
        for entry in entries.iter().filter(|_| !self.keeps_modes) {
            let applies = match entry.item {
                Item::Folder(_) => !holders.contains(entry.name.as_str()),
                Item::Link(_) => true,
                Item::File { .. } => self.delivery.force,
            };
            let Some(file) = found.get(&entry.name).filter(|_| applies) else { continue };
            let (wanted, member) = (self.options(entry).attributes, (self.path(entry), file.clone()));
            match groups.iter_mut().find(|(attributes, _)| attributes.mode == wanted.mode) {
                Some((_, members)) => members.push(member),
                None => groups.push((wanted, vec![member])),
            }
        }
        let mut changed = false;
        for (wanted, members) in &groups {
            changed |= settle_all(self.task, members, wanted).await?;
        }
        Ok(changed)
    }

    async fn replace(&self, entries: &[&Entry], found: &Found) -> Result<bool> {
        let umask = self.task.umask().await?;
        let mut batch = self.task.host.batch();
        let mut tickets = Vec::new();
        for entry in entries {
            let (path, options) = (self.path(entry), self.options(entry));
            let wanted = &options.attributes;
            let ticket = match &entry.item {
                Item::Folder(_) => {
                    let attributes = wanted.for_new(FileKind::Folder, umask);
                    add(&mut batch, MakeFolder { path: path.clone(), attributes })
                }
                Item::Link(target) => {
                    let link = MakeLink { path: path.clone(), target: target.clone(), force: true };
                    tickets.push((path.clone(), add(&mut batch, link)));
                    let attributes = wanted.for_new(FileKind::Link, umask);
                    add(
                        &mut batch,
                        SetAttributes { path: path.clone(), attributes, ..SetAttributes::default() },
                    )
                }
                Item::File { content, .. } => {
                    let mut write = self.delivery.write(path.clone(), content);
                    options.guard(self.task, &mut write).await?;
                    let old = found.get(&entry.name).filter(|file| file.kind == FileKind::File);
                    write.attributes = match old {
                        Some(file) => wanted.for_existing(file, umask),
                        None => wanted.for_new(FileKind::File, umask),
                    };
                    if self.keeps_modes {
                        write.attributes.mode = Some(self.kept_mode(entry, old).await?);
                    }
                    add(&mut batch, write)
                }
            };
            tickets.push((path, ticket));
        }
        if tickets.is_empty() {
            return Ok(false);
        }
        let mut answers = batch.send().await?;
        let mut changed = false;
        for (path, ticket) in tickets {
            changed |= Saved::new(&path, ticket(&mut answers)?).accepted()?.changed;
        }
        Ok(changed)
    }
}

/// A ticket for any of the requests that answer with a `Change`.
type Claim = Box<dyn FnOnce(&mut Answers) -> Result<Change> + Send>;

fn add<R: Request<Answer = Change> + 'static>(batch: &mut Batch<'_>, request: R) -> Claim {
    let ticket = batch.add(request);
    Box::new(|answers| answers.take(ticket))
}
