//! Reading and rendering the controller's files.

use std::path::Path;
use std::sync::Arc;

use super::Context;
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Origin, Source, Trust};

/// A request for one of the controller's files.
pub struct FileRead<'a> {
    /// Who asks: a lookup's name, `template` or `include`.
    pub reader: &'a str,
    /// The role subfolder to search, such as `files`.
    pub folder: &'a str,
    /// The name as the playbook gave it.
    pub name: &'a str,
    pub origin: Option<&'a Origin>,
}

pub struct FileContents {
    pub path: ControllerPath,
    pub bytes: Vec<u8>,
    /// Whether the file was vaulted.
    pub secret: bool,
    /// Only a trusted file is rendered as a template.
    pub trust: Trust,
}

/// Sees, and may change, what templates and lookups read from the controller.
pub trait FileHook: Send + Sync {
    /// Called with the outcome of every read, failed ones included.
    fn read(
        &self,
        _request: &FileRead<'_>,
        found: Result<FileContents>,
        _context: &Context,
    ) -> Result<FileContents> {
        found
    }

    /// Called with a template file's text before it is parsed, also for included ones.
    fn template_source(&self, source: Arc<Source>, _context: &Context) -> Result<Arc<Source>> {
        Ok(source)
    }

    /// Called with what the `template` module or lookup made of a file.
    fn rendered(&self, _path: &Path, output: String, _context: &Context) -> Result<String> {
        Ok(output)
    }
}

/// The marks that open and close Jinja's tags.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Delimiters {
    pub block: (String, String),
    pub variable: (String, String),
    pub comment: (String, String),
}

impl Default for Delimiters {
    fn default() -> Self {
        let pair = |start: &str, end: &str| (start.to_owned(), end.to_owned());
        Self { block: pair("{%", "%}"), variable: pair("{{", "}}"), comment: pair("{#", "#}") }
    }
}

/// The settings of the `template` module and lookup. A `#jinja2:` header overrides them.
#[derive(Clone, Debug)]
pub struct FileOptions {
    pub delimiters: Delimiters,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub newline_sequence: String,
    /// The name as the playbook gave it, for `template_path`.
    pub name: Option<String>,
    /// For `template_destpath`.
    pub destination: Option<String>,
    pub variables: Map,
}

impl Default for FileOptions {
    fn default() -> Self {
        Self {
            delimiters: Delimiters::default(),
            trim_blocks: true,
            lstrip_blocks: false,
            newline_sequence: "\n".into(),
            name: None,
            destination: None,
            variables: Map::new(),
        }
    }
}

impl Context {
    /// Finds and reads a file. Every read by a template or a lookup comes through here.
    pub fn read_file(&self, request: &FileRead<'_>) -> Result<FileContents> {
        Err(Diagnostic::new(format!("cannot read {} yet", request.name)))
    }

    /// Renders a template file. A relative path is searched for under `templates`.
    pub fn render_file(&self, path: &Path, _options: &FileOptions) -> Result<String> {
        Err(Diagnostic::new(format!("cannot render {} yet", path.display())))
    }
}
