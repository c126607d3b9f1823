//! Where a value was written.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

/// The text of a file, or of something file-like such as a command-line argument.
pub struct Source {
    pub path: PathBuf,
    pub text: String,
    /// Decrypted text, which no diagnostic may quote.
    pub secret: bool,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into(), secret: false })
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(out)
    }
}

/// A place in a source. Lines and columns count characters from 1.
#[derive(Clone)]
pub struct Origin {
    pub source: Arc<Source>,
    pub line: u32,
    pub column: u32,
}

impl Origin {
    pub fn new(source: &Arc<Source>, line: usize, column: usize) -> Self {
        let clamp = |number| u32::try_from(number).unwrap_or(u32::MAX);
        Self { source: Arc::clone(source), line: clamp(line), column: clamp(column) }
    }

    /// The same place, whose line no diagnostic will quote.
    pub fn unquoted(&self) -> Self {
        let source = Source { path: self.source.path.clone(), text: String::new(), secret: true };
        Self { source: Arc::new(source), ..*self }
    }

    /// The text of the line, unless the source is secret.
    pub fn line_text(&self) -> Option<&str> {
        let index = (self.line as usize).checked_sub(1)?;
        self.source.text.lines().nth(index).filter(|_| !self.source.secret)
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        (self.line, self.column) == (other.line, other.column) && self.source.path == other.source.path
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.source.path.display(), self.line, self.column)
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
