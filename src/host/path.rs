//! A path on a host.

use std::fmt;
use std::ops::Deref;

/// A path on the machine that a task acts on. It is taken literally: see `Host::expand_path`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct HostPath(String);

impl HostPath {
    pub fn new(path: impl Into<String>) -> Self {
        Self(path.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// As Python's `os.path.join`: an absolute `name` replaces the path.
    pub fn join(&self, name: &str) -> Self {
        if name.starts_with('/') || self.0.is_empty() {
            Self::new(name)
        } else if self.0.ends_with('/') {
            Self(format!("{self}{name}"))
        } else {
            Self(format!("{self}/{name}"))
        }
    }

    /// The folder that holds the path: `.` for a bare name.
    pub fn parent(&self) -> Self {
        match self.0.trim_end_matches('/').rsplit_once('/') {
            Some((folder, _)) if !folder.trim_end_matches('/').is_empty() => {
                Self::new(folder.trim_end_matches('/'))
            }
            _ if self.0.starts_with('/') => Self::new("/"),
            _ => Self::new("."),
        }
    }

    /// The last component.
    pub fn name(&self) -> &str {
        self.0.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    /// A name for a backup made now, in Ansible's layout.
    pub fn backup_name(&self) -> Self {
        let now = jiff::ZonedDateTime::now();
        // Ansible puts its module's process id here, which tells two backups within a second apart.
        let serial = now.subsec_nanosecond() / 1000;
        Self(format!("{self}.{serial}.{}~", now.strftime("%Y-%m-%d@%H:%M:%S")))
    }
}

impl Deref for HostPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for HostPath {
    fn from(path: &str) -> Self {
        Self::new(path)
    }
}

impl From<String> for HostPath {
    fn from(path: String) -> Self {
        Self(path)
    }
}

impl From<&HostPath> for HostPath {
    fn from(path: &HostPath) -> Self {
        path.clone()
    }
}

impl fmt::Display for HostPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_into_parent_and_name() {
        for (path, parent, name) in [("/a/b/", "/a", "b"), ("/a", "/", "a"), ("a", ".", "a"), ("/", "/", "")]
        {
            let path = HostPath::new(path);
            assert_eq!((path.parent().as_str(), path.name()), (parent, name));
        }
    }
}
