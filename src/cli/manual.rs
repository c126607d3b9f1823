//! Shell completions and man pages, generated from the flags.

use std::path::{Path, PathBuf};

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
        report::print_bytes(&script);
        Ok(())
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
        let written = match &self.into {
            Some(folder) => std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(super::command(), folder)),
            None => {
                let mut page = Vec::new();
                clap_mangen::Man::new(super::command()).render(&mut page).map(|()| report::print_bytes(&page))
            }
        };
        let target = self.into.as_deref().unwrap_or(Path::new("standard output"));
        written.map_err(|error| Diagnostic::io("write the manual to", target, &error))
    }
}
