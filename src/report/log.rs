//! The file that `log_path` names.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::colour::Tone;
use super::printable::without_stray_bytes;
use crate::diagnostic::{Diagnostic, Result};

pub struct Log {
    file: File,
    /// The process and the user, as on every line.
    signature: String,
}

impl Log {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options().create(true).append(true).open(path).map_err(|error| {
            Diagnostic::io("write the log to", path, &error).hint("change `log_path`, or create its folder")
        })?;
        let user = ["LOGNAME", "USER"].into_iter().find_map(|name| std::env::var(name).ok());
        let user = user.unwrap_or_else(|| format!("uid={}", rustix::process::getuid().as_raw()));
        Ok(Self { file, signature: format!("p={} u={user} n=ansible", std::process::id()) })
    }

    pub fn record(&mut self, tone: Tone, text: &str) {
        let text = text.trim_matches('\n');
        if text.is_empty() {
            return;
        }
        let level = match tone {
            Tone::Error | Tone::Unreachable => "ERROR",
            Tone::Warn => "WARNING",
            _ => "INFO",
        };
        let time = jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S,%3f");
        // One write keeps the line whole when several runs share the log. A full disk must not stop the run.
        let text = without_stray_bytes(text);
        let _ = self.file.write_all(format!("{time} {} {level}| {text}\n", self.signature).as_bytes());
    }
}
