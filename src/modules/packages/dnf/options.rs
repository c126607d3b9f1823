//! The parameters of `dnf` that only become options of the program.

use super::program::Program;
use crate::host::{Command, Output};
use crate::modules::packages::lock;
use crate::modules::prelude::*;
use crate::modules::tools::Options;

parameters! {
    /// How dnf is to go about a transaction.
    pub struct Transaction {
        /// Repositories to use, although they are disabled.
        enablerepo: Vec<String>,
        /// Repositories not to use.
        disablerepo: Vec<String>,
        /// Packages to leave out.
        pub exclude: Vec<String>,
        /// Whose configured exclusions to lift: `all`, `main` or a repository's.
        disable_excludes: Option<String>,
        /// Plugins to enable.
        enable_plugin: Vec<String>,
        /// Plugins to disable.
        disable_plugin: Vec<String>,
        /// Do not check the signatures of packages.
        disable_gpg_check: bool = false,
        /// Check the certificates of repositories.
        sslverify: bool = true,
        /// Another configuration file.
        conf_file: Option<String>,
        /// The root to install into.
        pub installroot: String = "/",
        /// The release to install from.
        releasever: Option<String>,
        /// Use only what is cached.
        cacheonly: bool = false,
        /// Leave out packages that are unavailable or cannot be installed.
        pub skip_broken: bool = false,
        /// Remove packages that are in the way.
        allowerasing: bool = false,
        /// Install the newest version or fail.
        best: Option<bool>,
        /// The opposite of `best`.
        nobest: Option<bool>,
        /// Also install weak dependencies.
        install_weak_deps: bool = true,
        /// Only download the packages.
        pub download_only: bool = false,
        /// Where to download them to.
        download_dir: Option<String>,
        /// Seconds to wait for another program's lock. By default, as long as the program itself waits.
        lock_timeout: Option<i32>,
        /// Also remove dependencies that nothing needs any more.
        pub autoremove: bool = false,
    }
}

/// What to say when the program asks whether to go ahead.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Yes,
    No,
}

fn listed(names: &[String]) -> impl Iterator<Item = &str> {
    names.iter().flat_map(|names| names.split(',')).map(str::trim).filter(|name| !name.is_empty())
}

impl Transaction {
    pub fn root(&self) -> Option<&str> {
        Some(self.installroot.as_str()).filter(|root| *root != "/")
    }

    /// The program with the options that say which packages it sees.
    pub fn command(&self, program: Program, verb: &str, answer: Answer) -> Command {
        let each = |flag: &'static str, names| listed(names).map(move |name| format!("--{flag}={name}"));
        let command = Program::command()
            .args([if answer == Answer::No { "--assumeno" } else { "-y" }, verb])
            .args(each("disablerepo", &self.disablerepo).chain(each("enablerepo", &self.enablerepo)))
            .args(each("exclude", &self.exclude))
            .args(
                each("disableplugin", &self.disable_plugin).chain(each("enableplugin", &self.enable_plugin)),
            )
            .flag("--nogpgcheck", self.disable_gpg_check)
            .flag("--setopt=sslverify=0", !self.sslverify)
            .flag("--setopt=exit_on_lock=1", self.lock_timeout.is_some())
            .option("--config=", self.conf_file.as_ref())
            .option("--installroot=", self.root())
            .option("--releasever=", self.releasever.as_ref())
            .flag("--cacheonly", self.cacheonly);
        // yum overwrites the setting with its option, even an absent one. dnf5 has only the setting.
        match (program, self.disable_excludes.as_deref()) {
            (Program::Dnf5, Some("all")) => command.arg("--setopt=disable_excludes=*"),
            (Program::Dnf5, whose) => command.option("--setopt=disable_excludes=", whose),
            (_, whose) => command.option("--disableexcludes=", whose),
        }
    }

    /// A command that adds or removes packages.
    pub fn change(&self, program: Program, verb: &str, answer: Answer) -> Command {
        let command = self
            .command(program, verb, answer)
            .arg(format!("--setopt=clean_requirements_on_remove={}", u8::from(self.autoremove)));
        if ["remove", "autoremove"].contains(&verb) {
            return command;
        }
        let folder = if self.download_only { self.download_dir.as_ref() } else { None };
        let command = command.flag("--downloadonly", self.download_only);
        let command = match program {
            // By default yum is content if any one name matched.
            Program::Yum if self.skip_broken => command.arg("--skip-broken"),
            Program::Yum => command.arg("--setopt=skip_missing_names_on_install=0"),
            Program::Dnf4 => command.flag("--setopt=strict=0", self.skip_broken),
            Program::Dnf5 => command
                .flag("--setopt=skip_broken=1", self.skip_broken)
                .flag("--setopt=skip_unavailable=1", self.skip_broken),
        };
        let command = command
            .option(if program == Program::Dnf5 { "--setopt=destdir=" } else { "--downloaddir=" }, folder);
        // Ansible's `yum` left the check of local files to yum.conf, so that a repository's own package could be installed.
        if program == Program::Yum {
            return command;
        }
        command
            .flag("--setopt=localpkg_gpgcheck=1", !self.disable_gpg_check)
            .flag("--setopt=install_weak_deps=0", !self.install_weak_deps)
            .option("--setopt=best=", self.best.or(self.nobest.map(|nobest| !nobest)).map(u8::from))
            .flag("--allowerasing", self.allowerasing)
    }

    pub async fn run(&self, task: &ModuleContext, program: Program, command: Command) -> Result<Output> {
        let seconds = self.lock_timeout.map_or(0, |seconds| seconds.max(0).unsigned_abs());
        lock::run_when_free(task, command, seconds, |output| program.met_lock(output)).await
    }
}
