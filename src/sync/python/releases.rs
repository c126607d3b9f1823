//! The releases of ansible-core, and the Pythons that can run each.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::diagnostic::{Diagnostic, Kind, Result};

/// Each release of ansible-core 2, newest first, with the releases of Python 3 that it supports on a controller.
pub const RELEASES: [(u64, RangeInclusive<u64>); 8] = [
    (21, 12..=14),
    (20, 12..=14),
    (19, 11..=13),
    (18, 11..=13),
    (17, 10..=12),
    (16, 10..=12),
    (15, 9..=11),
    (14, 9..=11),
];

#[derive(Clone)]
pub struct Interpreter {
    /// A program. To uv it may also be a version, which uv then downloads.
    pub program: PathBuf,
    /// The 12 of Python 3.12.
    pub minor: u64,
}

/// The 16 of `2.16` or `2.16.14`.
pub fn ansible_minor(written: &str) -> Result<u64> {
    let minor = minor_of(written, "2").filter(|minor| pythons_for(*minor).is_some());
    minor.ok_or_else(|| {
        let [(newest, _), .., (oldest, _)] = RELEASES;
        Diagnostic::of(
            Kind::Usage,
            format!("`{written}` is not a release of ansible-core that rplay works with"),
        )
        .hint(format!("use 2.{oldest} to 2.{newest}"))
    })
}

pub fn minor_of(version: &str, major: &str) -> Option<u64> {
    let mut parts = version.strip_prefix(major)?.strip_prefix('.')?.split('.');
    let minor = parts.next()?.parse().ok()?;
    parts.all(|part| part.parse::<u64>().is_ok()).then_some(minor)
}

pub fn pythons_for(ansible: u64) -> Option<RangeInclusive<u64>> {
    RELEASES.into_iter().find(|(minor, _)| *minor == ansible).map(|(_, pythons)| pythons)
}

impl Interpreter {
    /// Starts the program, since a version manager's shim may stand for anything or nothing.
    pub fn ask(program: impl Into<PathBuf>) -> Option<Self> {
        let script = "import sys; print('%d.%d' % sys.version_info[:2], sys.executable)";
        let output =
            Command::new(program.into()).args(["-I", "-c", script]).stdin(Stdio::null()).output().ok()?;
        let (version, program) = str::from_utf8(&output.stdout).ok()?.trim().split_once(' ')?;
        Some(Self { program: program.into(), minor: minor_of(version, "3")? })
    }

    /// Those on `PATH`, the usual one first and then the newest.
    pub fn all() -> Vec<Self> {
        let [(_, newest), .., (_, oldest)] = RELEASES;
        let numbered = (*oldest.start()..=*newest.end()).rev().map(|minor| format!("python3.{minor}"));
        ["python3".to_owned()].into_iter().chain(numbered).filter_map(Self::ask).collect()
    }
}
