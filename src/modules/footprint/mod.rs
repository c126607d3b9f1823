//! Which files a task touches and on which machine, told from its module's spec and its arguments.
//!
//! `lint` asks with symbolic paths and the executor with real ones, so the two agree.

mod commands;
pub mod paths;
mod traces;

use self::paths::{base_name, join};
pub use self::traces::{Trace, Traces};
pub use super::parameters::FileUse;
use super::parameters::ModuleSpec;
use crate::names::{CORE, FREE_FORM, PluginName};
use crate::value::{Map, Origin, Value};

/// What a task does to a path, from the weakest sign that it is on that machine to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Touch {
    /// A command names it.
    Mentions,
    /// It is read, examined, listed or removed.
    Inspects,
    MakesFolder,
    /// A folder gets files whose names are unknown.
    Fills,
    Writes,
}

impl Touch {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Mentions | Self::Inspects => "used",
            Self::MakesFolder | Self::Fills | Self::Writes => "made",
        }
    }
}

/// An argument that names a file to read.
pub struct Input {
    pub parameter: &'static str,
    pub path: String,
    pub origin: Option<Origin>,
    /// The role subfolder that is searched for a relative path on the controller.
    pub folder: &'static str,
}

#[derive(Default)]
pub struct Footprint {
    /// On the machine that the task runs on.
    pub touches: Vec<(Touch, String)>,
    /// On the controller, wherever the task runs.
    pub fetches: Vec<(Touch, String)>,
    pub controller_input: Option<Input>,
    pub host_input: Option<Input>,
    /// The field of the result that will hold a new temporary path.
    pub temporary: Option<&'static str>,
    /// The folders whose files the result lists.
    pub listed: Vec<String>,
}

struct Arguments<'a> {
    spec: &'a ModuleSpec,
    given: &'a Map,
}

impl Arguments<'_> {
    /// The argument's value and the name under which it is given.
    fn get(&self, parameter: &'static str) -> Option<(&'static str, &Value)> {
        let aliases = self.spec.parameter(parameter).map_or(&[] as &[_], |parameter| parameter.aliases);
        let mut names = [parameter].into_iter().chain(aliases.iter().copied());
        names.find_map(|name| Some((name, self.given.get(name)?)))
    }

    fn input(&self, parameter: &'static str, folder: &'static str) -> Option<Input> {
        let (name, value) = self.get(parameter)?;
        let path = value.as_str().map(str::trim).filter(|path| !path.is_empty())?;
        Some(Input { parameter, path: path.into(), origin: self.given.key_origin(name).cloned(), folder })
    }

    fn text(&self, parameter: &'static str) -> Option<String> {
        self.input(parameter, "").map(|input| input.path)
    }

    /// `None` if it is not given. A value that cannot be told counts as `unsure`.
    fn switch(&self, name: &str, unsure: bool) -> Option<bool> {
        self.given.get(name).map(|value| value.to_switch().unwrap_or(unsure))
    }

    /// `copy` is the older, opposite spelling of `remote_src`.
    fn source_is_remote(&self) -> Option<bool> {
        self.switch("remote_src", true).or(self.switch("copy", false).map(|copy| !copy))
    }
}

impl Footprint {
    pub fn of(spec: &ModuleSpec, given: &Map) -> Self {
        let (mut footprint, arguments) = (Self::default(), Arguments { spec, given });
        for file_use in &spec.files {
            footprint.add(*file_use, &arguments);
        }
        footprint.touch(Touch::Inspects, footprint.host_input.as_ref().map(|input| input.path.clone()));
        footprint
    }

    /// A module that is not built in is never said to read the controller's files.
    ///
    /// By Ansible's conventions it works on its `dest` or `path`, and changes nothing if its name ends
    /// in `_info` or `_facts`.
    pub fn of_external(name: PluginName<'_>, given: &Map) -> Self {
        let (mut footprint, arguments) = (Self::default(), Arguments { spec: ModuleSpec::external(), given });
        let path = ["dest", "path", "destfile"].into_iter().find_map(|parameter| arguments.text(parameter));
        let is = |collection, module| name.name == module && name.reaches(&[collection]);
        if is(CORE, "subversion") {
            footprint.touch(Touch::Fills, path);
        } else if arguments.text("state").as_deref() == Some("directory") {
            footprint.touch(Touch::MakesFolder, path);
        } else if name.name.ends_with("_info") || name.name.ends_with("_facts") {
            footprint.touch(Touch::Inspects, path);
        } else if !is("community.general", "alternatives") {
            footprint.touch(Touch::Writes, path);
        }
        footprint
    }

    fn add(&mut self, file_use: FileUse, arguments: &Arguments) {
        match file_use {
            FileUse::ReadsController(parameter, folder) => {
                self.controller_input = self.controller_input.take().or(arguments.input(parameter, folder));
            }
            FileUse::ReadsHost(parameter) => self.host_input = arguments.input(parameter, ""),
            FileUse::ReadsControllerByDefault(parameter) | FileUse::ReadsHostByDefault(parameter) => {
                let source = arguments.input(parameter, "files");
                if arguments.source_is_remote().unwrap_or(matches!(file_use, FileUse::ReadsHostByDefault(_)))
                {
                    self.host_input = source.filter(|source| !source.path.contains("://"));
                } else {
                    self.controller_input = source;
                }
            }
            FileUse::Inspects(parameter) => {
                let paths = arguments.get(parameter).into_iter().flat_map(|(_, paths)| paths.one_or_many());
                self.touch(Touch::Inspects, paths.map(Value::to_string));
            }
            FileUse::Writes(parameter) => self.touch(Touch::Writes, arguments.text(parameter)),
            FileUse::WritesKeyPair(parameter) => {
                let paths = arguments.text(parameter).map(|path| [format!("{path}.pub"), path]);
                self.touch(Touch::Writes, paths.into_iter().flatten());
            }
            FileUse::Fills(parameter) => self.touch(Touch::Fills, arguments.text(parameter)),
            FileUse::WritesFrom(dest, source) => {
                if let Some(dest) = arguments.text(dest) {
                    self.write_from(dest, arguments.text(source));
                }
            }
            FileUse::Fetches(parameter) => self.fetch(parameter, arguments),
            FileUse::Synchronizes(parameter) if arguments.text("mode").as_deref() == Some("pull") => {
                self.fetches.extend(arguments.text(parameter).map(|dest| (Touch::Fills, dest)));
            }
            FileUse::Synchronizes(parameter) => self.touch(Touch::Fills, arguments.text(parameter)),
            FileUse::Manages(parameter) => {
                let touch = match arguments.text("state").as_deref() {
                    Some("directory") => Touch::MakesFolder,
                    None | Some("absent" | "file") => Touch::Inspects,
                    Some(_) => Touch::Writes,
                };
                self.touch(touch, arguments.text(parameter));
            }
            FileUse::RunsCommand => {
                let words = command_words(arguments);
                if words.first().is_some_and(|program| base_name(program) == "mktemp") {
                    self.temporary = Some("stdout");
                }
                self.command(&words, arguments);
            }
            FileUse::RunsScript => {
                let words = command_words(arguments);
                let Some((script, rest)) = words.split_first() else { return };
                let line = arguments.input("cmd", "files").or_else(|| arguments.input(FREE_FORM, "files"));
                self.controller_input = line.map(|line| Input { path: script.clone(), ..line });
                self.command(rest, arguments);
            }
            FileUse::ReturnsTemporary(field) => self.temporary = Some(field),
            FileUse::ReturnsListing => {
                self.listed = self.touches.iter().map(|(_, path)| path.clone()).collect()
            }
        }
    }

    fn touch(&mut self, touch: Touch, paths: impl IntoIterator<Item = String>) {
        self.touches.extend(paths.into_iter().map(|path| (touch, path)));
    }

    /// `dest` is the file, or a folder in which it keeps the source's name.
    fn write_from(&mut self, dest: String, source: Option<String>) {
        if source.as_ref().is_some_and(|source| source.ends_with('/') && !source.contains("://")) {
            return self.touches.push((Touch::Fills, dest));
        }
        self.touch(Touch::Writes, source.map(|source| join(&dest, base_name(&source))));
        if !dest.ends_with('/') {
            self.touches.push((Touch::Writes, dest));
        }
    }

    fn fetch(&mut self, parameter: &'static str, arguments: &Arguments) {
        let (Some(source), Some(dest)) = (&self.host_input, arguments.text(parameter)) else { return };
        self.fetches.push(match arguments.switch("flat", false) {
            Some(true) if dest.ends_with('/') => (Touch::Writes, join(&dest, base_name(&source.path))),
            Some(true) => (Touch::Writes, dest),
            // The file lands under a folder named after the host.
            _ => (Touch::MakesFolder, dest),
        });
    }

    fn command(&mut self, words: &[String], arguments: &Arguments) {
        let folder = arguments.text("chdir").unwrap_or_default();
        self.touches.extend(commands::touches(words, &folder));
        self.touch(Touch::Writes, arguments.text("creates").map(|path| join(&folder, &path)));
        self.touch(Touch::Inspects, arguments.text("removes").map(|path| join(&folder, &path)));
    }
}

fn command_words(arguments: &Arguments) -> Vec<String> {
    if let Some(words) = arguments.given.get("argv").and_then(Value::as_list) {
        return words.iter().map(Value::to_string).collect();
    }
    let line = arguments.text("cmd").or_else(|| arguments.text(FREE_FORM));
    line.map_or_else(Vec::new, |line| commands::words(&line))
}

/// A reader is named after its module or lookup, or with `is` after its test.
pub fn is_path_test(reader: &str) -> bool {
    reader.starts_with("is ")
}

/// What to write in place of a controller read of a host's file.
pub fn remedy(reader: &str, path: &str) -> String {
    let slurp = format!("`slurp: {{src: \"{path}\"}}` with `register: file`");
    match reader {
        "copy" | "unarchive" | "assemble" => {
            "add `remote_src: true`; if it is on another host than the task's, `fetch` it first".into()
        }
        "script" => format!("run it where it is: `command: {path}`"),
        "template" => "`fetch` the template first, since only the controller's files are rendered".into(),
        "include_vars" => format!("write {slurp}, then use `file.content | b64decode | from_yaml`"),
        "fileglob" | "filetree" | "first_found" => "list the host's files with the `find` module".into(),
        _ if is_path_test(reader) => {
            format!("write `stat: {{path: \"{path}\"}}` with `register: file`, then use `file.stat`")
        }
        _ => format!("write {slurp}, then use `file.content | b64decode`; or use the `remote_file` lookup"),
    }
}

/// What to write in place of a module's look on a host for one of the controller's files.
pub fn remedy_on_host(module: &str) -> &'static str {
    match module {
        "slurp" => "use the `file` lookup, or add `delegate_to: localhost`",
        "find" => "use the `fileglob` lookup, or add `delegate_to: localhost`",
        "copy" | "unarchive" | "assemble" => "write `remote_src: false`",
        _ => "add `delegate_to: localhost`",
    }
}
