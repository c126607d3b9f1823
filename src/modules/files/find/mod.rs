//! `find`: the walk here, the tests in `filters`.

mod filters;

use std::collections::{BTreeSet, HashMap};

pub use filters::name_glob;
use filters::{FileType, Filters, FindFilter};

use super::edit::content_of;
use super::status::status;
use crate::host::{Algorithm, Command, FileInfo, FileKind, Inspect, Tree, Walk};
use crate::modules::prelude::*;
use crate::pycompat::{Encoding, PythonRegex, universal_newlines};

parameters! {
    /// Lists the files that pass some tests.
    #[files(Inspects("paths"), ReturnsListing)]
    pub struct Find {
        /// The folders to search.
        #[aliases("name", "path")]
        paths: Option<Vec<HostPath>>,
        /// Search the folders below them too.
        recurse: bool = false,
        /// How many levels `recurse` goes down.
        depth: Option<u32>,
        /// Go down through links to folders.
        follow: bool = false,
        /// Stop after this many matches.
        limit: Option<usize>,
        filters: Filters,
        /// Take only the files with a line that starts with a match of this.
        contains: Option<PythonRegex>,
        /// Search the whole text for `contains`, not the start of each line.
        read_whole_file: bool = false,
        /// The files' encoding, for `contains`, if it is not UTF-8.
        encoding: Option<Value>,
        /// Return each file's checksum.
        get_checksum: bool = false,
        /// How to compute the checksums.
        #[aliases("checksum", "checksum_algo")]
        checksum_algorithm: Algorithm = "sha1",
    }
}

/// How much content one round trip reads for `contains`, unless a single file is larger.
const BYTES_PER_TRIP: u64 = 16 << 20;

type Entry = (String, FileInfo);

#[derive(Default)]
struct Findings {
    files: Vec<Value>,
    examined: usize,
    skipped: Map,
}

impl Module for Find {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let paths =
            self.paths.as_ref().ok_or_else(|| Diagnostic::new("missing required arguments: paths"))?;
        if self.limit == Some(0) {
            return Err(Diagnostic::new("limit cannot be 0").hint("leave it out for no limit").into());
        }
        self.encoding()?;
        let filter = FindFilter::new(&self.filters)?;
        let mut findings = Findings::default();
        let limit = self.limit.unwrap_or(usize::MAX);
        for path in paths {
            if findings.files.len() < limit {
                self.search(path, &filter, &mut findings, task).await?;
            }
        }
        for (path, reason) in findings.skipped.iter() {
            task.warn(format!("`find` skipped {path}: {reason}"));
        }
        findings.files.truncate(limit);
        let message = match findings.files.len() {
            _ if !findings.skipped.is_empty() => "Not all paths examined, check warnings for details",
            count if count == limit => "Limit of matches reached",
            _ => "All paths examined",
        };
        let matched = findings.files.len();
        let outcome =
            TaskResult::ok().with("msg", message).with("files", findings.files).with("matched", matched);
        Ok(outcome.with("examined", findings.examined).with("skipped_paths", findings.skipped))
    }
}

impl Find {
    fn encoding(&self) -> Result<Encoding> {
        self.encoding.as_ref().map_or(Ok(Encoding::UTF8), Encoding::parse)
    }

    fn deepest(&self) -> Option<u32> {
        if self.recurse { self.depth.filter(|depth| *depth > 0) } else { Some(1) }
    }

    async fn search(
        &self,
        root: &HostPath,
        filter: &FindFilter<'_>,
        findings: &mut Findings,
        task: &ModuleContext,
    ) -> Result<()> {
        let (tree, now) = self.walk(root, filter.needs_clock(), task).await?;
        let tree = match tree {
            Ok(tree) => tree,
            Err(closed) => {
                findings.skipped.set(root.as_str(), &closed.message);
                return Ok(());
            }
        };
        let Some(mut tree) = tree else {
            findings.skipped.set(root.as_str(), format!("'{root}' is not a directory"));
            return Ok(());
        };
        for problem in &tree.problems {
            let named = tree.entries.iter().filter(|(name, _)| problem.contains(&format!("./{name}")));
            match named.max_by_key(|(name, _)| name.len()) {
                // A link that cannot be followed is an entry like any other.
                Some((_, file)) if file.kind == FileKind::Link => {}
                named => findings
                    .skipped
                    .set(named.map_or(root.clone(), |(name, _)| root.join(name)).as_str(), problem),
            }
        }
        findings.examined += tree.entries.len();
        tree.entries.sort_by_cached_key(|(name, file)| {
            let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
            (folder.replace('/', "\0"), file.kind == FileKind::Folder)
        });
        let mut matches = Vec::new();
        for (name, file) in tree.entries {
            let is_in_reach = self.deepest().is_none_or(|depth| name.matches('/').count() < depth as usize);
            if is_in_reach && filter.passes(name.rsplit('/').next().unwrap_or_default(), &file, now)? {
                matches.push((name, file));
            }
        }
        if let Some(pattern) = self.contains.as_ref().filter(|_| self.filters.file_type == FileType::File) {
            matches = self.containing(pattern, root, matches, findings, task).await?;
        }
        let checksums = self.checksums(root, &matches, task).await?;
        findings.files.extend(matches.into_iter().map(|(name, file)| {
            let [group, owner] = [&file.group, &file.owner].map(|name| name.as_deref().unwrap_or_default());
            let mut status =
                status(&root.join(&name), &file, &Map::new().with("gr_name", group).with("pw_name", owner));
            if let Some(checksum) = checksums.get(&name).and_then(|it| it.checksum.as_ref()) {
                status.set("checksum", checksum);
            }
            status.into()
        }));
        Ok(())
    }

    /// The entries as they are themselves, or why the folder cannot be listed, and the host's time if it is needed.
    async fn walk(
        &self,
        root: &HostPath,
        with_clock: bool,
        task: &ModuleContext,
    ) -> Result<(Result<Option<Tree>>, f64)> {
        // Ansible lists, and counts as examined, one level more than it takes.
        let depth = self.deepest().map(|depth| depth.saturating_add(self.recurse.into()));
        let walk = |follow| Walk { path: root.clone(), depth, follow, ..Walk::default() };
        let mut batch = task.host.batch();
        let follows = self.follow && self.recurse;
        let tree = batch.attempt(walk(follows));
        // Following leaves out a link that leads in a circle, or into a closed folder.
        let unfollowed = follows.then(|| batch.attempt(walk(false)));
        let clock = with_clock.then(|| batch.attempt(Command::new(["date", "+%s"])));
        let mut answers = batch.send().await?;
        let mut tree = answers.take(tree);
        let clock = clock.map(|ticket| answers.take(ticket)).transpose()?.unwrap_or_default();
        if let (Ok(Some(tree)), Some(unfollowed)) = (&mut tree, unfollowed) {
            let unfollowed = answers.take(unfollowed)?.unwrap_or_default().entries;
            let names: BTreeSet<_> =
                tree.entries.iter().chain(&unfollowed).map(|(name, _)| name.clone()).collect();
            let only = Some(names.into_iter().collect());
            tree.entries = task.host.request(Walk { only, ..walk(false) }).await?.unwrap_or_default().entries;
        }
        Ok((tree, clock.stdout_text().trim().parse().unwrap_or_default()))
    }

    async fn checksums(
        &self,
        root: &HostPath,
        matches: &[Entry],
        task: &ModuleContext,
    ) -> Result<HashMap<String, FileInfo>> {
        if !self.get_checksum || matches.is_empty() {
            return Ok(HashMap::new());
        }
        let only = Some(matches.iter().map(|(name, _)| name.clone()).collect());
        let walk =
            Walk { path: root.clone(), only, checksum: Some(self.checksum_algorithm), ..Walk::default() };
        Ok(task.host.request(walk).await?.unwrap_or_default().entries.into_iter().collect())
    }

    async fn containing(
        &self,
        pattern: &PythonRegex,
        root: &HostPath,
        candidates: Vec<Entry>,
        findings: &mut Findings,
        task: &ModuleContext,
    ) -> Result<Vec<Entry>> {
        let mut matches = Vec::new();
        let mut candidates = candidates.into_iter().peekable();
        while candidates.peek().is_some() {
            let (mut batch, mut asked, mut bytes) = (task.host.batch(), Vec::new(), 0_u64);
            while let Some(entry) = candidates.next_if(|_| bytes < BYTES_PER_TRIP) {
                bytes = bytes.saturating_add(entry.1.size);
                asked.push((batch.attempt(Inspect::new(root.join(&entry.0)).with_content()), entry));
            }
            let mut answers = batch.send().await?;
            for (ticket, entry) in asked {
                match self.has_match(pattern, &root.join(&entry.0), answers.take(ticket)) {
                    Ok(found) => matches.extend(found.then_some(entry)),
                    Err(problem) => findings.skipped.set(root.as_str(), problem.to_string()),
                }
            }
        }
        Ok(matches)
    }

    fn has_match(
        &self,
        pattern: &PythonRegex,
        path: &HostPath,
        file: Result<Option<FileInfo>>,
    ) -> Result<bool> {
        let Some(file) = file? else { return Ok(false) };
        let text = self.encoding()?.decode(&content_of(path, &file)?);
        let encoding = self.encoding.as_ref().map_or("utf-8 (Python default)".into(), Value::to_string);
        let undecodable =
            |_| Diagnostic::new(format!("Failed to decode the file '{path}' with encoding: {encoding}"));
        let text = universal_newlines(&text.map_err(undecodable)?);
        if self.read_whole_file {
            return pattern.is_found(&text);
        }
        text.split_inclusive('\n')
            .try_fold(false, |found, line| Ok(found || pattern.match_start(line)?.is_some()))
    }
}
