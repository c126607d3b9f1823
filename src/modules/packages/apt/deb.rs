//! Installs `.deb` files.

use super::catalog::{Database, field};
use super::{Apt, State, report};
use crate::modules::packages::versions;
use crate::modules::prelude::*;
use crate::modules::scratch::Scratch;
use crate::modules::tools::{Options, refuse, script, tool};

/// `apt-get` knows a file by its path and its ending.
const LINK: &str = r#"case $1 in /*) ln -s "$1" "$2" ;; *) ln -s "$PWD/$1" "$2" ;; esac"#;

impl Apt {
    pub(super) async fn install_files(&self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.state != State::Present {
            return refuse("deb only supports state=present");
        }
        let scratch = Scratch::new(task, None).await?;
        let outcome = self.install_through(task, &scratch).await;
        scratch.close(task, outcome).await
    }

    async fn install_through(&self, task: &ModuleContext, scratch: &Scratch) -> ModuleResult<TaskResult> {
        let database = Database::read(task).await?;
        let (mut files, mut has_dependencies) = (Vec::new(), false);
        for (index, source) in self.deb.iter().flat_map(|sources| sources.split(',')).enumerate() {
            let name = format!("{index}.deb");
            let is_remote = source.contains("://");
            let path =
                if is_remote { scratch.download(task, source, &name, true).await? } else { source.into() };
            let control = task.query(tool(["dpkg-deb", "--field", "--", &path])).await?;
            if self.is_wanted(&control, &database)? {
                if !is_remote {
                    task.require(script(LINK).args([source, &scratch.0.join(&name)])).await?;
                }
                has_dependencies |=
                    ["Depends", "Pre-Depends", "Recommends"].iter().any(|it| field(&control, it).is_some());
                files.push(scratch.0.join(&name).to_string());
            }
        }
        if files.is_empty() {
            return Ok(TaskResult::ok().with("stdout", "").with("stderr", ""));
        }
        // Each file is wanted, even if dpkg has begun on that version.
        let command = if has_dependencies && !self.force {
            let apt_get =
                self.apt_get(task).flag("--no-install-recommends", self.install_recommends.is_none());
            apt_get.args(["-o", "APT::Sandbox::User=root", "--no-remove", "--reinstall", "install"])
        } else {
            let dpkg = self.installer("dpkg").args(self.dpkg_flags()).flag("--simulate", task.check_mode);
            dpkg.flag("--force-all", self.force).arg("-i")
        };
        Ok(report(task, &self.transact(task, command.args(files)).await?, true))
    }

    fn is_wanted(&self, control: &str, database: &Database) -> ModuleResult<bool> {
        let [name, version, architecture] =
            ["Package", "Version", "Architecture"].map(|it| field(control, it).unwrap_or_default());
        match database
            .installed(&format!("{name}:{architecture}"))
            .map(|local| versions::debian(version, &local.version))
        {
            Some(order) if order.is_lt() && !self.force && !self.allow_downgrade => {
                refuse("A later version is already installed")
            }
            Some(order) => Ok(order.is_ne()),
            None => Ok(!self.only_upgrade),
        }
    }
}
