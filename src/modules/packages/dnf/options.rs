//! The parameters of `dnf` that only become options of the program.

use crate::host::Command;
use crate::modules::prelude::*;
use crate::modules::tools::{Options, script};

parameters! {
    /// How dnf is to go about a transaction.
    pub struct Transaction {
        /// Repositories to use, although they are disabled.
        enablerepo: Vec<String>,
        /// Repositories not to use.
        disablerepo: Vec<String>,
        /// Packages to leave out.
        exclude: Vec<String>,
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
        skip_broken: bool = false,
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
        /// Also remove dependencies that nothing needs any more.
        pub autoremove: bool = false,
    }
}

const PROGRAM: &str = r#"for name in dnf dnf5 yum; do ! has $name || exec $name "$@"; done; need dnf"#;

fn listed(names: &[String]) -> impl Iterator<Item = &str> {
    names.iter().flat_map(|names| names.split(',')).map(str::trim).filter(|name| !name.is_empty())
}

impl Transaction {
    pub fn root(&self) -> Option<&str> {
        Some(self.installroot.as_str()).filter(|root| *root != "/")
    }

    /// Options are given as settings where they can be, since yum, dnf and dnf5 agree on those.
    pub fn command(&self, verb: &str, is_rehearsal: bool) -> Command {
        let each = |flag: &'static str, names| listed(names).map(move |name| format!("--{flag}={name}"));
        let installs = !["remove", "autoremove", "makecache", "clean"].contains(&verb);
        let best = self.best.or(self.nobest.map(|nobest| !nobest));
        script(PROGRAM)
            .args([if is_rehearsal { "--assumeno" } else { "-y" }, verb])
            .args(each("disablerepo", &self.disablerepo).chain(each("enablerepo", &self.enablerepo)))
            .args(each("exclude", &self.exclude))
            .args(
                each("disableplugin", &self.disable_plugin).chain(each("enableplugin", &self.enable_plugin)),
            )
            .option(
                "--setopt=disable_excludes=",
                self.disable_excludes.as_ref().map(|it| it.replace("all", "*")),
            )
            .arg(if self.disable_gpg_check { "--nogpgcheck" } else { "--setopt=localpkg_gpgcheck=1" })
            .arg(format!("--setopt=clean_requirements_on_remove={}", u8::from(self.autoremove)))
            .flag("--setopt=sslverify=0", !self.sslverify)
            .flag("--setopt=install_weak_deps=0", !self.install_weak_deps)
            .option("--setopt=best=", best.map(u8::from))
            .option("--config=", self.conf_file.as_ref())
            .option("--installroot=", self.root())
            .option("--releasever=", self.releasever.as_ref())
            .flag("--cacheonly", self.cacheonly)
            .flag("--setopt=strict=0", self.skip_broken)
            .flag("--skip-broken", self.skip_broken && verb == "install")
            .flag("--allowerasing", self.allowerasing && installs)
            .flag("--downloadonly", self.download_only && installs)
            .option("--downloaddir=", self.download_dir.as_ref().filter(|_| self.download_only && installs))
    }
}
