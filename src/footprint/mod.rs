//! Which files a task touches and on which machine, told from its module and arguments alone.
//!
//! `lint` asks with symbolic paths and the executor with real ones, so the two agree.

mod commands;
pub mod paths;

use self::paths::{base_name, join};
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
}

/// Modules whose `path` and `dest` are not files that they touch.
const WITHOUT_FILES: [&str; 9] =
    ["add_host", "alternatives", "assert", "debug", "fail", "group_by", "set_fact", "set_stats", "tempfile"];

struct Arguments<'a>(&'a Map);

impl Arguments<'_> {
    fn input(&self, names: &[&'static str], folder: &'static str) -> Option<Input> {
        names.iter().find_map(|&parameter| {
            let path = self.0.get(parameter)?.as_str().map(str::trim).filter(|path| !path.is_empty())?;
            Some(Input {
                parameter,
                path: path.into(),
                origin: self.0.key_origin(parameter).cloned(),
                folder,
            })
        })
    }

    fn text(&self, names: &[&'static str]) -> Option<String> {
        self.input(names, "").map(|input| input.path)
    }

    /// `None` if it is not given. A value that cannot be told counts as `unsure`.
    fn switch(&self, name: &str, unsure: bool) -> Option<bool> {
        self.0.get(name).map(|value| value.to_switch().unwrap_or(unsure))
    }
}

impl Footprint {
    /// `module` may be qualified.
    pub fn of(module: &str, arguments: &Map) -> Self {
        let (mut footprint, arguments) = (Self::default(), Arguments(arguments));
        match short_name(module) {
            "copy" | "template" | "unarchive" | "assemble" => {
                footprint.transfer(short_name(module), &arguments)
            }
            "command" | "shell" | "raw" | "script" => footprint.command(short_name(module), &arguments),
            "fetch" => footprint.fetch(&arguments),
            "include_vars" => {
                footprint.controller_input = arguments.input(&["file", "_raw_params", "dir"], "vars")
            }
            "slurp" | "stat" => footprint.host_input = arguments.input(&["src", "path", "dest", "name"], ""),
            "find" => {
                let folders = ["paths", "path", "name"].iter().filter_map(|name| arguments.0.get(*name));
                footprint.touch(Touch::Inspects, folders.flat_map(Value::one_or_many).map(Value::to_string));
            }
            "synchronize" if arguments.text(&["mode"]).as_deref() == Some("pull") => {
                footprint.fetches.extend(arguments.text(&["dest"]).map(|dest| (Touch::Fills, dest)));
            }
            "git" | "subversion" | "synchronize" => footprint.touch(Touch::Fills, arguments.text(&["dest"])),
            "get_url" | "uri" => footprint.deliver(arguments.text(&["url"]), &arguments),
            name if WITHOUT_FILES.contains(&name) => {}
            name => footprint.edit(name, &arguments),
        }
        footprint.touch(Touch::Inspects, footprint.host_input.as_ref().map(|input| input.path.clone()));
        footprint
    }

    fn touch(&mut self, touch: Touch, paths: impl IntoIterator<Item = String>) {
        self.touches.extend(paths.into_iter().map(|path| (touch, path)));
    }

    fn transfer(&mut self, module: &str, arguments: &Arguments) {
        let is_remote =
            arguments.switch("remote_src", true).or(arguments.switch("copy", false).map(|copy| !copy));
        let source = arguments.input(&["src"], if module == "template" { "templates" } else { "files" });
        let name = source.as_ref().map(|source| source.path.clone());
        if is_remote.unwrap_or(module == "assemble") {
            self.host_input = source.filter(|source| !source.path.contains("://"));
        } else {
            self.controller_input = source;
        }
        if module == "unarchive" || name.as_ref().is_some_and(|name| name.ends_with('/')) {
            self.touch(
                Touch::Fills,
                arguments.text(&["dest"]).into_iter().chain(arguments.text(&["creates"])),
            );
        } else {
            self.deliver(name, arguments);
        }
    }

    /// `dest` is the file, or a folder in which it keeps the source's name.
    fn deliver(&mut self, source: Option<String>, arguments: &Arguments) {
        let Some(dest) = arguments.text(&["dest"]) else { return };
        self.touch(Touch::Writes, source.map(|source| join(&dest, base_name(&source))));
        self.touch(Touch::Writes, Some(dest).filter(|dest| !dest.ends_with('/')));
    }

    fn fetch(&mut self, arguments: &Arguments) {
        self.host_input = arguments.input(&["src"], "");
        let (Some(source), Some(dest)) = (&self.host_input, arguments.text(&["dest"])) else { return };
        self.fetches.push(match arguments.switch("flat", false) {
            Some(true) if dest.ends_with('/') => (Touch::Writes, join(&dest, base_name(&source.path))),
            Some(true) => (Touch::Writes, dest),
            // The file lands under a folder named after the host.
            _ => (Touch::MakesFolder, dest),
        });
    }

    fn command(&mut self, module: &str, arguments: &Arguments) {
        let words = match arguments.0.get("argv").and_then(Value::as_list) {
            Some(words) => words.iter().map(Value::to_string).collect(),
            None => commands::words(&arguments.text(&["cmd", "_raw_params"]).unwrap_or_default()),
        };
        if let ("script", Some(path)) = (module, words.first()) {
            let input = arguments.input(&["cmd", "_raw_params"], "files");
            self.controller_input = input.map(|input| Input { path: path.clone(), ..input });
        }
        let folder = arguments.text(&["chdir"]).unwrap_or_default();
        self.touches.extend(commands::touches(
            words.get(usize::from(module == "script")..).unwrap_or_default(),
            &folder,
        ));
        self.touch(Touch::Writes, arguments.text(&["creates"]).map(|path| join(&folder, &path)));
        self.touch(Touch::Inspects, arguments.text(&["removes"]).map(|path| join(&folder, &path)));
    }

    /// By convention, any other module works on its `dest` or `path`.
    fn edit(&mut self, module: &str, arguments: &Arguments) {
        let takes_name = ["file", "lineinfile", "blockinfile", "replace"].contains(&module);
        let path = arguments
            .text(&["dest", "path", "destfile"])
            .or(arguments.text(&["name"]).filter(|_| takes_name));
        let touch = match arguments.text(&["state"]).as_deref() {
            Some("directory") => Touch::MakesFolder,
            None | Some("absent" | "file") if module == "file" => Touch::Inspects,
            _ if module == "wait_for" || module.ends_with("_info") || module.ends_with("_facts") => {
                Touch::Inspects
            }
            _ => Touch::Writes,
        };
        self.touch(touch, path);
    }
}

/// A module's name without its collection.
pub fn short_name(module: &str) -> &str {
    module.rsplit('.').next().unwrap_or(module)
}

/// Whether this is a command that prints the name of a new temporary file or folder.
pub fn runs_mktemp(module: &str, arguments: &Map) -> bool {
    let line =
        ["cmd", "_raw_params", "argv"].iter().find_map(|name| arguments.get(*name)?.one_or_many().first());
    let program = line.and_then(Value::as_str).and_then(|line| line.split_whitespace().next());
    matches!(short_name(module), "command" | "shell" | "raw")
        && program.is_some_and(|word| base_name(word) == "mktemp")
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
        _ if reader.starts_with("is ") => {
            format!("write `stat: {{path: \"{path}\"}}` with `register: file`, then use `file.stat`")
        }
        _ => format!("write {slurp}, then use `file.content | b64decode`; or use the `remote_file` lookup"),
    }
}
