//! The files that templates and lookups read.

use super::read::Read;
use super::reader::Reader;
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::host::{FileInfo, FileKind, Host, HostPath, Inspect, Walk};
use crate::template::{Context, FileContents, FileHook, FileRead, PathKind, PathQuestion};
use crate::value::Trust;

pub struct Hook<R>(pub R);

impl<R: Reader> FileHook for Hook<R> {
    fn read(
        &self,
        request: &FileRead<'_>,
        found: Result<FileContents>,
        context: &Context,
    ) -> Result<FileContents> {
        let read = Read::new(&self.0, context.task_scope(), request.reader, request.name, request.origin);
        let Some(read) = read else { return found };
        if let Some(entry) = read.supplier(found.is_ok())?
            && let Some(bytes) = wait(context, content(&entry.host, &read.path))??
        {
            read.announce(entry);
            return Ok(FileContents {
                path: ControllerPath::new(request.name),
                bytes,
                secret: false,
                trust: Trust::Data,
            });
        }
        match found {
            Ok(contents) => wait(context, read.check_freshness(&contents.path))?.map(|()| contents),
            Err(error) if request.optional => Err(error),
            Err(error) => {
                Err(wait(context, read.explain(error, || self.0.reach(Some(self.0.host()), context).ok()))?)
            }
        }
    }

    fn kind_on_host(&self, question: &PathQuestion<'_>, context: &Context) -> Result<Option<PathKind>> {
        ask(&self.0, question, context, async |host, path| {
            Ok(host.request(Inspect::new(path).following()).await?.map(|file| match file.kind {
                FileKind::File => PathKind::File,
                FileKind::Folder => PathKind::Folder,
                _ => PathKind::Other,
            }))
        })
    }

    fn siblings_on_host(
        &self,
        question: &PathQuestion<'_>,
        context: &Context,
    ) -> Result<Option<Vec<String>>> {
        ask(&self.0, question, context, async |host, path| {
            let walk = Walk { path: path.parent(), depth: Some(1), follow: true, ..Walk::default() };
            let is_file =
                |(name, file): &(String, FileInfo)| file.kind == FileKind::File && !name.contains('/');
            let tree = host.request(walk).await?;
            Ok(tree.map(|tree| tree.entries.into_iter().filter(is_file).map(|(name, _)| name).collect()))
        })
    }

    fn read_on_host(&self, host: Option<&str>, path: &str, context: &Context) -> Option<Result<Vec<u8>>> {
        Some(self.0.reach(host, context).and_then(|host| {
            let missing = || {
                Diagnostic::of(Kind::FileNotFound, format!("{path} does not exist on {}", host.target().name))
            };
            wait(context, content(&host, path))??.ok_or_else(missing)
        }))
    }
}

/// Puts a question about a path to the host that `--read-from-target` takes it from, if there is one.
fn ask<T>(
    reader: &dyn Reader,
    question: &PathQuestion<'_>,
    context: &Context,
    look: impl AsyncFnOnce(&Host, HostPath) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let read = Read::new(reader, context.task_scope(), question.reader, question.path, question.origin);
    let Some(read) = read else { return Ok(None) };
    let Some(entry) = read.supplier(question.controller_has_it)? else { return Ok(None) };
    let answer = wait(context, async { look(&entry.host, entry.host.expand_path(&read.path).await?).await })?;
    let answer = answer.map_err(|error| blame(&entry.host, error))?;
    Ok(answer.inspect(|_| read.announce(entry)))
}

async fn content(host: &Host, path: &str) -> Result<Option<Vec<u8>>> {
    let read = async { host.read(&host.expand_path(path).await?).await };
    read.await.map(|bytes| bytes.map(|bytes| bytes.to_vec())).map_err(|error| blame(host, error))
}

/// Another host's being unreachable fails the task, rather than marking the task's own host as lost.
fn blame(host: &Host, mut error: Diagnostic) -> Diagnostic {
    error.kind = Kind::General;
    error.note(format!("while reading from {}", host.target().name), None)
}

/// Templates are rendered synchronously. Most of these futures are ready at once, and need no thread.
fn wait<T>(context: &Context, future: impl Future<Output = T>) -> Result<T> {
    let mut future = std::pin::pin!(future);
    match futures_util::FutureExt::now_or_never(&mut future) {
        Some(ready) => Ok(ready),
        None => context.task_scope().permit()?.block_on(future),
    }
}
