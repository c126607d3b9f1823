//! The lookups that ask the controller's environment and shell.

use std::process::{Command, Stdio};

use super::{Lookup, Request};
use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::{is_space, split_byte_lines};
use crate::template::function::undefined;
use crate::value::{PathText, Value, to_os_string, to_text};

pub const ENV: Lookup = Lookup {
    name: "env",
    terms: "names",
    options: &[("default", "''")],
    summary: "The controller's environment variables.",
    run: env,
};

pub const PIPE: Lookup = Lookup {
    name: "pipe",
    terms: "commands",
    options: &[],
    summary: "What shell commands print on the controller, run in the playbook's folder.",
    run: |request| {
        request
            .terms
            .iter()
            .map(|command| Ok(to_text(&output(request, command)?).trim_end_matches(is_space).into()))
            .collect()
    },
};

pub const LINES: Lookup = Lookup {
    name: "lines",
    terms: "commands",
    options: &[],
    summary: "Like `pipe`, line by line.",
    run: lines,
};

fn env(request: &Request) -> Result<Vec<Value>> {
    let value = |term: &str| {
        let name = term.split_whitespace().next().unwrap_or_default();
        match (std::env::var_os(name), request.option("default")) {
            (Some(value), _) => value.to_text().into(),
            (None, Value::Undefined(default)) => {
                undefined(format!("the environment variable '{name}' is not set: {}", default.message))
            }
            (None, default) => default,
        }
    };
    Ok(request.texts()?.into_iter().map(|term| value(term)).collect())
}

fn lines(request: &Request) -> Result<Vec<Value>> {
    let mut lines = Vec::new();
    for command in request.terms {
        let output = output(request, command)?;
        lines.extend(split_byte_lines(&to_text(&output), false).into_iter().map(Value::from));
    }
    Ok(lines)
}

fn output(request: &Request, command: &Value) -> Result<Vec<u8>> {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(to_os_string(&command.decoded())).stderr(Stdio::inherit());
    if let Some(folder) = Some(&request.context.site().search.playbook_dir).filter(|folder| folder.is_dir()) {
        shell.current_dir(folder);
    }
    let finished = request
        .context
        .task_scope()
        .permit()?
        .output(&mut shell, Vec::new())
        .map_err(|error| Diagnostic::new(format!("cannot run `{command}`: {error}")))?;
    match finished.status.code() {
        Some(0) => Ok(finished.stdout),
        Some(code) => Err(Diagnostic::new(format!("`{command}` returned {code}"))),
        None => Err(Diagnostic::new(format!("`{command}` was killed"))),
    }
}
