//! Reads the host's users and groups.

use crate::diagnostic::Result;
use crate::host::{Command, HostPath, Output};
use crate::modules::tools::{not_built_in, script};

/// Prints the entries for some keys, or with none all entries. `getent` may be missing, or not know `shadow`.
pub fn look_up<'a>(database: &str, keys: impl IntoIterator<Item = &'a str>) -> Command {
    const LOOK_UP: &str = r#"database=$1; shift
has getent && { getent "$database" -- "$@" || getent "$database" "$@"; } 2>/dev/null && exit
[ $# -gt 0 ] || exec cat "/etc/$database"
for key; do grep -F -e "$key:" "/etc/$database"; done"#;
    script(LOOK_UP).arg(database).args(keys)
}

pub fn records(output: &Output) -> Vec<Vec<String>> {
    output.stdout_text().lines().map(|line| line.split(':').map(String::from).collect()).collect()
}

/// A script that has the home of the user `$1` in `$home`.
pub fn with_home(text: &str) -> Command {
    const HOME: &str = r#"home=$({ getent passwd "$1" || id -P -- "$1" || grep -F -e "$1:" /etc/passwd; } 2>/dev/null |
  while IFS= read -r line; do [ "${line%%:*}" != "$1" ] || { line=${line%:*}; echo "${line##*:}"; break; }; done)
"#;
    script(&format!("{HOME}{text}"))
}

#[derive(Clone, Debug, Default)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
    pub comment: String,
    pub home: HostPath,
    pub shell: String,
}

impl Account {
    /// Prints the user's entry for `find`. macOS keeps its users outside `/etc/passwd`.
    pub fn query(name: &str) -> Command {
        script(
            r#"getent passwd -- "$1" || getent passwd "$1" || id -P -- "$1" || grep -F -e "$1:" /etc/passwd"#,
        )
        .arg(name)
    }

    pub fn find(output: &Output, name: &str) -> Option<Self> {
        records(output).iter().find_map(|fields| match &fields[..] {
            [found, _, uid, gid, .., comment, home, shell] if found == name => Some(Self {
                uid: uid.parse().ok()?,
                gid: gid.parse().ok()?,
                comment: comment.clone(),
                home: HostPath::new(home),
                shell: shell.clone(),
            }),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub gid: u32,
    pub members: Vec<String>,
}

impl Group {
    pub fn all(output: &Output) -> Vec<Self> {
        let group = |fields: &Vec<String>| match &fields[..] {
            [name, _, gid, members] => Some(Self {
                name: name.clone(),
                gid: gid.parse().ok()?,
                members: members.split_terminator(',').map(String::from).collect(),
            }),
            _ => None,
        };
        records(output).iter().filter_map(group).collect()
    }
}

/// The programs that manage accounts on a host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AccountTools {
    /// `useradd` and its kin.
    #[default]
    Shadow,
    /// BusyBox's `adduser` and its kin.
    BusyBox,
}

impl AccountTools {
    pub fn query() -> Command {
        script(
            "[ -d /proc/self ] || exit; if has useradd; then echo shadow; elif has adduser; then echo busybox; fi",
        )
    }

    pub fn of(output: &Output) -> Result<Self> {
        match output.stdout_text().trim() {
            "shadow" => Ok(Self::Shadow),
            "busybox" => Ok(Self::BusyBox),
            _ => Err(not_built_in("managing accounts without Linux's `useradd` or BusyBox's `adduser`")),
        }
    }
}
