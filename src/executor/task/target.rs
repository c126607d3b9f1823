//! Where a task runs and as whom: variables win over keywords, and keywords over settings.

use std::sync::Arc;

use super::TaskExecutor;
use super::item::ItemContext;
use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Result};
use crate::executor::HostName;
use crate::host::{Become, Container, Engine, Secret, SshOptions, Target, Transport, split_words};
use crate::playbook::Keyword;
use crate::plugins::{ConnectionPlugin, PluginLoader};
use crate::project::Keywords;
use crate::template::Context;
use crate::value::{Map, Text, Value};
use crate::vars::{Layer, Precedence, Variables};

// Of two spellings that are both set, the first here wins.
const ADDRESS: &[&str] = &["ansible_ssh_host", "ansible_host"];
const PORT: &[&str] = &["ansible_ssh_port", "ansible_port"];
const USER: &[&str] = &["ansible_ssh_user", "ansible_user"];
const KEY: &[&str] = &["ansible_ssh_private_key_file", "ansible_private_key_file"];
const PASSWORD: &[&str] = &["ansible_ssh_password", "ansible_ssh_pass", "ansible_password"];

#[derive(Clone)]
pub struct Delegate {
    pub name: HostName,
    /// As written, which for the controller may be any of its names.
    written: String,
    /// The task's variables as the delegate has them.
    pub context: Context,
}

impl Delegate {
    pub fn label(&self, with_address: bool) -> String {
        let address = self.context.variable("ansible_host").ok().flatten().map(|address| address.to_string());
        match address.filter(|address| with_address && **address != *self.name) {
            Some(address) => format!("{}({address})", self.written),
            None => self.written.clone(),
        }
    }
}

/// The three sources of a connection's options.
struct Options<'a> {
    variables: &'a Context,
    keywords: Keywords<'a>,
    settings: &'a Settings,
    plugins: &'a PluginLoader,
}

impl TaskExecutor {
    pub(super) fn delegate(&self, own: &Variables, item: &Arc<Map>) -> Result<Option<Delegate>> {
        if self.task().is_include() || self.task().level.settings(Keyword::DelegateTo).next().is_none() {
            return Ok(None);
        }
        let context = self.context(self.with_connection_defaults(own.clone(), None));
        let Some(name) = self.delegate_to(&context)? else { return Ok(None) };
        let known =
            self.batch().run.project.variables.known_name(&name).unwrap_or_else(|| name.as_str().into());
        if known == self.host {
            return Ok(None);
        }
        // As in Ansible, the delegate's own variables still see the task's host under this name.
        let item = Map::clone(item).with("inventory_hostname", &self.host);
        let variables = self.variables(&known)?.with(Layer::new(Precedence::Item, item));
        Ok(Some(Delegate { name: known, written: name, context: self.context(variables) }))
    }

    pub fn delegate_to(&self, context: &Context) -> Result<Option<String>> {
        self.keywords(context).text(Keyword::DelegateTo)
    }

    pub(super) fn target(&self, pass: &ItemContext<'_>) -> Result<Target> {
        let delegate = pass.delegate.as_ref();
        let (name, variables) =
            delegate.map_or((&self.host, &pass.context), |delegate| (&delegate.name, &delegate.context));
        self.target_of(name, variables, &pass.context)
    }

    /// `variables` are those of the host to reach; `own` those of the task's host, for the keywords.
    pub fn target_of(&self, name: &HostName, variables: &Context, own: &Context) -> Result<Target> {
        let project = &self.batch().run.project;
        let options = Options {
            variables,
            keywords: self.keywords(own),
            settings: &project.settings,
            plugins: &project.plugins,
        };
        let connection = options.text(&["ansible_connection"], Some(Keyword::Connection))?;
        let connection = connection.as_deref().unwrap_or(&options.settings.connection);
        let user =
            options.text(USER, Some(Keyword::RemoteUser))?.or_else(|| options.settings.remote_user.clone());
        let (transport, user) = match options.plugins.connection(connection)? {
            ConnectionPlugin::Local => (self.controller().transport, local_user()),
            ConnectionPlugin::Ssh => (Transport::Ssh(Box::new(options.ssh(name, user.clone())?)), user),
            ConnectionPlugin::Docker => {
                (options.container(Engine::Docker, "docker", name, user.clone())?, user)
            }
            ConnectionPlugin::Podman => {
                (options.container(Engine::Podman, "podman", name, user.clone())?, user)
            }
            ConnectionPlugin::Kubectl => (options.pod(name)?, None),
        };
        let is_needed = |become_: &Become| {
            options.settings.become_allow_same_user || user.as_ref() != Some(&become_.user)
        };
        Ok(Target { name: Arc::clone(name), transport, become_: options.become_()?.filter(is_needed) })
    }

    pub(super) fn controller(&self) -> Target {
        let folder = Some(self.task().level.playbook_dir.to_path_buf());
        Target { name: Arc::clone(&self.host), transport: Transport::Local { folder }, become_: None }
    }

    /// Templates may read `ansible_user` and the like even where only a keyword or a flag sets them.
    pub(super) fn with_connection_defaults(
        &self,
        variables: Variables,
        delegate: Option<&Delegate>,
    ) -> Variables {
        let settings = &self.batch().run.project.settings;
        let keyword = |keyword| {
            self.task().level.settings(keyword).next()?;
            self.keywords(&self.context(variables.clone())).value(keyword).ok().flatten()
        };
        let defined = |name: &&str| match delegate {
            Some(delegate) => delegate.context.variable(name).ok().flatten(),
            None => variables.raw(name),
        };
        let mut defaults = Map::new()
            .with("ansible_timeout", settings.timeout)
            .with("ansible_shell_executable", &settings.executable);
        if let Some(delegate) = delegate {
            // The name may be data, so it must not become part of the template's source.
            let lazily = Text::trusted("{{ hostvars[_delegate] | default({}) }}");
            defaults.set("ansible_delegated_vars", Map::new().with(&delegate.written, lazily));
            defaults.set("_delegate", &delegate.name);
        }
        let mut offer = |names: &[&str], otherwise: Option<Value>| {
            if let Some(value) = names.iter().find_map(defined).or(otherwise) {
                names.iter().for_each(|name| defaults.set(*name, &value));
            }
        };
        offer(
            &["ansible_connection"],
            keyword(Keyword::Connection).or_else(|| Some((&settings.connection).into())),
        );
        offer(ADDRESS, Some(delegate.map_or(&self.host, |delegate| &delegate.name).into()));
        offer(USER, keyword(Keyword::RemoteUser).or_else(|| settings.remote_user.as_ref().map(Value::from)));
        offer(PORT, keyword(Keyword::Port).or_else(|| settings.remote_port.map(Value::from)));
        offer(KEY, settings.private_key_file.as_deref().map(Value::from));
        variables.with(Layer::new(Precedence::ConnectionDefaults, defaults))
    }
}

fn local_user() -> Option<String> {
    if rustix::process::geteuid().is_root() { Some("root".into()) } else { std::env::var("USER").ok() }
}

impl Options<'_> {
    fn value(&self, names: &[impl AsRef<str>], keyword: Option<Keyword>) -> Result<Option<Value>> {
        for name in names {
            match self.variables.variable(name.as_ref())? {
                None | Some(Value::Null | Value::Omit) => {}
                value => return Ok(value),
            }
        }
        keyword.map_or(Ok(None), |keyword| self.keywords.value(keyword))
    }

    fn text(&self, names: &[impl AsRef<str>], keyword: Option<Keyword>) -> Result<Option<String>> {
        Ok(self.value(names, keyword)?.map(|value| value.to_string()).filter(|text| !text.is_empty()))
    }

    fn typed<T>(
        &self,
        names: &[&str],
        keyword: Option<Keyword>,
        convert: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.value(names, keyword)? else { return Ok(None) };
        let name = names.last().copied().unwrap_or_default();
        convert(&value)
            .map(Some)
            .ok_or_else(|| Diagnostic::new(format!("{value:?} is not a valid `{name}`")).at(value.origin()))
    }

    fn number<T: std::str::FromStr>(&self, names: &[&str], keyword: Option<Keyword>) -> Result<Option<T>> {
        self.typed(names, keyword, |value| value.to_string().trim().parse().ok())
    }

    fn ssh(&self, name: &str, user: Option<String>) -> Result<SshOptions> {
        let settings = self.settings;
        let mut arguments = Vec::new();
        for (variable, setting) in [
            ("ansible_ssh_args", &settings.ssh_args),
            ("ansible_ssh_common_args", &settings.ssh_common_args),
            ("ansible_ssh_extra_args", &settings.ssh_extra_args),
        ] {
            arguments.extend(
                self.value(&[variable], None)?.map(|value| value.to_string()).or_else(|| setting.clone()),
            );
        }
        let checking = ["ansible_ssh_host_key_checking", "ansible_host_key_checking"];
        Ok(SshOptions {
            address: self.text(ADDRESS, None)?.unwrap_or_else(|| name.into()),
            port: self.number(PORT, Some(Keyword::Port))?.or(settings.remote_port),
            password: self.text(PASSWORD, None)?.or_else(|| settings.connection_password.clone()).map(Secret),
            private_key_file: self
                .text(KEY, None)?
                .or_else(|| Some(settings.private_key_file.as_ref()?.display().to_string())),
            host_key_checking: self
                .typed(&checking, None, Value::to_switch)?
                .unwrap_or(settings.host_key_checking),
            timeout: self
                .number(&["ansible_ssh_timeout", "ansible_timeout"], None)?
                .unwrap_or(settings.timeout),
            retries: self
                .number(&["ansible_ssh_retries"], None)?
                .unwrap_or(u32::try_from(settings.ssh_retries).unwrap_or(u32::MAX)),
            executable: self
                .text(&["ansible_ssh_executable"], None)?
                .unwrap_or_else(|| settings.ssh_executable.clone()),
            user,
            arguments,
        })
    }

    fn extra_words(&self, engine: &str) -> Result<Vec<String>> {
        self.text(&[format!("ansible_{engine}_extra_args")], None)?
            .map_or(Ok(Vec::new()), |words| split_words(&words))
    }

    fn container(&self, engine: Engine, prefix: &str, name: &str, user: Option<String>) -> Result<Transport> {
        let address = self.text(&[format!("ansible_{prefix}_host"), "ansible_host".into()], None)?;
        Ok(Transport::Container(Container {
            engine,
            name: address.unwrap_or_else(|| name.into()),
            user: self.text(&[format!("ansible_{prefix}_user")], None)?.or(user),
            arguments: self.extra_words(prefix)?,
            part: None,
        }))
    }

    fn pod(&self, name: &str) -> Result<Transport> {
        let mut arguments = self.extra_words("kubectl")?;
        for option in ["namespace", "context", "kubeconfig"] {
            let value = self.text(&[format!("ansible_kubectl_{option}")], None)?;
            arguments.extend(value.map(|value| format!("--{option}={value}")));
        }
        Ok(Transport::Container(Container {
            engine: Engine::Kubectl,
            name: self.text(&["ansible_kubectl_pod", "ansible_host"], None)?.unwrap_or_else(|| name.into()),
            user: None,
            arguments,
            part: self.text(&["ansible_kubectl_container"], None)?,
        }))
    }

    fn become_(&self) -> Result<Option<Become>> {
        let settings = self.settings;
        if !self
            .typed(&["ansible_become"], Some(Keyword::Become), Value::to_switch)?
            .unwrap_or(settings.become_enabled)
        {
            return Ok(None);
        }
        let name = self
            .text(&["ansible_become_method"], Some(Keyword::BecomeMethod))?
            .unwrap_or_else(|| settings.become_method.clone());
        let method = self.plugins.become_method(&name)?;
        let spellings = |option: &str| {
            [format!("ansible_{}_{option}", method.name()), format!("ansible_become_{option}")]
        };
        let password = self.text(&[spellings("pass"), spellings("password")].concat(), None)?;
        Ok(Some(Become {
            method,
            user: self
                .text(&spellings("user"), Some(Keyword::BecomeUser))?
                .unwrap_or_else(|| settings.become_user.clone()),
            password: password.or_else(|| settings.become_password.clone()).map(Secret),
            executable: self
                .text(&spellings("exe"), Some(Keyword::BecomeExe))?
                .or_else(|| settings.become_exe.clone()),
            flags: self
                .text(&spellings("flags"), Some(Keyword::BecomeFlags))?
                .or_else(|| settings.become_flags.clone()),
        }))
    }
}
