//! Reading and rendering the controller's files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::context::untrusted;
use super::file_scope::FileScope;
use super::runtime::{Purpose, Resolution, resolve};
use super::syntax::{Dialect, Form, Unit};
use super::{Context, Delimiters, PluginCall};
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::value::{Map, Origin, PathText, Source, Text, Trust, Value, to_path, to_text};

/// A request for one of the controller's files.
pub struct FileRead<'a> {
    /// Who asks: a lookup's name, `template` or `include`.
    pub reader: &'a str,
    /// The role subfolder to search, such as `files`.
    pub folder: &'a str,
    /// The name as the playbook gave it.
    pub name: &'a str,
    pub origin: Option<&'a Origin>,
    /// Whether the playbook expects that the file may be missing.
    pub optional: bool,
}

/// What a path test, `first_found` or `fileglob` asks about a path.
pub struct PathQuestion<'a> {
    pub reader: &'a str,
    /// For `fileglob`, the pattern.
    pub path: &'a str,
    pub origin: Option<&'a Origin>,
    pub controller_has_it: bool,
    pub follows_links: bool,
    /// The search goes on to a file that the controller has, so this miss is an expected one.
    pub has_fallback: bool,
    /// False where a host may never answer, as for a template that is about to be rendered.
    pub is_data: bool,
}

impl<'a> PathQuestion<'a> {
    pub fn new(reader: &'a str, path: &'a str, origin: Option<&'a Origin>, controller_has_it: bool) -> Self {
        Self {
            reader,
            path,
            origin,
            controller_has_it,
            follows_links: true,
            has_fallback: false,
            is_data: true,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum PathKind {
    File,
    Folder,
    Link,
    Other,
}

/// What a host has at a path, which may be nothing.
pub type PathAnswer = Option<PathKind>;

pub struct FileContents {
    pub path: ControllerPath,
    pub bytes: Vec<u8>,
    /// Whether the file was vaulted.
    pub secret: bool,
    /// Only a trusted file is rendered as a template.
    pub trust: Trust,
}

/// What becomes of a file that is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Verbatim,
    AsTemplate,
}

/// The hooks that are left, and then the lookup itself.
pub type NextLookup<'a> = &'a dyn Fn(&PluginCall<'_>) -> Result<Value>;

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

    /// A file of the named host, or of the task's own. `None` from a hook that cannot reach hosts.
    fn read_on_host(&self, _host: Option<&str>, _path: &str, _context: &Context) -> Option<Result<Vec<u8>>> {
        None
    }

    /// What a host has at the path, if the host answers in the controller's place. Also hears of each miss.
    fn kind_on_host(&self, _question: &PathQuestion<'_>, _context: &Context) -> Result<Option<PathAnswer>> {
        Ok(None)
    }

    /// The same for the files that a pattern matches.
    fn matches_on_host(
        &self,
        _question: &PathQuestion<'_>,
        _context: &Context,
    ) -> Result<Option<Vec<String>>> {
        Ok(None)
    }

    /// Whether a file that is not on disk counts as present.
    fn adds(&self, _path: &Path) -> bool {
        false
    }

    /// Another file or folder of the same name, to read in place of this one.
    fn stand_in(&self, _path: &Path, _reading: Reading, _context: &Context) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    /// Called with what the `template` module or lookup made of a file.
    fn rendered(&self, _path: &Path, output: String, _context: &Context) -> Result<String> {
        Ok(output)
    }

    /// Stands around every lookup.
    fn lookup(&self, call: &PluginCall<'_>, next: NextLookup<'_>) -> Result<Value> {
        next(call)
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
    /// The lookup's option of this name. `None` for the module.
    pub convert_data: Option<bool>,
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
            convert_data: None,
        }
    }
}

impl Context {
    /// Searches the task's folders. Read the file through `stand_in`.
    pub fn find_file(&self, folder: &str, name: &str) -> Result<ControllerPath> {
        let search = &self.site().search;
        let mut places = search.candidates(folder, name).into_iter();
        let found = places.find(|place| !name.is_empty() && (place.exists() || self.is_added(place)));
        found.map_or_else(|| search.find(folder, name), Ok)
    }

    /// A path as `synchronize` and `filetree` take it: in the task's own role, or else beside the playbook.
    /// It need not exist.
    pub fn near_role(&self, name: &str) -> Result<ControllerPath> {
        let (playbook, name) = (&self.site().search.playbook_dir, to_path(name));
        if name.is_absolute() || name.starts_with("~") {
            return Ok(ControllerPath::new(name));
        }
        let role = self.variable("role_path")?.map(|path| to_path(&path.to_text()));
        let folders = match &role {
            Some(role) => vec![role.join("files"), role.join("tasks"), role.clone(), playbook.join("files")],
            None => vec![playbook.join("files")],
        };
        let found = folders.iter().map(|folder| folder.join(&name)).find(|place| place.exists());
        Ok(ControllerPath::new(found.unwrap_or_else(|| playbook.join(&name))))
    }

    fn is_added(&self, path: &Path) -> bool {
        self.site().hooks.iter().any(|hook| hook.adds(path))
    }

    /// Where a file's content is: in the file itself, unless an overlay changes it.
    pub fn stand_in(&self, path: &ControllerPath, reading: Reading) -> Result<ControllerPath> {
        self.task_scope().reads().into_iter().for_each(|reads| reads.file(path));
        let mut hooks = self.site().hooks.iter();
        hooks.try_fold(path.clone(), |path, hook| {
            Ok(hook.stand_in(&path, reading, self)?.map_or(path, ControllerPath::new))
        })
    }

    /// Finds and reads a file. Every read by a template or a lookup comes through here.
    pub fn read_file(&self, request: &FileRead<'_>) -> Result<FileContents> {
        self.task_scope().permit()?;
        self.read_at_any_time(request, Reading::Verbatim)
    }

    fn read_template(&self, request: &FileRead<'_>) -> Result<FileContents> {
        self.task_scope().permit()?;
        self.read_at_any_time(request, Reading::AsTemplate)
    }

    fn read_at_any_time(&self, request: &FileRead<'_>, reading: Reading) -> Result<FileContents> {
        let found = self.find_file(request.folder, request.name).and_then(|path| {
            let (bytes, secret) = self.loader().open(&self.stand_in(&path, reading)?)?;
            Ok(FileContents { path, bytes, secret, trust: Trust::Trusted })
        });
        self.site().hooks.iter().fold(found, |found, hook| hook.read(request, found, self))
    }

    /// Reads a file on the named host, or on the task's own.
    pub fn read_on_host(&self, host: Option<&str>, path: &str) -> Result<Vec<u8>> {
        self.task_scope().permit()?;
        let answer = self.site().hooks.iter().find_map(|hook| hook.read_on_host(host, path, self));
        answer.unwrap_or_else(|| Err(Diagnostic::new("only a task can read a host's file")))
    }

    pub fn kind_on_host(&self, question: &PathQuestion<'_>) -> Result<Option<PathAnswer>> {
        self.task_scope().permit()?;
        self.site().hooks.iter().find_map(|hook| hook.kind_on_host(question, self).transpose()).transpose()
    }

    pub fn matches_on_host(&self, question: &PathQuestion<'_>) -> Result<Option<Vec<String>>> {
        self.task_scope().permit()?;
        self.site().hooks.iter().find_map(|hook| hook.matches_on_host(question, self).transpose()).transpose()
    }

    /// Renders the task's own `src` to text. This is the one file that early work may read.
    pub fn render_file(&self, path: &Path, options: &FileOptions) -> Result<String> {
        let name = path.to_text();
        let request =
            FileRead { reader: "template", folder: "templates", name: &name, origin: None, optional: false };
        Ok(
            match self.render_contents(
                self.read_at_any_time(&request, Reading::AsTemplate)?,
                &request,
                options,
            )? {
                Value::Null | Value::Omit => String::new(),
                output => output.decoded().to_string(),
            },
        )
    }

    /// Renders a template file. One that is a lone expression keeps that value's type.
    pub fn file_value(&self, request: &FileRead<'_>, options: &FileOptions) -> Result<Value> {
        self.render_contents(self.read_template(request)?, request, options)
    }

    fn render_contents(
        &self,
        contents: FileContents,
        request: &FileRead<'_>,
        options: &FileOptions,
    ) -> Result<Value> {
        let (path, text) = Self::template_text(contents, request)?;
        let dialect = Dialect {
            delimiters: options.delimiters.clone(),
            trim_blocks: options.trim_blocks,
            lstrip_blocks: options.lstrip_blocks,
            newline: options.newline_sequence.clone(),
            ..self.templar().dialect.clone()
        };
        let (output, unit) = if dialect.finds_tags_in(&text) {
            let scope =
                FileScope::new(self, &path, options.name.as_deref().unwrap_or(request.name), options)?;
            let context = self.templar().context(Arc::new(scope));
            let unit = self.templar().parse_in(&text, Form::File, &dialect)?;
            let folder = path.parent().map(Path::to_owned).unwrap_or_default();
            let output = context.output(&text, &unit, Purpose::File(folder))?;
            let output =
                resolve(&output, Resolution::Result, &context).map_err(|error| error.at(text.origin()))?;
            (output, Some(unit))
        } else {
            (text.as_str().into(), None)
        };
        Ok(self.convert_file_as_older(self.offer_to_hooks(&path, output)?, unit.as_ref(), options))
    }

    fn offer_to_hooks(&self, path: &Path, output: Value) -> Result<Value> {
        let hooks = &self.site().hooks;
        if hooks.is_empty() {
            return Ok(output);
        }
        let before = if output.is_null() { String::new() } else { output.decoded().to_string() };
        let after = hooks.iter().try_fold(before.clone(), |text, hook| hook.rendered(path, text, self))?;
        Ok(if after == before { output } else { after.into() })
    }

    fn template_text(contents: FileContents, request: &FileRead<'_>) -> Result<(ControllerPath, Text)> {
        let FileContents { path, bytes, secret, trust } = contents;
        if trust != Trust::Trusted {
            return Err(untrusted(request.origin));
        }
        let source =
            Arc::new(Source { path: path.to_path_buf(), text: to_text(&bytes).into_owned(), secret });
        Ok((path, Text::trusted(source.text.as_str()).at(Origin::new(&source, 1, 1))))
    }

    /// The first of `names` that exists, for `include`, `import` or `extends` in `parent`.
    pub(super) fn included_file(
        &self,
        names: &[Text],
        folder: Option<&Path>,
        isolated: bool,
        parent: &Unit,
    ) -> Result<Unit> {
        self.task_scope().permit()?;
        let search = &self.site().search;
        let bases =
            search.folders.iter().map(PathBuf::as_path).chain([search.playbook_dir.as_path()]).chain(folder);
        let folders: Vec<_> = bases.flat_map(|base| [base.join("templates"), base.to_owned()]).collect();
        // As in Jinja, a name cannot lead out of these folders.
        let inside = names
            .iter()
            .filter(|name| !name.split('/').any(|part| part == ".."))
            .map(|name| name.trim_start_matches('/'));
        let Some(path) = inside
            .flat_map(|name| folders.iter().map(move |folder| folder.join(to_path(name))))
            .find(|path| path.is_file() || self.is_added(path))
        else {
            let names: Vec<_> = names.iter().map(|name| format!("'{name}'")).collect();
            let folders: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
            let error =
                Diagnostic::of(Kind::FileNotFound, format!("template {} not found", names.join(" or ")));
            return Err(error.note(format!("looked in {}", folders.join(", ")), None));
        };
        let path = ControllerPath::new(path);
        let name = path.to_text();
        let request = FileRead {
            reader: "include",
            folder: "templates",
            name: &name,
            origin: parent.origin.as_ref(),
            optional: false,
        };
        self.templar().parse_in(
            &Self::template_text(self.read_template(&request)?, &request)?.1,
            Form::Included { isolated },
            &parent.template.dialect,
        )
    }
}
