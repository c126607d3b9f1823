//! The `user` module.

mod key;
mod observe;
mod plan;

use key::KeyOptions;
use observe::Observed;

use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::script;

choices! {
    enum PasswordUpdate { Always = "always", OnCreate = "on_create" }
}

parameters! {
    /// Adds, changes or removes a user's account on Linux.
    #[needs = "`useradd` and `chpasswd`, or BusyBox's `adduser`"]
    #[unsupported("authorization", "hidden", "login_class", "profile", "role")]
    #[unsupported_if_true("local")]
    pub struct User {
        /// The user.
        #[aliases("user")]
        name: String,
        /// Whether the account should exist.
        state: Presence = "present",
        /// Its number.
        uid: Option<u32>,
        /// Allow a number that another user has.
        non_unique: bool = false,
        /// The primary group.
        group: Option<String>,
        /// The other groups. An empty value removes the user from all.
        groups: Option<Vec<String>>,
        /// Add `groups` to those that the user has.
        append: bool = false,
        /// The description, usually the person's name.
        comment: Option<String>,
        /// The home folder.
        home: Option<HostPath>,
        /// Make the home folder if it is missing.
        #[aliases("createhome")]
        create_home: bool = true,
        /// Move the old home folder when `home` changes.
        move_home: bool = false,
        /// The folder that a new home is copied from.
        skeleton: Option<String>,
        /// The umask for a new home.
        umask: Option<String>,
        /// The login shell.
        shell: Option<HostPath>,
        /// Make a new account a system account.
        system: bool = false,
        /// The lowest number for a new account.
        uid_min: Option<u32>,
        /// The highest number for a new account.
        uid_max: Option<u32>,
        /// The SELinux user of a new account, on a host with SELinux.
        seuser: Option<String>,
        /// The hash of the password, as `password_hash` makes it.
        #[secret]
        password: Option<String>,
        /// Whether to set the password of an account that exists.
        update_password: PasswordUpdate = "always",
        /// Lock or unlock the password.
        password_lock: Option<bool>,
        /// When the account expires, in seconds since 1970. A negative number means never.
        expires: Option<f64>,
        /// The fewest days between changes of password.
        password_expire_min: Option<i64>,
        /// The most days between changes of password.
        password_expire_max: Option<i64>,
        /// The days of warning before the password expires.
        password_expire_warn: Option<i64>,
        /// The days from the password's expiry until the account is disabled.
        password_expire_account_disable: Option<i64>,
        /// With `state: absent`, also remove the home folder and mail.
        remove: bool = false,
        /// Remove a user who is logged in, or replace an existing SSH key.
        force: bool = false,
        /// Use libuser's programs. Only `false` is built in.
        #[name = "local"]
        _local: bool = false,
        key: KeyOptions,
    }
}

const NOT_HASHED: &str = "The input password appears not to have been hashed. \
    The 'password' argument must be encrypted for this module to work properly.";

const HAS_SELINUX: &str = "[ -e /sys/fs/selinux/enforce ] || [ -e /selinux/enforce ]";

impl Module for User {
    async fn run(mut self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        self.check(task)?;
        if let Some(seuser) = &self.seuser
            && !task.host.run(script(HAS_SELINUX)).await?.succeeded()
        {
            task.warn(format!(
                "`seuser: {seuser}` is passed over, because SELinux is not enabled on this host"
            ));
            self.seuser = None;
        }
        let before = self.observe(task).await?;
        // Its groups may be ones that earlier tasks would have made.
        if task.check_mode && self.state == Presence::Present && before.account.is_none() {
            return Ok(TaskResult::changed(true));
        }
        let commands = self.plan(&before)?;
        let mut outcome = TaskResult::changed(!commands.is_empty());
        let is_absent = self.state == Presence::Absent;
        if task.check_mode && outcome.changed && is_absent {
            return Ok(outcome);
        }
        let applied = task.apply(commands).await;
        let outputs = applied.map_err(|error| error.with_fields(&Map::new().with("name", &self.name)))?;
        let said = outputs.iter().map(|output| output.stderr_text()).collect::<String>();
        outcome = outcome.with("name", &self.name).with("state", self.state);
        outcome = outcome.with_some("stderr", Some(said).filter(|said| !said.is_empty()));
        outcome = outcome.with_all(&self.settings_used(before.account.is_some()));
        if is_absent {
            return Ok(outcome);
        }
        let after = if outputs.is_empty() { before } else { self.observe(task).await? };
        let Some(account) = &after.account else { return Ok(outcome) };
        let outcome = outcome
            .with("uid", account.uid)
            .with("group", account.gid)
            .with("comment", &account.comment)
            .with("home", account.home.as_str())
            .with("shell", &account.shell)
            .with("groups", after.memberships(&self.name).join(","));
        self.key.provide(task, account, self.force, outcome).await
    }
}

impl User {
    fn check(&self, task: &ModuleContext) -> Result<()> {
        if self.append && self.groups.is_none() {
            task.old_usage("`append` needs `groups`", "leave `append` out")?;
        }
        match self.password.as_deref() {
            // Either would let the text reach another field or account in `chpasswd`'s input.
            Some(hash) if hash.contains([':', '\n']) => {
                return Err(Diagnostic::new("`password` holds a colon or a line break, so it is not a hash")
                    .hint("make one with the `password_hash` filter"));
            }
            Some(hash) if !looks_hashed(hash) => task.warn(NOT_HASHED),
            _ => {}
        }
        Ok(())
    }

    async fn observe(&self, task: &ModuleContext) -> Result<Observed> {
        let groups: Vec<_> = self.other_groups().chain(self.group.as_deref()).collect();
        Observed::read(task, &self.name, &groups, self.home.as_deref()).await
    }

    fn settings_used(&self, existed: bool) -> Map {
        let fields = match (self.state, existed) {
            (Presence::Absent, false) => return Map::new(),
            (Presence::Absent, true) => {
                return Map::new().with("force", self.force).with("remove", self.remove);
            }
            (Presence::Present, false) => {
                Map::new().with("system", self.system).with("create_home", self.create_home)
            }
            (Presence::Present, true) => {
                Map::new().with("append", self.append).with("move_home", self.move_home)
            }
        };
        let Some(password) = &self.password else { return fields };
        let fields = fields.with("password", "NOT_LOGGING_PASSWORD");
        if looks_hashed(password) { fields } else { fields.with("warnings", Value::list([NOT_HASHED])) }
    }

    fn other_groups(&self) -> impl Iterator<Item = &str> {
        let names = self.groups.iter().flatten().flat_map(|names| names.split(','));
        names.map(str::trim).filter(|name| !name.is_empty())
    }
}

fn looks_hashed(password: &str) -> bool {
    let hash = password.trim_start_matches(['!', '*']);
    match hash.split('$').collect::<Vec<_>>()[..] {
        [whole] => [0, 13].contains(&whole.len()),
        ["", "1", .., digest] => digest.len() == 22,
        ["", "5" | "y", .., digest] => digest.len() == 43,
        ["", "6", .., digest] => digest.len() == 86,
        ref fields => fields.len() > 3,
    }
}
