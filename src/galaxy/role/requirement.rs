//! A role as a requirements file, a command line or another role asks for it.

use std::fmt;
use std::path::Path;

use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::entry::{field, local_path};
use crate::galaxy::redact::{identity, redact};
use crate::galaxy::tree::inside;
use crate::value::{Origin, Value};

#[derive(Clone)]
pub struct Requirement {
    /// Its folder, relative to the one that holds roles.
    pub name: String,
    pub source: Source,
    pub version: Option<String>,
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// `owner.name`.
    Galaxy(String),
    Git(String),
    Url(String),
    /// An archive or a folder.
    Local(String),
}

impl Requirement {
    /// Reads a map, or the text `source[,version[,name]]`.
    pub fn read(entry: &Value, base: &Path) -> Result<Self> {
        let (source, version, name, mut scm) = match entry {
            Value::Text(line) => {
                let mut parts =
                    line.split(',').map(|part| Some(part.trim().to_owned()).filter(|it| !it.is_empty()));
                let fields = (parts.next().flatten(), parts.next().flatten(), parts.next().flatten(), None);
                if parts.next().is_some() {
                    return Err(Diagnostic::new("a role is written as `source[,version[,name]]`"));
                }
                fields
            }
            _ => {
                let name = field(entry, "role")?.or(field(entry, "name")?);
                (field(entry, "src")?.or(name.clone()), field(entry, "version")?, name, field(entry, "scm")?)
            }
        };
        let mut source = source.ok_or_else(|| Diagnostic::new("a role needs a `name` or a `src`"))?;
        // A URL may be given under `name`.
        let name = name.filter(|name| *name != source);
        if let Some((prefix @ ("git" | "hg"), rest)) = source.split_once('+') {
            (scm, source) = (Some(prefix.to_owned()), rest.to_owned());
        }
        let source = match scm.as_deref() {
            Some("git") => Source::Git(source),
            Some(other) => {
                return Err(Diagnostic::new(format!("`scm: {other}` is not supported"))
                    .hint("use git, or the URL of an archive"));
            }
            None => Source::of(source, base),
        };
        let name = name.unwrap_or_else(|| source.default_name());
        let folder = inside(Path::new(&name)).ok().filter(|folder| folder.file_name().is_some());
        let Some(name) = folder.as_deref().and_then(Path::to_str) else {
            return Err(Diagnostic::new(format!(
                "`{}` cannot be the name of a role's folder",
                redact(&name)
            )));
        };
        Ok(Self { name: name.to_owned(), source, version, origin: entry.origin().cloned() })
    }
}

impl Source {
    /// As the lock file has it.
    pub fn identity(&self) -> String {
        if let Self::Url(url) = self { identity(url) } else { self.to_string() }
    }

    fn of(written: String, base: &Path) -> Self {
        let url = url::Url::parse(&written).ok().filter(|_| written.contains("://"));
        let path = local_path(&written, base);
        match url {
            // Ansible takes a page of GitHub's for the repository.
            Some(url)
                if url.host_str().is_some_and(|host| host.starts_with("github.com"))
                    && !url.path().ends_with(".tar.gz") =>
            {
                Self::Git(written)
            }
            Some(url) if ["ssh", "git"].contains(&url.scheme()) => Self::Git(written),
            Some(_) => Self::Url(written),
            None if written.starts_with("git@") => Self::Git(written),
            None if path.is_file() || (written.contains('/') && path.is_dir()) => Self::Local(written),
            None => Self::Galaxy(written),
        }
    }

    fn default_name(&self) -> String {
        match self {
            Self::Galaxy(name) => name.clone(),
            Self::Git(place) | Self::Url(place) | Self::Local(place) => {
                let place = redact(place);
                let last = place.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or(&place);
                last.trim_end_matches(".git").trim_end_matches(".tar.gz").to_owned()
            }
        }
    }
}

/// Without any login.
impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git(url) => write!(out, "git+{}", redact(url)),
            Self::Galaxy(place) | Self::Url(place) | Self::Local(place) => out.write_str(&redact(place)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(yaml: &str) -> Result<String> {
        let role = Requirement::read(&crate::yaml::parse(yaml).unwrap(), Path::new("/nowhere"))?;
        Ok(format!("{} {} {}", role.name, role.source, role.version.unwrap_or("-".into())))
    }

    #[test]
    fn reads_each_spelling() {
        let entries = [
            ("acme.web", "acme.web acme.web -"),
            ("acme.web,1.0,site", "site acme.web 1.0"),
            ("{name: acme.web, version: 2}", "acme.web acme.web 2"),
            ("{role: acme.web, port: 80}", "acme.web acme.web -"),
            ("git+https://me:secret@host/a/web.git,v1", "web git+https://host/a/web.git v1"),
            ("{src: 'git@host:web.git', scm: git}", "web git+git@host:web.git -"),
            ("{src: 'https://github.com/a/web', name: x/web}", "x/web git+https://github.com/a/web -"),
            ("https://github.company.com/a/web", "web git+https://github.company.com/a/web -"),
            ("{name: 'https://host/a+b.tar.gz?key=1'}", "a+b https://host/a+b.tar.gz -"),
        ];
        for (entry, expected) in entries {
            assert_eq!(read(entry).unwrap(), expected);
        }
    }

    #[test]
    fn refuses_a_name_that_leaves_the_roles_folder() {
        for name in ["../x", "/x", ".", "a/../.."] {
            assert!(read(&format!("{{src: acme.web, name: '{name}'}}")).is_err(), "{name}");
        }
    }
}
