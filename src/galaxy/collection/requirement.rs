//! A collection as a requirements file, a command line or another collection asks for it.

use std::fmt;
use std::path::Path;

use super::manifest::Name;
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::entry::{field, local_path};
use crate::galaxy::range::Range;
use crate::galaxy::redact::{identity, redact};
use crate::value::{Origin, Value};

#[derive(Clone)]
pub enum Requirement {
    Galaxy(Wanted),
    /// Whichever collections are at this place.
    Direct(Location, Option<Origin>),
}

#[derive(Clone)]
pub struct Wanted {
    pub name: Name,
    pub range: Range,
    /// The name or URL of the only server to ask.
    pub server: Option<String>,
    pub origin: Option<Origin>,
}

#[derive(Clone, PartialEq)]
pub enum Location {
    Git {
        url: String,
        subfolder: String,
        revision: Option<String>,
    },
    Url(String),
    /// An archive, a collection's folder, or a folder of such folders.
    Local(String),
}

impl Wanted {
    pub fn any(name: Name) -> Self {
        Self { name, range: Range::default(), server: None, origin: None }
    }
}

impl Requirement {
    /// Reads a map, or text as on the command line.
    pub fn read(entry: &Value, base: &Path) -> Result<Self> {
        let origin = entry.origin().cloned();
        if let Some(text) = entry.as_str().map(str::trim) {
            let (name, range) =
                text.split_at(text.find([':', '=', '<', '>', '!', '~']).unwrap_or(text.len()));
            let is_named = Name::parse(name.trim()).is_some();
            let (name, range) =
                if is_named { (name.trim(), range.trim_start_matches(':')) } else { (text, "") };
            return Self::of(name, Some(range), base, origin);
        }
        if entry.get("signatures").is_some_and(Value::is_truthy) {
            return Err(Diagnostic::new("rplay cannot verify `signatures`")
                .hint("install this collection with Ansible's own ansible-galaxy"));
        }
        let (name, source, version) =
            (field(entry, "name")?, field(entry, "source")?, field(entry, "version")?);
        let Some(place) = source.as_ref().or(name.as_ref()) else {
            return Err(Diagnostic::new("a collection needs a `name`"));
        };
        let location = match (field(entry, "type")?.as_deref(), &name) {
            (None | Some("galaxy"), Some(name)) => {
                return Ok(match Self::of(name, version.as_deref(), base, origin)? {
                    Self::Galaxy(wanted) => Self::Galaxy(Wanted { server: source, ..wanted }),
                    direct => direct,
                });
            }
            (None, None) => return Self::of(place, version.as_deref(), base, origin),
            (Some("galaxy"), None) => return Err(Diagnostic::new("a collection from Galaxy needs a `name`")),
            (Some("git"), _) => Location::git(place, version.as_deref()),
            (Some("url"), _) => Location::Url(place.clone()),
            (Some("file" | "dir" | "subdirs"), _) => Location::Local(place.clone()),
            (Some(other), _) => {
                return Err(Diagnostic::new(format!("`{other}` is not a type of source"))
                    .hint("use galaxy, git, url, file, dir or subdirs"));
            }
        };
        Ok(Self::Direct(location, origin))
    }

    /// From a name or a place, and a range or a revision.
    pub fn of(written: &str, version: Option<&str>, base: &Path, origin: Option<Origin>) -> Result<Self> {
        if let Some(name) = Name::parse(written) {
            let range = Range::parse(version.unwrap_or("*"))?;
            return Ok(Self::Galaxy(Wanted { name, range, server: None, origin }));
        }
        let location = if written.starts_with("git+") || written.starts_with("git@") {
            Location::git(written, version)
        } else if written.contains("://") {
            Location::Url(written.to_owned())
        } else if local_path(written, base).exists() {
            Location::Local(written.to_owned())
        } else {
            return Err(Diagnostic::new(format!(
                "`{written}` is not a collection's name, a URL, a file or a folder"
            ))
            .hint("a name is `namespace.collection`, and a repository's URL starts with `git+`"));
        };
        Ok(Self::Direct(location, origin))
    }
}

impl Location {
    /// `[git+]URL[#subfolder][,revision]`.
    fn git(written: &str, version: Option<&str>) -> Self {
        let written = written.strip_prefix("git+").unwrap_or(written);
        let (place, revision) =
            written.split_once(',').map_or((written, version), |(place, it)| (place, Some(it)));
        let (url, subfolder) = place.split_once('#').unwrap_or((place, ""));
        Self::Git {
            url: url.to_owned(),
            subfolder: subfolder.trim_matches('/').to_owned(),
            revision: revision.filter(|revision| !["", "*", "HEAD"].contains(revision)).map(str::to_owned),
        }
    }
}

impl Location {
    /// As the lock file has it.
    pub fn identity(&self) -> String {
        if let Self::Url(url) = self { identity(url) } else { self.to_string() }
    }
}

/// As on the command line, without any login.
impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git { url, subfolder, revision } => {
                let hash = if subfolder.is_empty() { "" } else { "#" };
                write!(out, "git+{}{hash}{subfolder}", redact(url))?;
                revision.iter().try_for_each(|revision| write!(out, ",{revision}"))
            }
            Self::Url(place) | Self::Local(place) => out.write_str(&redact(place)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_spelling() {
        let entries = [
            ("acme.tools", "acme.tools * None"),
            ("'acme.tools:>=1.0,<2'", "acme.tools >=1.0,<2 None"),
            ("acme.tools==1.0.0", "acme.tools ==1.0.0 None"),
            ("{name: acme.tools, version: 1.5, source: hub}", "acme.tools 1.5 Some(\"hub\")"),
            ("git+https://me:pw@host/a.git#/sub/,v1", "git+https://host/a.git#sub,v1"),
            ("{name: 'https://host/a.git', type: git, version: main}", "git+https://host/a.git,main"),
            ("{name: acme.tools, source: 'git@host:a.git', type: git}", "git+git@host:a.git"),
            ("https://host/a.tar.gz", "https://host/a.tar.gz"),
            ("{source: ./here, type: dir}", "./here"),
        ];
        for (entry, expected) in entries {
            let found = match Requirement::read(&crate::yaml::parse(entry).unwrap(), Path::new("/nowhere"))
                .unwrap()
            {
                Requirement::Galaxy(wanted) => {
                    format!("{} {} {:?}", wanted.name, wanted.range, wanted.server)
                }
                Requirement::Direct(location, _) => location.to_string(),
            };
            assert_eq!(found, expected);
        }
    }
}
