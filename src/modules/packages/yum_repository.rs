use super::settings::{settings, spell};
use crate::config::ini::{self, Section};
use crate::host::Remove;
use crate::modules::files::FileAttributes;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;

settings! {
    /// The options that dnf.conf(5) and yum.conf(5) describe.
    struct Options {
        /// The repository's URLs.
        baseurl: Vec<String>,
        /// The URL of a list of mirrors.
        mirrorlist: String,
        /// The URL of a metalink file.
        metalink: String,
        /// Whether it is used.
        enabled: bool,
        /// Check the signatures of packages.
        gpgcheck: bool,
        /// Check the signature of the metadata.
        repo_gpgcheck: bool,
        /// The URLs of its keys.
        gpgkey: Vec<String>,
        /// The URL of the key that signs its keys.
        gpgcakey: String,
        /// Packages not to take from it.
        #[aliases("excludepkgs")]
        exclude: Vec<String>,
        /// The only packages to take from it.
        includepkgs: Vec<String>,
        /// Its rank: the lowest number wins.
        priority: String,
        /// The relative cost of using it.
        cost: String,
        /// Carry on if it cannot be reached.
        skip_if_unavailable: bool,
        /// Exempt its packages from module filtering.
        module_hotfixes: bool,
        /// Keep other repositories from replacing its packages.
        protect: bool,
        /// Allow its package groups.
        enablegroups: bool,
        /// Let its server count this host.
        countme: bool,
        /// How long the metadata stays fresh.
        metadata_expire: String,
        /// Which commands accept stale metadata.
        metadata_expire_filter: String,
        /// How long the list of mirrors stays fresh.
        mirrorlist_expire: String,
        /// The order in which to try mirrors.
        failovermethod: String,
        /// The user for the server.
        username: String,
        /// Its password.
        #[secret]
        password: String,
        /// The URL of a proxy.
        proxy: String,
        /// The user for the proxy.
        proxy_username: String,
        /// Its password.
        #[secret]
        proxy_password: String,
        /// Check the server's certificate.
        #[aliases("validate_certs")]
        sslverify: bool,
        /// The authorities to trust.
        #[aliases("ca_cert")]
        sslcacert: String,
        /// The client's certificate.
        #[aliases("client_cert")]
        sslclientcert: String,
        /// Its key.
        #[aliases("client_key")]
        sslclientkey: String,
        /// Check that those files are readable.
        ssl_check_cert_permissions: bool,
        /// The bytes a second that the network can carry.
        bandwidth: String,
        /// How much of that to use.
        throttle: String,
        /// Seconds to wait for a connection.
        timeout: String,
        /// How often to try a download.
        retries: String,
        /// Whether to resolve names to IPv4 or IPv6.
        ip_resolve: String,
        /// Keep connections open.
        keepalive: bool,
        /// What HTTP caches may keep.
        http_caching: String,
        /// Download in parallel.
        r#async: bool,
        /// The largest delta to use, in percent of its package.
        deltarpm_percentage: String,
        /// The most delta metadata to fetch, in percent of the packages.
        deltarpm_metadata_percentage: String,
        /// Another file to include.
        include: String,
        /// Use the S3 plugin.
        s3_enabled: bool,
        /// The variables to show after its id.
        ui_repoid_vars: String,
    }
}

parameters! {
    /// Adds or removes a repository in a `.repo` file for dnf or yum.
    #[removed("keepcache")]
    pub struct YumRepository {
        /// The repository's id.
        name: String,
        /// Its name for people.
        description: Option<String>,
        /// Whether it should be in the file.
        state: Presence = "present",
        /// The file, without `.repo`. By default `name`.
        file: Option<String>,
        /// The folder of the file.
        reposdir: HostPath = "/etc/yum.repos.d",
        options: Options,
        attributes: FileAttributes,
    }
}

type Repositories = indexmap::IndexMap<String, Section>;

impl Module for YumRepository {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let wanted = (self.state == Presence::Present).then(|| self.section()).transpose()?;
        if !task.is_folder(&self.reposdir).await? {
            return Err(Diagnostic::new(format!("Repo directory '{}' does not exist.", self.reposdir)).into());
        }
        let path = self.reposdir.join(&format!("{}.repo", self.file.as_ref().unwrap_or(&self.name)));
        let _lock = task.lock_edits().await?;
        let file = task.read_text(&path).await?;
        let mut repositories = ini::sections(&path, file.text.as_deref().unwrap_or_default())?;
        let before = render(&repositories, "\n");
        let changed = repositories.get(&self.name) != wanted.as_ref();
        if changed {
            repositories.shift_remove(&self.name);
            repositories.extend(wanted.map(|section| (self.name.clone(), section)));
        }
        let (after, text) = (render(&repositories, "\n"), render(&repositories, "\n\t"));
        let mut outcome = TaskResult::changed(changed);
        if !repositories.is_empty() {
            let text = file.text.as_ref().filter(|_| !changed).unwrap_or(&text);
            outcome = TaskResult::changed(task.save(&file, text, &self.attributes.into()).await?.changed);
        } else if changed && !task.check_mode {
            task.host.request(Remove { path: path.clone() }).await?;
        }
        Ok(outcome
            .with("repo", self.name)
            .with("state", self.state)
            .with_diff(task.diff_of(&path, &before, &after)))
    }
}

impl YumRepository {
    fn section(&self) -> Result<Section> {
        let required =
            |what| Diagnostic::new(format!("state is present but all of the following are missing: {what}"));
        if self.options.baseurl.is_none()
            && self.options.mirrorlist.is_none()
            && self.options.metalink.is_none()
        {
            return Err(required("baseurl, mirrorlist, metalink"));
        }
        let separator = |name| if ["baseurl", "gpgkey"].contains(&name) { "\n" } else { " " };
        let mut section: Section = self
            .options
            .given()
            .map(|(name, value)| (name.into(), spell(&value, ["0", "1"], separator(name)).trim().into()))
            .collect();
        section.insert(
            "name".into(),
            self.description.as_deref().ok_or_else(|| required("description"))?.trim().into(),
        );
        section.sort_keys();
        Ok(section)
    }
}

/// In the file, a value's further lines are indented; in a diff they are not.
fn render(repositories: &Repositories, line_break: &str) -> String {
    let option =
        |(name, value): (&String, &String)| format!("{name} = {}\n", value.replace('\n', line_break));
    repositories
        .iter()
        .map(|(id, section)| format!("[{id}]\n{}\n", section.iter().map(option).collect::<String>()))
        .collect()
}
