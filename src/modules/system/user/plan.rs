//! Decides which commands give a user the wanted account.

use super::observe::Observed;
use super::{PasswordUpdate, User};
use crate::host::Command;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::system::accounts::{Account, AccountTools};
use crate::modules::tools::{Options, not_built_in, script, spelled, tool};
use crate::value::to_bytes;

/// Fields of a line in `/etc/shadow`.
const MINIMUM: usize = 3;
const MAXIMUM: usize = 4;
const WARNING: usize = 5;
const INACTIVE: usize = 6;
const EXPIRY: usize = 7;

const DAY: f64 = 86400.0;

/// Homes that stand for having none.
const PLACEHOLDERS: [&str; 3] = ["/nonexistent", "/dev/null", "/var/empty"];

/// Sets a password field that holds no hash. `chpasswd` refuses most of those since shadow 4.19.
/// It is still tried first, in case the text is a password that somebody forgot to hash.
const SET_MARK: &str = r#"IFS= read -r line
printf '%s\n' "$line" | chpasswd -e 2>/dev/null || exec usermod -p "${line#*:}" -- "${line%%:*}""#;

/// The length of a DES hash.
const SHORTEST_HASH: usize = 13;

/// Makes the home `$2` for the user `$1` from the skeleton `$3`, with the mode that `useradd` would give it.
/// `usermod -m` may have just put it there.
const MAKE_HOME: &str = r#"set -e
[ ! -e "$2" ] || exit 0
setting() { sed -n "s/^$1[[:space:]]\{1,\}\([0-7]\{1,\}\).*/\1/p" /etc/login.defs 2>/dev/null || :; }
mode=$(setting HOME_MODE) mask=$(setting UMASK)
mkdir -p -- "$2"
[ ! -d "$3" ] || cp -pRP -- "$3/." "$2"
chown -hR -- "$(id -u -- "$1"):$(id -g -- "$1")" "$2"
chmod "${mode:-$(printf %o $((0777 & ~0${mask:-22})))}" -- "$2""#;

/// BusyBox has no `usermod`. The new values of the fields come in the environment.
const EDIT_PASSWD: &str = r#"awk -F: -v OFS=: '$1 == ENVIRON["name"] {
  for (n = 3; n <= 7; n++) if (("field" n) in ENVIRON) $n = ENVIRON["field" n]
} 1' /etc/passwd >/etc/passwd+ && chmod 644 /etc/passwd+ && mv /etc/passwd+ /etc/passwd"#;

impl User {
    pub(super) fn plan(&self, host: &Observed) -> Result<Vec<Command>> {
        let mut commands = match (self.state, &host.account) {
            (Presence::Absent, account) => {
                return Ok(account.iter().map(|_| self.deletion(host.tools)).collect());
            }
            (Presence::Present, None) => self.creation(host)?,
            (Presence::Present, Some(account)) => self.modification(host, account)?,
        };
        commands.extend(self.password_change(host));
        commands.extend(self.ageing(host));
        Ok(commands)
    }

    fn about_me(&self, command: Command) -> Command {
        command.args(["--", &self.name])
    }

    /// The command, unless it has no options and so would change nothing.
    fn unless_idle(&self, command: Command) -> Option<Command> {
        spelled(&command).contains(' ').then(|| self.about_me(command))
    }

    fn deletion(&self, tools: AccountTools) -> Command {
        self.about_me(match tools {
            AccountTools::Shadow => tool(["userdel"]).flag("-f", self.force).flag("-r", self.remove),
            AccountTools::BusyBox => tool(["deluser"]).flag("--remove-home", self.remove),
        })
    }

    fn group_names<'a>(&self, host: &'a Observed) -> Result<Vec<&'a str>> {
        self.other_groups().map(|key| Ok(host.group(key)?.name.as_str())).collect()
    }

    fn expiry_day(&self) -> Option<i64> {
        self.expires.map(|seconds| if seconds < 0.0 { -1 } else { (seconds / DAY) as i64 })
    }

    fn creation(&self, host: &Observed) -> Result<Vec<Command>> {
        let primary = self.group.as_deref().map(|key| host.group(key)).transpose()?.map(|group| &group.name);
        let others = self.group_names(host)?;
        let parent = self
            .home
            .iter()
            .filter(|_| self.create_home)
            .map(|home| tool(["mkdir", "-p", "--", &home.parent()]));
        let skeleton = self.skeleton.as_ref().filter(|_| self.create_home);
        if host.tools == AccountTools::BusyBox {
            self.check_for_busybox()?;
            let adduser = tool(["adduser", "-D"])
                .option("-u", self.uid)
                .option("-G", primary)
                .option("-g", self.comment.as_ref())
                .option("-h", self.home.as_ref())
                .option("-s", self.shell.as_ref())
                .option("-k", skeleton)
                .flag("-H", !self.create_home)
                .flag("-S", self.system);
            let joins = others.iter().map(|group| tool(["addgroup", &self.name, group]));
            return Ok(parent.chain([self.about_me(adduser)]).chain(joins).collect());
        }
        let useradd = tool(["useradd", if self.create_home { "-m" } else { "-M" }])
            .option("-u", self.uid)
            .flag("-o", self.non_unique && self.uid.is_some())
            .option("-g", primary)
            .flag("-N", primary.is_none() && host.groups.iter().any(|group| group.name == self.name))
            .option("-G", (!others.is_empty()).then(|| others.join(",")))
            .option("-c", self.comment.as_ref())
            .option("-d", self.home.as_ref())
            .option("-s", self.shell.as_ref())
            .option("-e", self.expiry_day().map(expiry_date))
            .option("-f", self.password_expire_account_disable)
            .option("-k", skeleton)
            .option("-K", self.umask.as_ref().map(|umask| format!("UMASK={umask}")))
            .option("-K", self.uid_min.map(|uid| format!("UID_MIN={uid}")))
            .option("-K", self.uid_max.map(|uid| format!("UID_MAX={uid}")))
            .option("-Z", self.seuser.as_ref())
            .flag("-r", self.system);
        Ok(parent.chain([self.about_me(useradd)]).collect())
    }

    fn check_for_busybox(&self) -> Result<()> {
        let asked = [
            ("expires", self.expires.is_some()),
            ("move_home", self.move_home),
            ("non_unique", self.non_unique),
            ("password_expire_account_disable", self.password_expire_account_disable.is_some()),
            ("seuser", self.seuser.is_some()),
            ("uid_max", self.uid_max.is_some()),
            ("uid_min", self.uid_min.is_some()),
            ("umask", self.umask.is_some()),
        ];
        let refused = asked.into_iter().find(|(_, is_given)| *is_given);
        refused
            .map_or(Ok(()), |(name, _)| Err(not_built_in(format_args!("`{name}` with BusyBox's `adduser`"))))
    }

    fn modification(&self, host: &Observed, account: &Account) -> Result<Vec<Command>> {
        let gid = self.group.as_deref().map(|key| host.group(key)).transpose()?.map(|group| group.gid);
        let new_home = self.home.as_ref().filter(|home| **home != account.home);
        // In the order of their fields in /etc/passwd.
        let fields = [
            ("-u", self.uid.filter(|uid| *uid != account.uid).map(|uid| uid.to_string())),
            ("-g", gid.filter(|gid| *gid != account.gid).map(|gid| gid.to_string())),
            ("-c", self.comment.clone().filter(|comment| *comment != account.comment)),
            ("-d", new_home.map(HostPath::to_string)),
            ("-s", self.shell.as_deref().filter(|shell| *shell != account.shell).map(String::from)),
        ];
        let (wanted, current) = (self.group_names(host)?, host.memberships(&self.name));
        let join: Vec<_> = wanted.iter().filter(|group| !current.contains(group)).collect();
        let is_exact = self.groups.is_some() && !self.append;
        let leave: Vec<_> = current.iter().filter(|group| is_exact && !wanted.contains(group)).collect();
        let mut commands = Vec::new();
        if host.tools == AccountTools::BusyBox {
            self.check_for_busybox()?;
            commands.extend(self.passwd_edit(fields.map(|(_, value)| value))?);
            commands.extend(join.iter().map(|group| tool(["addgroup", &self.name, group])));
            commands.extend(leave.iter().map(|group| tool(["delgroup", &self.name, group])));
        } else {
            let regroup = !join.is_empty() || !leave.is_empty();
            let usermod = tool(["usermod"])
                .flag("-o", self.non_unique && self.uid.is_some_and(|uid| uid != account.uid))
                .flag("-m", self.move_home && new_home.is_some())
                .flag("-a", regroup && self.append)
                .option("-G", regroup.then(|| wanted.join(",")))
                .option("-e", self.expiry_day().filter(|day| *day != host.days(EXPIRY)).map(expiry_date))
                .option(
                    "-f",
                    self.password_expire_account_disable.filter(|days| *days != host.days(INACTIVE)),
                );
            commands.extend(
                self.unless_idle(
                    fields.into_iter().fold(usermod, |all, (flag, value)| all.option(flag, value)),
                ),
            );
        }
        let home = self.home.as_ref().unwrap_or(&account.home);
        if self.create_home && !host.has_home && !PLACEHOLDERS.contains(&home.as_str()) {
            commands.push(script(MAKE_HOME).args([
                &self.name,
                &**home,
                self.skeleton.as_deref().unwrap_or("/etc/skel"),
            ]));
        }
        Ok(commands)
    }

    fn passwd_edit(&self, values: [Option<String>; 5]) -> Result<Option<Command>> {
        if let Some(value) = values.iter().flatten().find(|value| value.contains([':', '\n'])) {
            return Err(Diagnostic::new(format!("{value:?} cannot be a field of /etc/passwd")));
        }
        let given: Vec<_> =
            (3..).zip(values).filter_map(|(field, value)| Some((format!("field{field}"), value?))).collect();
        let edit = script(EDIT_PASSWD).env("name", &self.name);
        Ok((!given.is_empty())
            .then(|| given.into_iter().fold(edit, |edit, (name, value)| edit.env(name, value))))
    }

    /// The hash goes through standard input: `useradd -p` would show it to every user of the host.
    fn password_change(&self, host: &Observed) -> Option<Command> {
        let is_new = host.account.is_none();
        let differs = |hash: &&str| hash.trim_start_matches('!') != host.password().trim_start_matches('!');
        let updates = self.update_password == PasswordUpdate::Always;
        if let Some(hash) = self.password.as_deref().filter(|hash| is_new || updates && differs(hash)) {
            let lock = if self.password_lock == Some(true) { "!" } else { "" };
            let is_mark = hash.trim_matches(['!', '*']).len() < SHORTEST_HASH;
            let setter = if is_mark && host.tools == AccountTools::Shadow {
                script(SET_MARK)
            } else {
                tool(["chpasswd", "-e"])
            };
            return Some(setter.stdin(to_bytes(&format!("{}:{lock}{hash}\n", self.name))));
        }
        let lock = self.password_lock.filter(|lock| !is_new && *lock != host.password().starts_with('!'))?;
        Some(self.about_me(match host.tools {
            AccountTools::Shadow => tool(["usermod", if lock { "-L" } else { "-U" }]),
            AccountTools::BusyBox => tool(["passwd", if lock { "-l" } else { "-u" }]),
        }))
    }

    fn ageing(&self, host: &Observed) -> Option<Command> {
        let new = |days: Option<i64>, field| {
            days.filter(|days| host.account.is_none() || *days != host.days(field))
        };
        let chage = tool(["chage"])
            .option("-m", new(self.password_expire_min, MINIMUM))
            .option("-M", new(self.password_expire_max, MAXIMUM))
            .option("-W", new(self.password_expire_warn, WARNING));
        self.unless_idle(chage)
    }
}

/// The shadow programs take a count of days as well as a date, and nothing for never.
fn expiry_date(day: i64) -> String {
    if day < 0 { String::new() } else { day.to_string() }
}
