//! Puts one file at `dest`, for `copy` and `template`.

use crate::event::Diff;
use crate::host::{
    Algorithm, Change, Content, Declined, Expect, FileInfo, FileKind, Inspect, MakeFolder, Write,
};
use crate::modules::files::source::md5_of;
use crate::modules::files::{Mode, SaveOptions, Saved, file_fields};
use crate::modules::prelude::*;
use crate::modules::result::diff_field;

parameters! {
    pub struct CopyOptions {
        /// Where it goes. If this is a folder or ends with `/`, it goes inside.
        pub dest: HostPath,
        /// Replace a file that exists with other content.
        #[formerly("thirsty")]
        pub force: bool = true,
        /// Write to where a link at `dest` leads, instead of replacing the link.
        pub follow: bool = false,
        /// The mode of the folders that are made.
        pub directory_mode: Option<Mode>,
        /// The SHA-1 checksum that the content must have.
        checksum: Option<String>,
        pub options: SaveOptions,
    }
}

pub struct CopySource {
    pub content: Content,
    /// Its name inside a folder; bare content has none.
    pub name: Option<String>,
    /// Where it comes from, for the result and the diff.
    pub shown: String,
    /// The source's mode, for `mode: preserve`.
    pub mode: u32,
}

impl CopyOptions {
    pub fn foresee(self) -> Vec<Look> {
        vec![Look::at(self.dest)]
    }

    pub async fn deliver(&self, source: CopySource, task: &ModuleContext) -> Result<TaskResult> {
        let saved = self.place(&source, &self.options_for(source.mode), task).await?;
        Ok(Self::outcome(&source, &saved, task))
    }

    /// Ansible keeps nothing of a file that it replaces in this way: the mode is the source's, and the
    /// owner is the acting user.
    pub async fn deliver_from_host(
        &self,
        src: &HostPath,
        file: &FileInfo,
        task: &ModuleContext,
    ) -> Result<TaskResult> {
        let content = Content::Copy(src.clone());
        let source =
            CopySource { content, name: Some(src.name().into()), shown: src.to_string(), mode: file.mode };
        let mut options = self.options_for(file.mode);
        if self.would_replace(src.name(), file, task).await? {
            let copy = FileInfo { mode: file.mode, ..task.new_file_ownership().await? };
            options.attributes = options.attributes.or_those_of(&copy);
        }
        let look = Inspect { checksum: Some(Algorithm::Md5), ..Inspect::new(src).following() };
        // A host in FIPS mode refuses MD5, and Ansible then gives null too.
        let summed =
            if task.result_is_used { task.host.request(look).await.unwrap_or_default() } else { None };
        let mut outcome = Self::outcome(&source, &self.place(&source, &options, task).await?, task);
        if let Some(md5) = outcome.fields.get_mut("md5sum") {
            *md5 = summed.and_then(|file| file.checksum).into();
        }
        Ok(outcome)
    }

    async fn would_replace(&self, name: &str, source: &FileInfo, task: &ModuleContext) -> Result<bool> {
        let look = |path| Inspect { checksum: Some(Algorithm::Sha1), ..Inspect::new(path).following() };
        let mut found = task.host.request(look(self.dest.clone())).await?;
        if found.as_ref().is_some_and(|file| file.kind == FileKind::Folder) {
            found = task.host.request(look(self.dest.join(name))).await?;
        }
        Ok(found.is_some_and(|file| file.checksum != source.checksum))
    }

    /// The options, with `mode: preserve` turned into this mode.
    pub fn options_for(&self, source_mode: u32) -> SaveOptions {
        let attributes = &self.options.attributes;
        let mode = attributes
            .mode
            .clone()
            .map(|mode| if mode == Mode::Preserve { Mode::Octal(source_mode) } else { mode });
        self.options.with_attributes(attributes.with_mode(mode))
    }

    /// The request that makes a folder for the files.
    pub async fn folder(&self, path: HostPath, task: &ModuleContext) -> Result<MakeFolder> {
        let attributes = self.options.attributes.with_mode(self.directory_mode.clone());
        Ok(MakeFolder { path, attributes: attributes.for_new(FileKind::Folder, task.umask().await?) })
    }

    pub fn write(&self, path: HostPath, content: &Content) -> Write {
        let expect = if self.force { Expect::Anything } else { Expect::Nothing };
        Write { follow: self.follow, expect, ..Write::new(path, content.clone()) }
    }

    async fn place(&self, source: &CopySource, options: &SaveOptions, task: &ModuleContext) -> Result<Saved> {
        self.verify(source, task).await?;
        // Of the hosts that offer a file only if it is missing, the first must win.
        let _lock = if self.force { None } else { task.lock_edits().await? };
        if !self.dest.ends_with('/') {
            let write = Write { follow: false, ..self.write(self.followed(task).await?, &source.content) };
            let saved = task.put_then(write, options, true).await?;
            let in_the_way = saved.change.before.as_ref().filter(|_| saved.change.declined.is_some());
            match in_the_way.map(|file| file.kind) {
                Some(FileKind::Folder) => {}
                Some(FileKind::Link) if self.force && task.is_folder(&self.dest).await? => {}
                Some(FileKind::Link) if !self.force => {
                    return Ok(Saved {
                        change: Change { declined: Some(Declined::Stale), ..saved.change },
                        ..saved
                    });
                }
                _ => return Ok(saved),
            }
        }
        let Some(name) = &source.name else {
            return Err(Diagnostic::new("can not use content with a dir as dest"));
        };
        self.place_below(name, source, options, task).await
    }

    /// `dest`, or with `follow` the file that it is a link to.
    async fn followed(&self, task: &ModuleContext) -> Result<HostPath> {
        if !self.follow {
            return Ok(self.dest.clone());
        }
        let mut batch = task.host.batch();
        let itself = batch.add(Inspect::new(&self.dest));
        let target = batch.add(Inspect { resolve: true, ..Inspect::new(&self.dest).following() });
        let mut answers = batch.send().await?;
        let is_link = answers.take(itself)?.is_some_and(|file| file.kind == FileKind::Link);
        let file = answers.take(target)?.filter(|file| is_link && file.kind == FileKind::File);
        Ok(file.and_then(|file| file.resolved).unwrap_or_else(|| self.dest.clone()))
    }

    pub async fn place_below(
        &self,
        name: &str,
        source: &CopySource,
        options: &SaveOptions,
        task: &ModuleContext,
    ) -> Result<Saved> {
        let write = self.write(self.dest.join(name), &source.content);
        let saved = task.put(write.clone(), options).await?;
        if saved.change.declined != Some(Declined::NoParent) {
            return Ok(saved);
        }
        let folder = self.folder(write.path.parent(), task).await?;
        Saved::new(&folder.path.clone(), task.host.request(folder).await?).accepted()?;
        task.put(write, options).await
    }

    async fn verify(&self, source: &CopySource, task: &ModuleContext) -> Result<()> {
        let Some(expected) = self.checksum.as_ref().filter(|checksum| !checksum.is_empty()) else {
            return Ok(());
        };
        match task.checksum_of(&source.content).await? {
            Some(actual) if actual != *expected => Err(Diagnostic::new(format!(
                "Copied file does not match the expected checksum: it has {actual}, not {expected}"
            ))),
            _ => Ok(()),
        }
    }

    pub fn outcome(source: &CopySource, saved: &Saved, task: &ModuleContext) -> TaskResult {
        let on_host = matches!(source.content, Content::Copy(_));
        let named =
            |outcome: TaskResult| outcome.with("dest", saved.path.as_str()).with("src", &source.shown);
        let outcome = saved.outcome().with_some("checksum", saved.change.checksum.clone());
        match &saved.change.declined {
            Some(Declined::Stale) if on_host => named(TaskResult::ok())
                .with("msg", "file already exists")
                .with_all(&file_fields(saved.change.before.as_ref())),
            Some(Declined::Stale) => named(TaskResult::ok()),
            Some(Declined::Invalid(output)) if output.not_run.is_none() => outcome
                .with("msg", "failed to validate")
                .with("exit_status", output.status)
                .with("stdout", output.stdout_text().as_ref())
                .with("stderr", output.stderr_text().as_ref()),
            Some(_) => outcome,
            None if saved.change.replaced || on_host => {
                let mut outcome = named(outcome).with("md5sum", md5_of(&source.content, task));
                for diff in outcome.diff.iter_mut().filter(|_| source.name.is_some()) {
                    if let Diff::Compared { after_header, .. } = diff {
                        *after_header = Some(source.shown.clone());
                    }
                }
                let diffs = (!on_host).then(|| Value::list(outcome.diff.iter().map(diff_field)));
                if task.check_mode && !on_host {
                    return TaskResult {
                        diff: outcome.diff,
                        ..TaskResult::changed(true).with_some("diff", diffs)
                    };
                }
                let outcome =
                    outcome.with_some("diff", diffs).with_some("backup_file", saved.backup.as_deref());
                outcome.with_all(&saved.fields())
            }
            None => {
                let diff = task.diff.then(|| saved.difference.with_path(&saved.path));
                outcome
                    .with("diff", diff.as_ref().map_or(Value::from(Vec::<Value>::new()), diff_field))
                    .with("path", saved.path.as_str())
                    .with("dest", saved.path.as_str())
                    .with_all(&saved.fields())
                    .with_diff(diff.filter(|_| saved.changed))
            }
        }
    }
}
