//! What the host says of a user.

use crate::modules::prelude::*;
use crate::modules::system::accounts::{Account, AccountTools, Group, look_up, records, with_home};

#[derive(Default)]
pub struct Observed {
    pub tools: AccountTools,
    pub account: Option<Account>,
    /// The fields of its line in `/etc/shadow`; none if that cannot be read.
    pub shadow: Vec<String>,
    pub groups: Vec<Group>,
    pub has_home: bool,
}

impl Observed {
    /// `groups` and `home` are those that the task names.
    pub async fn read(task: &ModuleContext, name: &str, groups: &[&str], home: Option<&str>) -> Result<Self> {
        // A directory service may answer for a group that it leaves out of the whole list.
        let named = groups.iter().copied().chain([name]);
        let [tools, account, shadow, all_groups, named_groups, home] = task
            .probe_all([
                AccountTools::query(),
                Account::query(name),
                look_up("shadow", [name]),
                look_up("group", []),
                look_up("group", named),
                with_home(r#"[ -e "${2:-$home}" ]"#).args([name, home.unwrap_or_default()]),
            ])
            .await?;
        let shadow = records(&shadow).into_iter().find(|fields| fields.first().is_some_and(|it| it == name));
        Ok(Self {
            tools: AccountTools::of(&tools)?,
            account: Account::find(&account, name),
            shadow: shadow.unwrap_or_default(),
            groups: [Group::all(&all_groups), Group::all(&named_groups)].concat(),
            has_home: home.succeeded(),
        })
    }

    /// The group with this name or number.
    pub fn group(&self, key: &str) -> Result<&Group> {
        let by_number = self.groups.iter().find(|group| key.parse() == Ok(group.gid));
        let found = by_number.or_else(|| self.groups.iter().find(|group| group.name == key));
        found.ok_or_else(|| {
            Diagnostic::new(format!("Group {key} does not exist"))
                .hint("make it first, with the `group` module")
                .suggest(key, self.groups.iter().map(|group| group.name.as_str()))
        })
    }

    pub fn memberships(&self, user: &str) -> Vec<&str> {
        let joined = self.groups.iter().filter(|group| group.members.iter().any(|member| member == user));
        joined.map(|group| group.name.as_str()).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub fn password(&self) -> &str {
        self.shadow.get(1).map_or("", String::as_str)
    }

    /// One of the counts of days in the shadow entry; -1 if it is not set.
    pub fn days(&self, field: usize) -> i64 {
        self.shadow.get(field).and_then(|days| days.parse().ok()).unwrap_or(-1)
    }
}
