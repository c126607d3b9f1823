//! Shell completions and man pages, generated from the flags.

use std::path::PathBuf;

use clap::Args;
use clap_complete::Shell;

use crate::diagnostic::{Diagnostic, Result};
use crate::report;

#[derive(Args)]
pub struct Completions {
    /// The shell to complete for
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::command(), "rplay", &mut script);
        report::print_bytes(&script)
    }
}

#[derive(Args)]
pub struct Manual {
    /// Write a page for every command into this folder, not the main page on standard output
    #[arg(long, value_name = "FOLDER")]
    into: Option<PathBuf>,
}

impl Manual {
    pub fn run(self) -> Result<()> {
        if let Some(folder) = &self.into {
            return std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(super::command(), folder))
                .map_err(|error| Diagnostic::io("write the manual to", folder, &error));
        }
        let mut page = Vec::new();
        let rendered = clap_mangen::Man::new(super::command()).render(&mut page);
        rendered.map_err(|error| Diagnostic::new(format!("cannot make the manual: {error}")))?;
        report::print_bytes(&page)
    }
}
