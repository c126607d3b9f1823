use std::sync::Arc;

use super::SaveOptions;
use super::edit::content_of;
use super::saved::shows_content;
use super::source::md5_of;
use crate::config::ControllerPath;
use crate::host::{Content, FileKind, Inspect, Walk, Write};
use crate::modules::prelude::*;
use crate::pycompat::PythonRegex;
use crate::value::{PathText, to_bytes, to_path};

parameters! {
    /// Joins the files of a folder into one, in the order of their names.
    #[files(ReadsHostByDefault("src"), Writes("dest"))]
    pub struct Assemble {
        /// The folder of fragments.
        src: String,
        /// The file to write.
        dest: HostPath,
        /// `src` is on the host. Otherwise it is looked for under `files`.
        remote_src: bool = true,
        /// Take only the files whose names match this.
        regexp: Option<PythonRegex>,
        /// Leave out the files whose names start with `.`.
        ignore_hidden: bool = false,
        /// A line to put between the fragments. `\n` and `\t` in it are decoded.
        delimiter: Option<String>,
        /// Decrypt the controller's vaulted fragments.
        decrypt: bool = true,
        options: SaveOptions,
    }
}

impl Module for Assemble {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let fragments = if self.remote_src { self.read_on_host(task).await? } else { self.read_here(task)? };
        let content =
            Content::Bytes(join(&fragments, &unescape(self.delimiter.as_deref().unwrap_or_default())).into());
        let write = Write { follow: false, ..Write::new(&self.dest, content.clone()) };
        let saved = task.put_then(write, &self.inherited_options(task).await?, true).await?;
        let mut outcome = saved.outcome().with("src", self.src).with("dest", self.dest.as_str());
        if outcome.is_failed() {
            return Ok(outcome);
        }
        if self.remote_src {
            outcome = outcome.with("msg", "OK");
        }
        outcome.diff.retain(|diff| !self.remote_src && shows_content(diff));
        let outcome =
            outcome.with("checksum", saved.change.checksum.clone()).with("md5sum", md5_of(&content, task));
        Ok(outcome.with_some("backup_file", saved.backup.as_deref()).with_all(&saved.fields()))
    }
}

impl Assemble {
    /// A file that takes the place of a link gets the attributes of what the link led to.
    async fn inherited_options(&self, task: &ModuleContext) -> Result<SaveOptions> {
        let wanted = &self.options.attributes;
        let old = task.host.request(Inspect::new(&self.dest).following()).await?;
        let attributes =
            old.map_or_else(|| wanted.with_mode(wanted.mode.clone()), |old| wanted.or_those_of(&old));
        Ok(self.options.with_attributes(attributes))
    }

    fn chosen(&self, mut names: Vec<String>) -> Result<Vec<String>> {
        names.sort();
        let mut chosen = Vec::new();
        for name in names.into_iter().filter(|name| !(self.ignore_hidden && name.starts_with('.'))) {
            if self.regexp.as_ref().map_or(Ok(true), |regexp| regexp.is_found(&name))? {
                chosen.push(name);
            }
        }
        Ok(chosen)
    }

    fn not_a_folder(&self) -> Diagnostic {
        Diagnostic::new(format!("Source ({}) is not a directory", self.src))
    }

    async fn read_on_host(&self, task: &ModuleContext) -> Result<Vec<Arc<[u8]>>> {
        let folder = task.host.expand_path(&self.src).await?;
        let walk = Walk { path: folder.clone(), depth: Some(1), ..Walk::default() };
        let tree = task.host.request(walk).await?.ok_or_else(|| self.not_a_folder())?;
        if let Some(problem) = tree.problems.first() {
            return Err(Diagnostic::new(format!("cannot read {folder}: {problem}")));
        }
        let names = self.chosen(tree.entries.into_iter().map(|(name, _)| name).collect())?;
        let mut batch = task.host.batch();
        let paths = names.iter().map(|name| folder.join(name));
        let tickets: Vec<_> =
            paths.map(|path| (batch.add(Inspect::new(&path).following().with_content()), path)).collect();
        let mut answers = batch.send().await?;
        let mut fragments = Vec::new();
        for (ticket, path) in tickets {
            if let Some(file) = answers.take(ticket)?.filter(|file| file.kind == FileKind::File) {
                fragments.push(content_of(&path, &file)?);
            }
        }
        Ok(fragments)
    }

    fn read_here(&self, task: &ModuleContext) -> Result<Vec<Arc<[u8]>>> {
        let folder = task.find_file("files", &self.src)?;
        if !folder.is_dir() {
            return Err(self.not_a_folder());
        }
        let names =
            folder.read_dir().and_then(|list| list.map(|it| Ok(it?.file_name().to_text().into())).collect());
        let names = self.chosen(names.map_err(|error| Diagnostic::io("read", &folder, &error))?)?;
        let files = names
            .iter()
            .map(|name| ControllerPath::new(folder.join(to_path(name))))
            .filter(|path| path.is_file());
        files.map(|path| Ok(task.read_file(&path, self.decrypt)?.into())).collect()
    }
}

fn join(fragments: &[Arc<[u8]>], delimiter: &str) -> Vec<u8> {
    let mut joined = Vec::new();
    let mut previous: Option<&[u8]> = None;
    for fragment in fragments {
        if let Some(previous) = previous {
            joined.extend((!previous.ends_with(b"\n")).then_some(b'\n'));
            joined.extend_from_slice(&to_bytes(delimiter));
            joined.extend((!delimiter.is_empty() && !delimiter.ends_with('\n')).then_some(b'\n'));
        }
        joined.extend_from_slice(fragment);
        previous = Some(fragment);
    }
    joined
}

fn unescape(text: &str) -> String {
    let decode = |part: &str| part.replace(r"\n", "\n").replace(r"\t", "\t").replace(r"\r", "\r");
    text.split(r"\\").map(decode).collect::<Vec<_>>().join(r"\")
}
