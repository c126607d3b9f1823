//! `rplay vault encrypt_string`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;

use super::files::{self, STANDARD_STREAM};
use super::sealer::Sealer;
use crate::cli::{secrets, usage};
use crate::diagnostic::{Diagnostic, Result};
use crate::replace::Permissions;
use crate::report;

/// As wide as Ansible's, so that the value can be pasted at any usual depth.
const INDENT: &str = "          ";

#[derive(Args)]
pub struct Flags {
    /// The values. With none, or with -, standard input is read
    strings: Vec<String>,
    /// The variable's name, for each value in turn. Repeatable
    #[arg(short, long)]
    name: Vec<String>,
    /// The variable's name for standard input
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,
    /// Ask for the name and the value
    #[arg(short, long, conflicts_with = "stdin_name")]
    prompt: bool,
    /// Show the value as it is typed
    #[arg(long)]
    show_input: bool,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE", default_value = STANDARD_STREAM, hide_default_value = true)]
    output: PathBuf,
}

impl Flags {
    pub(super) fn run(self, sealer: &Sealer) -> Result<()> {
        let mut text = String::new();
        for (name, plain) in self.values()? {
            if plain.is_empty() {
                return Err(usage("the value to encrypt is empty"));
            }
            text.extend(name.map(|name| format!("{name}: ")));
            text.push_str("!vault |\n");
            text.extend(sealer.seal(&plain)?.lines().flat_map(|line| [INDENT, line, "\n"]));
        }
        files::write(&self.output, text.as_bytes(), Permissions::Private)
    }

    fn values(&self) -> Result<Vec<(Option<String>, Vec<u8>)>> {
        let given = self.strings.iter().filter(|string| *string != STANDARD_STREAM);
        let mut names = self.name.iter().cloned();
        let mut values: Vec<_> = given.map(|string| (names.next(), string.clone().into_bytes())).collect();
        if self.prompt {
            let name = names.next().map_or_else(|| ask_openly("Variable name (enter for no name): "), Ok)?;
            let value = if self.show_input {
                ask_openly("String to encrypt:")
            } else {
                secrets::ask("String to encrypt (hidden): ")
            };
            values.insert(0, (Some(name).filter(|name| !name.is_empty()), value?.into_bytes()));
        } else if values.is_empty() || values.len() < self.strings.len() || self.stdin_name.is_some() {
            if std::io::stdin().is_terminal() {
                report::remark("Type the value, then Ctrl-D twice. A line break becomes part of it.");
            }
            let value = files::read(Path::new(STANDARD_STREAM), |bytes| Ok(bytes.to_vec()))?;
            values.insert(0, (self.stdin_name.clone().or_else(|| names.next()), value));
        }
        Ok(values)
    }
}

fn ask_openly(prompt: &str) -> Result<String> {
    report::remark(prompt);
    let line = std::io::stdin().lines().next().transpose();
    Ok(line.map_err(|error| Diagnostic::io("read", Path::new("the terminal"), &error))?.unwrap_or_default())
}
