//! Runs a command on the controller.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::Local;
use crate::diagnostic::Result;
use crate::host::linger::Linger;
use crate::host::process::Ending;
use crate::host::{Command, NotRun, Output};
use crate::pycompat::glob;
use crate::value::{to_os_string, to_path};

impl Local {
    pub(super) async fn command(&self, command: &Command) -> io::Result<Output> {
        let folder = command.folder.as_ref().filter(|it| !it.is_empty()).map(|it| self.path(it));
        let folder = folder.or_else(|| self.folder.clone()).unwrap_or_else(|| ".".into());
        if let Some(reason) = guard(command, &folder) {
            return Ok(reason.into());
        }
        let Some(mut program) = program(command, &folder) else { return Ok(NotRun::NoProgram.into()) };
        program.envs(self.locales.choose(command).await.unwrap_or_default());
        let ending = if command.is_transaction { Ending::Leave } else { Ending::Terminate };
        let (process, pipes) = match self.processes.spawn(&mut program, ending) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(NotRun::NoProgram.into()),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                return Ok(NotRun::NotExecutable.into());
            }
            spawned => spawned?,
        };
        let transaction = command.is_transaction.then(|| self.observer.transaction());
        let (output, heard) = (Mutex::new(Output::default()), Notify::new());
        let (mut input, bytes) = (pipes.input, command.stdin.as_deref().unwrap_or_default());
        let talk = async {
            tokio::try_join!(
                async move {
                    // A command need not read its input.
                    _ = input.write_all(bytes).await;
                    Ok(())
                },
                self.collect(pipes.output, false, command.live, &output, &heard),
                self.collect(pipes.errors, true, command.live, &output, &heard),
            )
        };
        let linger = async {
            process.exited().await;
            let mut linger = Linger::from_now();
            while tokio::time::timeout_at(linger.deadline(), heard.notified()).await.is_ok()
                && Instant::now() < linger.deadline()
            {
                linger.hear();
            }
            linger.end(&self.observer);
        };
        tokio::select! {
            talked = talk => talked.map(drop).map_err(io::Error::other)?,
            () = linger => {}
        }
        let exit = process.exited().await.ok_or(ErrorKind::Interrupted)?;
        if let Some(transaction) = transaction {
            transaction.ended();
        }
        let status = exit.code().unwrap_or(128 + exit.signal().unwrap_or_default());
        Ok(Output { status, signal: exit.signal(), ..output.into_inner() })
    }

    async fn collect(
        &self,
        mut stream: impl AsyncRead + Unpin,
        stderr: bool,
        live: bool,
        output: &Mutex<Output>,
        heard: &Notify,
    ) -> Result<()> {
        let mut chunk = Vec::with_capacity(1 << 16);
        while stream.read_buf(&mut chunk).await.is_ok_and(|count| count > 0) {
            if live {
                self.observer.output(stderr, &chunk);
            }
            output.lock().capture(stderr, &chunk)?;
            heard.notify_one();
            chunk.clear();
        }
        Ok(())
    }
}

fn guard(command: &Command, folder: &Path) -> Option<NotRun> {
    let matches = |pattern: &String| {
        !glob(folder, pattern).is_empty() || folder.join(to_path(pattern)).symlink_metadata().is_ok()
    };
    let [creates, removes] =
        [&command.creates, &command.removes].map(|it| it.as_ref().filter(|it| !it.is_empty()));
    if !folder.join(".").is_dir() {
        Some(NotRun::NoFolder)
    } else if creates.is_some_and(matches) {
        Some(NotRun::Created)
    } else if removes.is_some_and(|pattern| !matches(pattern)) {
        Some(NotRun::Removed)
    } else {
        command.dry_run.then_some(NotRun::DryRun)
    }
}

fn program(command: &Command, folder: &Path) -> Option<tokio::process::Command> {
    let mut arguments = command.full_words();
    let name = arguments.next()?;
    let mut program =
        tokio::process::Command::new(to_path(if command.umask.is_some() { "/bin/sh" } else { name }));
    if let Some(umask) = command.umask {
        program.args(["-c", &format!("umask {umask:o}; exec \"$@\""), "sh"]).arg(to_os_string(name));
    }
    let variables = command.environment.iter().map(|(name, value)| (to_os_string(name), to_os_string(value)));
    program.args(arguments.map(to_os_string)).current_dir(folder).envs(variables);
    if let Some(path) = command.path_to_widen() {
        let (path, own) = (to_os_string(path), std::env::var_os("PATH").unwrap_or_default());
        let folders = [&*path, &*own, "/usr/bin:/bin:/usr/sbin:/sbin".as_ref()];
        let folders: Vec<&OsStr> = folders.into_iter().filter(|it| !it.is_empty()).collect();
        program.env("RPLAY_TASK_PATH", &path).env("PATH", folders.join(OsStr::new(":")));
    }
    Some(program)
}
