//! Runs a module that is a script or a binary of its own. Neither machine needs Python for that.

use std::path::Path;
use std::sync::Arc;

use super::{Bridge, Keywords, remote};
use crate::diagnostic::{Diagnostic, Result};
use crate::host::{Command, HostPath, quote, split_words};
use crate::modules::{ModuleContext, TaskResult};
use crate::names::FREE_FORM;
use crate::plugins::{PASTE_MARKER, Style};
use crate::value::{Map, PathText, Value, to_bytes, to_text};
use crate::yaml::json;

const DEFAULT_PYTHON: &str = "/usr/bin/python3";

/// The interpreters that discovery tries, in order.
const PYTHONS: [&str; 8] = [
    "python3.14",
    "python3.13",
    "python3.12",
    "python3.11",
    "python3.10",
    "python3.9",
    DEFAULT_PYTHON,
    "python3",
];

pub struct Program<'a> {
    pub name: &'a str,
    pub path: &'a Path,
    pub style: Style,
}

impl Bridge {
    pub(super) async fn run_program(
        &self,
        program: Program<'_>,
        arguments: Map,
        task: &ModuleContext,
        keywords: &Keywords,
    ) -> Result<TaskResult> {
        if arguments.contains_key(FREE_FORM) {
            return Err(Diagnostic::new(format!("`{}` does not support raw params", program.name)));
        }
        let folder = task.settings.remote_tmp.clone().unwrap_or_else(|| "~/.ansible/tmp".into());
        let folder =
            keywords.machine.variable("ansible_remote_tmp")?.map_or(folder, |folder| folder.to_string());
        let mut arguments = program.arguments(arguments, &folder, task)?;
        let mut content =
            std::fs::read(program.path).map_err(|error| Diagnostic::io("read", program.path, &error))?;
        let interpreter = match program.style {
            Style::Binary => Vec::new(),
            _ => self.interpreter(program.shebang(&content)?, task, keywords).await?,
        };
        if program.style == Style::Pasted {
            let pasted = std::mem::take(&mut arguments);
            content = to_bytes(&to_text(&content).replace(PASTE_MARKER, &pasted)).into_owned();
        }
        let line = arguments.replace('\\', r"\\").replace('\n', r"\n") + "\n";
        let command = Command::script(include_str!("program.sh"))
            .arg(task.host.expand(&folder).await?)
            .arg(program.path.file_name().unwrap_or_default().to_text())
            .arg(if program.style == Style::Pasted { "no" } else { "yes" })
            .args(interpreter)
            .stdin([to_bytes(&line).into_owned(), content].concat());
        match task.async_limit {
            Some(limit) => {
                remote::start_job(&task.host, command, limit, task).await.map(TaskResult::from_values)
            }
            None => Ok(TaskResult::from_printed(&task.host.run(command).await?, task)),
        }
    }

    /// The script's own interpreter, unless a variable such as `ansible_perl_interpreter` replaces it.
    async fn interpreter(
        &self,
        shebang: Vec<String>,
        task: &ModuleContext,
        keywords: &Keywords,
    ) -> Result<Vec<String>> {
        let Some((written, flags)) = shebang.split_first() else { return Ok(shebang) };
        let name = HostPath::new(written).name().to_owned();
        let chosen = keywords.machine.variable(&format!("ansible_{name}_interpreter"))?;
        let chosen = chosen.filter(Value::is_truthy).map(|chosen| chosen.to_string());
        let chosen =
            match chosen.or_else(|| (name == "python").then(|| task.settings.interpreter_python.clone())) {
                Some(mode) if name == "python" && mode.starts_with("auto") => {
                    vec![self.discover_python(task).await?]
                }
                Some(chosen) => split_words(&chosen)?,
                None => vec![written.clone()],
            };
        Ok([&chosen, flags].concat())
    }

    async fn discover_python(&self, task: &ModuleContext) -> Result<String> {
        let machine = &task.host.target().name;
        if let Some(known) = self.interpreters.lock().get(machine) {
            return Ok(known.clone());
        }
        let search = Command::script(r#"for name; do command -v "$name" && break; done"#).args(PYTHONS);
        let output = task.host.without_become().run(search).await?;
        let found = output.stdout_text().lines().next().unwrap_or(DEFAULT_PYTHON).to_owned();
        self.interpreters.lock().insert(Arc::clone(machine), found.clone());
        Ok(found)
    }
}

impl Program<'_> {
    fn shebang(&self, content: &[u8]) -> Result<Vec<String>> {
        let line = content.split(|byte| *byte == b'\n').next().and_then(|line| line.strip_prefix(b"#!"));
        let missing = || Diagnostic::new(format!("module ({}) is missing interpreter line", self.name));
        let line = line.ok_or_else(|| missing().hint("start it with a line such as `#!/bin/sh`"))?;
        split_words(&to_text(line))
    }

    /// The task's arguments and those that Ansible gives every module, as the module reads them.
    fn arguments(&self, arguments: Map, folder: &str, task: &ModuleContext) -> Result<String> {
        let version = task.template.variable("ansible_version")?;
        let arguments = arguments
            .with("_ansible_check_mode", task.check_mode)
            .with("_ansible_no_log", task.scope.no_log())
            .with("_ansible_debug", false)
            .with("_ansible_diff", task.diff)
            .with("_ansible_verbosity", u32::from(task.verbosity))
            .with("_ansible_version", version.as_ref().and_then(|version| version.get("full")))
            .with("_ansible_module_name", self.name)
            .with("_ansible_syslog_facility", "LOG_USER")
            .with(
                "_ansible_selinux_special_fs",
                Value::list(["fuse", "nfs", "vboxsf", "ramfs", "9p", "vfat"]),
            )
            .with("_ansible_socket", Value::Null)
            .with("_ansible_shell_executable", &task.settings.executable)
            .with("_ansible_keep_remote_files", false)
            .with("_ansible_tmpdir", Value::Null)
            .with("_ansible_remote_tmp", folder);
        match self.style {
            Style::KeyValue => Ok(arguments
                .iter()
                .map(|(key, value)| format!("{key}={} ", quote(&value.to_string())))
                .collect()),
            _ => json::dump(&arguments.into(), &json::JsonOptions::default()),
        }
    }
}
