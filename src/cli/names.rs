//! The names of Ansible's commands that rplay answers to.

use std::ffi::OsStr;
use std::path::Path;

use crate::config::{Collections, Compat, Settings};
use crate::diagnostic::{Diagnostic, MissingPlugin, Result};
use crate::value::{PathText, Value};

/// Each name, and the subcommand that it stands for.
pub const STAND_INS: &[(&str, Option<&str>)] = &[
    ("ansible", Some("adhoc")),
    ("ansible-config", Some("config")),
    ("ansible-doc", Some("doc")),
    ("ansible-galaxy", Some("galaxy")),
    ("ansible-inventory", Some("inventory")),
    ("ansible-playbook", None),
    ("ansible-pull", Some("pull")),
    ("ansible-vault", Some("vault")),
];

/// The row for the name that rplay was started under. `None` for a name that is not one of Ansible's.
pub fn stand_in(program: &OsStr) -> Result<Option<(&'static str, Option<&'static str>)>> {
    let name = Path::new(program).file_name().unwrap_or_default().to_text();
    // Distributions add a version, as in `ansible-playbook-3`.
    let is_named = |known: &str| {
        name.strip_prefix(known)
            .is_some_and(|rest| rest.is_empty() || (known != "ansible" && rest.starts_with(['-', '.'])))
    };
    if let Some(row) = STAND_INS.iter().find(|(known, _)| is_named(known)) {
        return Ok(Some(*row));
    }
    if !name.starts_with("ansible-") {
        return Ok(None);
    }
    let known: Vec<_> = STAND_INS.iter().map(|(name, _)| *name).collect();
    Err(Diagnostic::new(format!("rplay does not stand in for `{name}`"))
        .hint(format!("remove this link to use the real one. rplay stands in for {}", known.join(", "))))
}

/// Whether rplay was started under one of Ansible's names.
pub fn is_standing_in() -> bool {
    std::env::args_os().next().is_some_and(|program| matches!(stand_in(&program), Ok(Some(_))))
}

/// What `--version` prints under one of Ansible's names. Scripts read the first line, and editors the paths.
pub fn version(program: &str, settings: &Settings) -> String {
    let collections = Collections::new(settings, &[]);
    let installation = collections.installation();
    let imitated = settings.compat.ansible_version().map(|part| part.to_string()).join(".");
    // ansible-lint stops unless this is the release that it imports.
    let installed = installation.and_then(|it| it.version()).filter(|it| can_pass_for(it, settings.compat));
    let collection_path: Vec<_> = settings.collections_path.iter().map(|path| path.to_text()).collect();
    let lines: [(&str, Value); 5] = [
        ("config file", settings.config_file.as_deref().into()),
        ("configured module search path", Value::list(settings.library.iter().map(|path| path.as_path()))),
        ("ansible python module location", installation.map(|it| it.package.as_path()).into()),
        ("ansible collection location", collection_path.join(":").into()),
        ("executable location", std::env::current_exe().ok().as_deref().into()),
    ];
    let lines: String = lines.iter().map(|(label, value)| format!("  {label} = {value}\n")).collect();
    let core = installed.unwrap_or(imitated);
    format!("{program} [core {core}]\n  rplay {}\n{lines}", env!("CARGO_PKG_VERSION"))
}

/// Whether a release converts values as rplay does.
fn can_pass_for(release: &str, compat: Compat) -> bool {
    let minor = release.strip_prefix("2.").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    minor.is_some_and(|minor| if compat == Compat::V2_18 { minor == 18 } else { minor > 18 })
}

/// An error of `--syntax-check`, in the two lines that ansible-lint takes its place from.
pub fn for_linters(error: &Diagnostic) -> Option<String> {
    let origin = error.task_origin.as_ref().or(error.origin.as_ref())?;
    let title = match &error.missing {
        Some(MissingPlugin::Module(name)) => format!("couldn't resolve module/action '{name}'."),
        _ => error.message.replace('\n', " "),
    };
    Some(format!(
        "[ERROR]: {title}\nOrigin: {}:{}:{}\n",
        origin.source.path.display(),
        origin.line,
        origin.column
    ))
}
