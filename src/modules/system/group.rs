use super::accounts::{self, AccountTools, look_up};
use crate::host::Command;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::{Options, refuse, script, tool};

parameters! {
    /// Adds, renumbers or removes a group.
    #[needs = "`groupadd`, or BusyBox's `addgroup`"]
    #[unsupported_if_true("local")]
    pub struct Group {
        /// The group.
        name: String,
        /// Whether it should exist.
        state: Presence = "present",
        /// Its number.
        gid: Option<u32>,
        /// Make a new group a system group.
        system: bool = false,
        /// Allow a number that another group has.
        non_unique: bool = false,
        /// Remove the group even if it is a user's primary group.
        force: bool = false,
        /// The lowest number for a new group.
        gid_min: Option<u32>,
        /// The highest number for a new group.
        gid_max: Option<u32>,
        /// Use libuser's programs. Only `false` is built in.
        #[name = "local"]
        _local: bool = false,
    }
}

/// BusyBox has no `groupmod`.
const RENUMBER: &str = r#"awk -F: -v OFS=: -v name="$1" -v gid="$2" '$1 == name { $3 = gid } 1' /etc/group >/etc/group+ &&
chmod 644 /etc/group+ && mv /etc/group+ /etc/group"#;

impl Module for Group {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.non_unique && self.gid.is_none() {
            return refuse("non_unique is True but all of the following are missing: gid");
        }
        let query = || look_up("group", [self.name.as_str()]);
        let gid_in =
            |output| accounts::Group::all(&output).iter().find(|it| it.name == self.name).map(|it| it.gid);
        let [tools, found] = task.probe_all([AccountTools::query(), query()]).await?;
        let mut gid = gid_in(found);
        let change = self.change(AccountTools::of(&tools)?, gid);
        let outcome = TaskResult::changed(change.is_some());
        if let Some(command) = change {
            if task.check_mode && (gid.is_none() || self.state == Presence::Absent) {
                return Ok(outcome);
            }
            let look_again = (self.state == Presence::Present).then(query);
            let applied = task.apply([command].into_iter().chain(look_again).collect()).await;
            if let Some(found) =
                applied.map_err(|error| error.with_fields(&Map::new().with("name", &self.name)))?.pop()
            {
                gid = gid_in(found);
            }
        }
        let outcome = outcome.with("name", &self.name).with("state", self.state);
        Ok(outcome.with_some("system", gid.map(|_| self.system)).with_some("gid", gid))
    }
}

impl Group {
    fn change(&self, tools: AccountTools, current: Option<u32>) -> Option<Command> {
        let command = match (self.state, current, tools) {
            (Presence::Absent, None, _) => return None,
            (Presence::Absent, _, AccountTools::Shadow) => tool(["groupdel"]).flag("-f", self.force),
            (Presence::Absent, _, AccountTools::BusyBox) => tool(["delgroup"]),
            (_, None, AccountTools::Shadow) => tool(["groupadd"])
                .option("-g", self.gid)
                .flag("-o", self.non_unique)
                .flag("-r", self.system)
                .option("-K", self.gid_min.map(|gid| format!("GID_MIN={gid}")))
                .option("-K", self.gid_max.map(|gid| format!("GID_MAX={gid}"))),
            (_, None, AccountTools::BusyBox) => {
                tool(["addgroup"]).option("-g", self.gid).flag("-S", self.system)
            }
            _ if self.gid.is_none() || self.gid == current => return None,
            (.., AccountTools::Shadow) => {
                tool(["groupmod"]).option("-g", self.gid).flag("-o", self.non_unique)
            }
            (.., AccountTools::BusyBox) => {
                return Some(script(RENUMBER).arg(&self.name).arg(self.gid?.to_string()));
            }
        };
        Some(command.args(["--", &self.name]))
    }
}
