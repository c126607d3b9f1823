//! Where a task runs and as whom: variables win over keywords, and keywords over settings.

use std::sync::Arc;

use crate::bridge::Bridge;
use crate::config::{ControllerPath, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::executor::HostName;
use crate::host::{
    Become, Container, Engine, HostPlugin, Secret, SshOptions, Target, Transport, split_words,
};
use crate::names::PluginKind;
use crate::playbook::Keyword;
use crate::plugins::{ConnectionPlugin, PluginLoader, Provided};
use crate::project::{Keywords, Project};
use crate::template::{Context, Variable};
use crate::value::{Map, Value, to_path};

// Of two spellings that are both set, the first here wins.
pub const ADDRESS: &[&str] = &["ansible_ssh_host", "ansible_host"];
pub const PORT: &[&str] = &["ansible_ssh_port", "ansible_port"];
pub const USER: &[&str] = &["ansible_ssh_user", "ansible_user"];
pub const KEY: &[&str] = &["ansible_ssh_private_key_file", "ansible_private_key_file"];
const PASSWORD: &[&str] = &["ansible_ssh_password", "ansible_ssh_pass", "ansible_password"];

/// The three sources of a connection's options.
struct Options<'a> {
    variables: &'a Context,
    keywords: Keywords<'a>,
    settings: &'a Settings,
    plugins: &'a PluginLoader,
    bridge: &'a Arc<Bridge>,
}

/// `variables` are those of the host to reach. The keywords are rendered with those of the task's own host.
pub fn of(name: &HostName, variables: &Context, keywords: Keywords<'_>, project: &Project) -> Result<Target> {
    let options = Options::new(variables, keywords, project);
    let connection = options.text(&["ansible_connection"], Some(Keyword::Connection))?;
    let connection = connection.as_deref().unwrap_or(&options.settings.connection);
    let user =
        options.text(USER, Some(Keyword::RemoteUser))?.or_else(|| options.settings.remote_user.clone());
    let (transport, user) = match options.plugins.connection(connection)? {
        Provided::Builtin(ConnectionPlugin::Local) => (controller(name, keywords).transport, local_user()),
        Provided::Builtin(ConnectionPlugin::Ssh) => {
            (Transport::Ssh(Box::new(options.ssh(name, user.clone())?)), user)
        }
        Provided::Builtin(ConnectionPlugin::Docker) => {
            (options.container(Engine::Docker, "docker", name, user.clone())?, user)
        }
        Provided::Builtin(ConnectionPlugin::Podman) => {
            (options.container(Engine::Podman, "podman", name, user.clone())?, user)
        }
        Provided::Builtin(ConnectionPlugin::Kubectl) => (options.pod(name)?, None),
        Provided::Python(plugin) => (options.connection_plugin(&plugin, name, user.as_ref())?, user),
    };
    let is_needed =
        |become_: &Become| options.settings.become_allow_same_user || user.as_ref() != Some(&become_.user);
    Ok(Target { name: Arc::clone(name), transport, become_: options.become_()?.filter(is_needed) })
}

/// What `of` would have for `become` if the login user were another.
pub fn wanted_become(
    variables: &Context,
    keywords: Keywords<'_>,
    project: &Project,
) -> Result<Option<Become>> {
    Options::new(variables, keywords, project).become_()
}

pub fn controller(name: &HostName, keywords: Keywords<'_>) -> Target {
    let folder = Some(keywords.level.playbook_dir.to_path_buf());
    Target { name: Arc::clone(name), transport: Transport::Local { folder }, become_: None }
}

fn local_user() -> Option<String> {
    if rustix::process::geteuid().is_root() { Some("root".into()) } else { std::env::var("USER").ok() }
}

impl<'a> Options<'a> {
    fn new(variables: &'a Context, keywords: Keywords<'a>, project: &'a Project) -> Self {
        let Project { settings, plugins, bridge, .. } = project;
        Self { variables, keywords, settings, plugins, bridge }
    }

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
            control_path: self
                .text(&["ansible_control_path"], None)?
                .or_else(|| settings.control_path.clone()),
            control_folder: match self.text(&["ansible_control_path_dir"], None)? {
                Some(folder) => ControllerPath::new(to_path(&folder)).to_path_buf(),
                None => settings.control_path_dir.clone(),
            },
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

    fn connection_plugin(&self, plugin: &str, name: &str, user: Option<&String>) -> Result<Transport> {
        let settings = self.settings;
        let address = self.text(ADDRESS, None)?.unwrap_or_else(|| name.into());
        let key = self.value(KEY, None)?.or_else(|| settings.private_key_file.as_deref().map(Value::from));
        let keywords = Map::new()
            .with("remote_addr", &address)
            .with("remote_user", user)
            .with("port", self.number(PORT, Some(Keyword::Port))?.or(settings.remote_port))
            .with("password", self.text(PASSWORD, None)?.or_else(|| settings.connection_password.clone()))
            .with("private_key_file", key)
            .with("timeout", self.number(&["ansible_timeout"], None)?.unwrap_or(settings.timeout));
        // A delegate's variables have the name of the task's own host, and may have no address.
        let variables = self.plugin_variables(PluginKind::Connection, plugin)?;
        let variables = variables.with("inventory_hostname", name).with("ansible_host", address);
        Ok(Transport::Plugin(Box::new(self.plugin(plugin, variables, keywords))))
    }

    fn become_plugin(&self, plugin: &str) -> Result<Become> {
        let settings = self.settings;
        // The plugin has a default user of its own, which need not be root.
        let configured = Some(settings.become_user.clone()).filter(|user| user != "root");
        let keywords = Map::new()
            .with("become_user", self.keywords.text(Keyword::BecomeUser)?.or(configured))
            .with("become_pass", settings.become_password.as_ref())
            .with("become_exe", self.keywords.text(Keyword::BecomeExe)?)
            .with("become_flags", self.keywords.text(Keyword::BecomeFlags)?);
        let variables = self.plugin_variables(PluginKind::Become, plugin)?;
        self.bridge.become_with(self.plugin(plugin, variables, keywords), self.keywords.context.task_scope())
    }

    fn plugin_variables(&self, kind: PluginKind, plugin: &str) -> Result<Map> {
        let mut variables = Map::new();
        for name in self.bridge.plugin_variable_names(kind, plugin, self.keywords.context.task_scope())? {
            // An option may name a program for the controller to run, and may have any name.
            let Some(Variable::Value(value)) = self.variables.scope().get_unless_fact(&name) else {
                continue;
            };
            match self.variables.render(&value)? {
                Value::Null | Value::Omit => {}
                value => variables.set(name, value),
            }
        }
        Ok(variables)
    }

    fn plugin(&self, name: &str, variables: Map, keywords: Map) -> HostPlugin {
        let runner = Arc::clone(self.bridge) as _;
        HostPlugin { name: name.into(), variables: variables.into(), keywords: keywords.into(), runner }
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
        let method = match self.plugins.become_method(&name)? {
            Provided::Builtin(method) => method,
            Provided::Python(plugin) => return self.become_plugin(&plugin).map(Some),
        };
        let spellings = |option: &str| {
            [format!("ansible_{}_{option}", method.name()), format!("ansible_become_{option}")]
        };
        let [user, executable, flags] = match method.name() {
            "sudo" => [&settings.sudo_user, &settings.sudo_exe, &settings.sudo_flags],
            "su" => [&settings.su_user, &settings.su_exe, &settings.su_flags],
            _ => [
                &None,
                &settings.become_exe,
                &Some(settings.become_flags.clone()).filter(|flags| !flags.is_empty()),
            ],
        };
        let password = self.text(&[spellings("pass"), spellings("password")].concat(), None)?;
        Ok(Some(Become {
            method: method.clone(),
            user: self
                .text(&spellings("user"), Some(Keyword::BecomeUser))?
                .or_else(|| user.clone())
                .unwrap_or_else(|| settings.become_user.clone()),
            password: password.or_else(|| settings.become_password.clone()).map(Secret),
            executable: self
                .text(&spellings("exe"), Some(Keyword::BecomeExe))?
                .or_else(|| executable.clone()),
            flags: self.text(&spellings("flags"), Some(Keyword::BecomeFlags))?.or_else(|| flags.clone()),
        }))
    }
}
