//! What an action plugin does on a host, done over rplay's own connection.

use std::sync::Arc;
use std::time::Duration;

use super::call::field;
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Question;
use crate::host::{Change, Command, Content, Download, Host, JobResults, NewJob, Write};
use crate::modules::{MODULE_JOB, ModuleContext};
use crate::value::{Map, Value, to_path};
use crate::yaml::json;

/// Files travel as the login user, as in Ansible, which hands them to the become user itself.
pub async fn answer(question: &Value, task: &ModuleContext) -> Result<Value> {
    let (source, destination) = (field(question, "source"), field(question, "destination"));
    let flag = |key| question.get(key).is_some_and(Value::is_truthy);
    let login = task.host.without_become();
    let acting = if flag("become") { &task.host } else { &login };
    match field(question, "kind") {
        "run" => run(question, acting, task).await,
        "shell" if task.settings.resident_python => {
            let platform = acting.platform().await?;
            Ok(if platform.ends_with_task { Value::Null } else { platform.process.into() })
        }
        "shell" => Ok(Value::Null),
        "put" => {
            let write = Write::new(destination, Content::Upload(ControllerPath::new(to_path(source))));
            transferred(&login.request(write).await?, source, destination)
        }
        "fetch" => {
            let to = ControllerPath::new(to_path(destination));
            let download = Download {
                path: source.into(),
                to,
                unless_checksum: None,
                keep_mode: false,
                checksum: false,
            };
            transferred(&login.request(download).await?, source, destination)
        }
        "defaults" => task.with_defaults_of(field(question, "module"), Map::new()).map(Value::from),
        "reset" => {
            task.host.reset().await;
            Ok(Value::Null)
        }
        "prompt" => {
            let question = Question { prompt: field(question, "text").to_owned(), echo: flag("echo") };
            Ok(task.scope.terminal().ask(question).await.into())
        }
        other => Err(Diagnostic::new(format!("the helper asked for `{other}`, which rplay does not know"))),
    }
}

/// The limit of a job that an action starts in a task without `async`, as `gather_facts` does.
const OWN_JOB_SECONDS: u64 = 3600;

/// Gives the status and both streams.
async fn run(question: &Value, host: &Host, task: &ModuleContext) -> Result<Value> {
    let stdin = match question.get("stdin") {
        Some(Value::Bytes(bytes)) => Some(Arc::clone(bytes)),
        _ => None,
    };
    let command = Command { stdin, ..Command::script(field(question, "script")) };
    let is_job = question.get("background").is_some_and(Value::is_truthy);
    let limit = is_job.then(|| task.async_limit.unwrap_or(OWN_JOB_SECONDS));
    let (status, stdout, stderr) = match limit {
        Some(limit) => {
            let started = start_job(host, command, limit, task).await?;
            (0, json::dump(&started.into(), &json::JsonOptions::default())?.into_bytes(), Vec::new())
        }
        None => host.run(command).await.map(|output| (output.status, output.stdout, output.stderr))?,
    };
    Ok(Value::list([status.into(), Value::Bytes(stdout.into()), Value::Bytes(stderr.into())]))
}

/// Starts a module in the background, and gives the result of a task that did so.
pub async fn start_job(host: &Host, command: Command, seconds: u64, task: &ModuleContext) -> Result<Map> {
    let (folder, limit) = (&task.async_dir().await?, Duration::from_secs(seconds));
    let job = NewJob { command, folder, limit, note: MODULE_JOB, results: JobResults::Printed };
    let job = host.start_job(job).await?;
    Ok(Map::new()
        .with("changed", true)
        .with("started", true)
        .with("finished", false)
        .with("ansible_job_id", job.id)
        .with("results_file", job.results_file.as_str()))
}

fn transferred(change: &Change, source: &str, destination: &str) -> Result<Value> {
    match change.declined {
        None => Ok(Value::Null),
        Some(_) => Err(Diagnostic::new(format!(
            "cannot transfer {source} to {destination}: one is missing, or is not a file"
        ))),
    }
}
