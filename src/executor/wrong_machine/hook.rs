//! The files that templates and lookups read.

use std::cell::Cell;
use std::sync::Arc;

use super::read::Read;
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::executor::task::TaskExecutor;
use crate::host::{FileInfo, FileKind, Host, HostPath, Inspect, Walk};
use crate::template::{Context, FileContents, FileHook, FileRead, PathKind, PathQuestion};
use crate::value::Trust;

pub struct Hook;

thread_local! {
    /// Reaching a host renders its connection's variables, which may themselves read files.
    static REACHING: Cell<bool> = const { Cell::new(false) };
}

impl FileHook for Hook {
    fn read(
        &self,
        request: &FileRead<'_>,
        found: Result<FileContents>,
        context: &Context,
    ) -> Result<FileContents> {
        let read =
            executor(context).and_then(|task| Read::new(task, request.reader, request.name, request.origin));
        let Some(read) = read else { return found };
        if let Some(entry) = read.supplier(found.is_ok())?
            && let Some(bytes) = wait(content(&entry.host, &read.path))?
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
            Ok(contents) => wait(read.check_freshness(&contents.path)).map(|()| contents),
            Err(error) if request.optional => Err(error),
            Err(error) => Err(wait(
                read.explain(error, || reach(read.executor, Some(&read.executor.host), context).ok()),
            )),
        }
    }

    fn kind_on_host(&self, question: &PathQuestion<'_>, context: &Context) -> Result<Option<PathKind>> {
        ask(question, context, async |host, path| {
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
        ask(question, context, async |host, path| {
            let walk = Walk { path: path.parent(), depth: Some(1), follow: true, ..Walk::default() };
            let is_file =
                |(name, file): &(String, FileInfo)| file.kind == FileKind::File && !name.contains('/');
            let tree = host.request(walk).await?;
            Ok(tree.map(|tree| tree.entries.into_iter().filter(is_file).map(|(name, _)| name).collect()))
        })
    }

    fn read_on_host(&self, host: Option<&str>, path: &str, context: &Context) -> Option<Result<Vec<u8>>> {
        Some(reach(executor(context)?, host, context).and_then(|host| {
            let missing = || {
                Diagnostic::of(Kind::FileNotFound, format!("{path} does not exist on {}", host.target().name))
            };
            wait(content(&host, path))?.ok_or_else(missing)
        }))
    }
}

/// Puts a question about a path to the host that `--read-from-target` takes it from, if there is one.
fn ask<T>(
    question: &PathQuestion<'_>,
    context: &Context,
    look: impl AsyncFnOnce(&Host, HostPath) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let read =
        executor(context).and_then(|task| Read::new(task, question.reader, question.path, question.origin));
    let Some(read) = read else { return Ok(None) };
    let Some(entry) = read.supplier(question.controller_has_it)? else { return Ok(None) };
    let answer = wait(async { look(&entry.host, entry.host.expand_path(&read.path).await?).await });
    let answer = answer.map_err(|error| blame(&entry.host, error))?;
    Ok(answer.inspect(|_| read.announce(entry)))
}

fn executor(context: &Context) -> Option<&TaskExecutor> {
    context.site().task.as_ref()?.downcast_ref()
}

/// A named host, or else the one that the task runs on, under the task's become settings.
pub fn reach(task: &TaskExecutor, name: Option<&str>, context: &Context) -> Result<Host> {
    if REACHING.replace(true) {
        return Err(Diagnostic::new(
            "how a host is reached cannot depend on a file that is read from a host",
        ));
    }
    let host = connect(task, name, context);
    REACHING.set(false);
    host
}

fn connect(task: &TaskExecutor, name: Option<&str>, context: &Context) -> Result<Host> {
    let run = &task.batch().run;
    let name = match name {
        Some(name) => run.project.variables.known_name(name).ok_or_else(|| {
            let names = run.project.variables.host_names();
            Diagnostic::new(format!("the inventory has no host `{name}`"))
                .suggest(name, names.iter().map(|name| &**name))
        })?,
        None => task.delegate_to(context)?.map_or_else(
            || Arc::clone(&task.host),
            |name| run.project.variables.known_name(&name).unwrap_or_else(|| name.into()),
        ),
    };
    let theirs = if name == task.host { context.clone() } else { task.context(task.variables(&name)?) };
    Ok(run.connections.host(&task.target_of(&name, &theirs, context)?))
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
fn wait<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(crate::host::out_of_turn(future));
    futures_util::FutureExt::now_or_never(&mut future)
        .unwrap_or_else(|| tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(future)))
}
