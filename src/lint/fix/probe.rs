//! The module that asks a host what a lookup or a test asked the controller, and how its result is read.

use super::Refusal;
use super::document::quoted;
use crate::value::Value;

/// The field of `stat`'s result that answers each test, and whether the test follows links.
const TESTS: [(&str, &str, bool); 8] = [
    ("is exists", "exists", true),
    ("is file", "isreg", true),
    ("is is_file", "isreg", true),
    ("is directory", "isdir", true),
    ("is is_dir", "isdir", true),
    ("is link", "islnk", false),
    ("is is_link", "islnk", false),
    ("is link_exists", "exists", false),
];

pub enum Probe {
    Slurp { strip: &'static str, is_list: bool, may_miss: bool },
    Stat { field: &'static str, follows: bool },
    Find,
}

impl Probe {
    pub fn of(reader: &str, options: &[(String, Value)]) -> Result<Self, Refusal> {
        let option = |name: &str| options.iter().rfind(|(own, _)| own == name).map(|(_, value)| value);
        let switch = |name: &str| option(name).and_then(Value::to_switch);
        if options
            .iter()
            .any(|(name, _)| !["wantlist", "errors", "lstrip", "rstrip"].contains(&name.as_str()))
        {
            return Err("the lookup has an option that no module has");
        }
        if let Some((_, field, follows)) = TESTS.iter().find(|(test, ..)| *test == reader) {
            return Ok(Self::Stat { field, follows: *follows });
        }
        let is_list = switch("wantlist") == Some(true);
        match reader {
            "file" => Ok(Self::Slurp {
                strip: match (switch("lstrip") == Some(true), switch("rstrip") != Some(false)) {
                    (true, true) => ".strip()",
                    (true, false) => ".lstrip()",
                    (false, true) => ".rstrip()",
                    (false, false) => "",
                },
                is_list,
                may_miss: matches!(option("errors").and_then(Value::as_str), Some("ignore" | "warn")),
            }),
            "fileglob" if is_list => Ok(Self::Find),
            "fileglob" => Err("`lookup` joins the names with commas; write `query` first"),
            _ => Err("no module does the same on a host"),
        }
    }

    /// The start of the new task's name, and of its variable's.
    pub fn words(&self) -> (&'static str, &'static str) {
        match self {
            Self::Slurp { .. } => ("Read", "slurped"),
            Self::Stat { .. } => ("Look for", "stat"),
            Self::Find => ("List", "found"),
        }
    }

    /// The module and its arguments. `path` is a template.
    pub fn call(&self, path: &str) -> Result<(&'static str, Vec<String>), Refusal> {
        Ok(match self {
            Self::Slurp { .. } => ("slurp", vec![format!("src: {}", quoted(path))]),
            Self::Stat { follows, .. } => {
                let path = format!("path: {}", quoted(path));
                ("stat", vec![path, format!("follow: {follows}"), "get_checksum: false".into()])
            }
            Self::Find => {
                let (folder, pattern) = split_pattern(path)?;
                let mut arguments = vec![
                    format!("paths: [{}]", quoted(&folder)),
                    format!("patterns: [{}]", quoted(&pattern)),
                    // `fileglob` takes links to files, which `file` would leave out.
                    "file_type: any".into(),
                ];
                arguments.extend(pattern.starts_with('.').then(|| "hidden: true".into()));
                ("find", arguments)
            }
        })
    }

    /// An expression with the value that the lookup or the test had. It can stand wherever they did.
    pub fn value(&self, result: &str) -> String {
        match self {
            Self::Slurp { strip, is_list, may_miss } => {
                let text = format!("({result}.content | b64decode){strip}");
                let (found, missing) = if *is_list { (format!("[{text}]"), "[]") } else { (text, "none") };
                if *may_miss {
                    format!("({found} if {result}.content is defined else {missing})")
                } else {
                    found
                }
            }
            Self::Stat { field: "exists", .. } => format!("{result}.stat.exists"),
            Self::Stat { field, .. } => format!("({result}.stat.exists and {result}.stat.{field})"),
            Self::Find => format!("({})", Self::listing(result)),
        }
    }

    pub fn listing(result: &str) -> String {
        format!("{result}.files | default([]) | rejectattr('isdir') | map(attribute='path') | sort")
    }
}

/// The folder and the pattern for names in it, each a template.
fn split_pattern(path: &str) -> Result<(String, String), Refusal> {
    if let Some((folder, name)) = path.rsplit_once('/').filter(|(_, name)| !name.contains("}}")) {
        if !folder.contains("{{") && folder.contains(['*', '?', '[']) {
            return Err("the pattern has a wildcard in its folder");
        }
        return Ok((if folder.is_empty() { "/" } else { folder }.into(), name.into()));
    }
    let expression =
        path.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}")).filter(|it| !it.contains("{{"));
    let expression = expression.ok_or("it is not known where the pattern's folder ends")?.trim();
    Ok((format!("{{{{ ({expression}) | dirname }}}}"), format!("{{{{ ({expression}) | basename }}}}")))
}
