//! The files that templates and lookups read.

use super::look::{self, Look};
use super::read::Read;
use super::reader::Reader;
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::host::Host;
use crate::template::{Context, FileContents, FileHook, FileRead, PathAnswer, PathQuestion};
use crate::value::Trust;

pub struct Hook<R>(pub R);

impl<R: Reader> FileHook for Hook<R> {
    fn read(
        &self,
        request: &FileRead<'_>,
        found: Result<FileContents>,
        context: &Context,
    ) -> Result<FileContents> {
        let Some(read) = Read::new(&self.0, context, request.reader, request.name, request.origin) else {
            return found;
        };
        if let Some(holder) = read.supplier(found.is_ok())?
            && let Some(bytes) = wait(context, content(&holder.host, &read.path))??
        {
            read.announce(&holder);
            let path = ControllerPath::new(request.name);
            return Ok(FileContents { path, bytes, secret: false, trust: Trust::Data });
        }
        match found {
            Ok(contents) => wait(context, read.check_content(&contents.path))?.map(|()| contents),
            Err(error) if !request.optional => Err(wait(context, read.explain(error))?),
            Err(error) if error.kind == Kind::FileNotFound => {
                wait(context, read.check_miss(Look::Path, false))?.and(Err(error))
            }
            Err(error) => Err(error),
        }
    }

    fn kind_on_host(&self, question: &PathQuestion<'_>, context: &Context) -> Result<Option<PathAnswer>> {
        ask(&self.0, question, Look::Path, context, async |host, path| {
            look::kind(host, path, question.follows_links).await
        })
    }

    fn matches_on_host(&self, question: &PathQuestion<'_>, context: &Context) -> Result<Option<Vec<String>>> {
        let answer = ask(&self.0, question, Look::Pattern, context, look::matches)?;
        Ok(answer.map(Option::unwrap_or_default))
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

/// Gives the answer of the host that `--read-from-target` takes the path from. If there is none, judges the
/// controller's own.
fn ask<T>(
    reader: &dyn Reader,
    question: &PathQuestion<'_>,
    look: Look,
    context: &Context,
    fetch: impl AsyncFnOnce(&Host, &str) -> Result<Option<T>>,
) -> Result<Option<Option<T>>> {
    let Some(mut read) = Read::new(reader, context, question.reader, question.path, question.origin) else {
        return Ok(None);
    };
    read.is_data &= question.is_data;
    if let Some(holder) = read.supplier(question.controller_has_it)? {
        let answer = wait(context, fetch(&holder.host, &read.path))?;
        let answer = answer.map_err(|error| blame(&holder.host, error))?;
        // What an earlier task only looked for, or has since removed, may yet be the controller's.
        if answer.is_none() && (holder.was_seen() || !question.controller_has_it) {
            return Ok(None);
        }
        read.announce(&holder);
        return Ok(Some(answer));
    }
    if question.controller_has_it {
        wait(context, read.check_hit())??;
    } else {
        wait(context, read.check_miss(look, question.has_fallback))??;
    }
    Ok(None)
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
