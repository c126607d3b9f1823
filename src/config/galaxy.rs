//! The `[galaxy]` and `[galaxy_server.NAME]` settings. Only the commands that download read them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Settings;
use super::given::find_given;
use super::ini::Entry;
use super::load::read_file;
use super::table::{resolve, unquote};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::value::{PathText, Value};

const PUBLIC_SERVER: &str = "https://galaxy.ansible.com";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

pub struct GalaxySettings {
    /// Those of `server_list`, in order.
    pub servers: Vec<GalaxyServer>,
    /// The server to use if none is listed.
    pub url: String,
    pub token_path: PathBuf,
    pub ignore_certs: bool,
    pub timeout: Duration,
    pub has_keyring: bool,
    pub ignores_requires_ansible: bool,
}

#[derive(Clone, Default)]
pub struct GalaxyServer {
    pub name: String,
    pub url: String,
    pub login: Login,
    pub validate_certs: Option<bool>,
    pub timeout: Option<Duration>,
}

/// It has no `Debug`, so that it cannot be printed by accident.
#[derive(Clone, Default)]
pub enum Login {
    #[default]
    None,
    Token(String),
    Password {
        user: String,
        password: String,
    },
    /// An OpenID Connect service, as Automation Hub has, exchanges this form for a short-lived token.
    Exchange {
        url: String,
        form: Vec<(&'static str, String)>,
    },
}

struct Sources(Vec<Entry>);

impl GalaxySettings {
    pub fn load(settings: &Settings) -> Result<Self> {
        let sources =
            Sources(settings.config_file.as_deref().map(read_file).transpose()?.unwrap_or_default());
        let names = sources.text("galaxy.server_list", "ANSIBLE_GALAXY_SERVER_LIST").unwrap_or_default();
        let names = names.split(',').map(|name| unquote(name.trim())).filter(|name| !name.is_empty());
        let mismatch = sources.text(
            "defaults.collections_on_ansible_version_mismatch",
            "ANSIBLE_COLLECTIONS_ON_ANSIBLE_VERSION_MISMATCH",
        );
        Ok(Self {
            servers: names.map(|name| sources.server(name)).collect::<Result<_>>()?,
            url: sources.text("galaxy.server", "ANSIBLE_GALAXY_SERVER").unwrap_or(PUBLIC_SERVER.into()),
            token_path: sources
                .path("galaxy.token_path", "ANSIBLE_GALAXY_TOKEN_PATH")
                .unwrap_or_else(|| settings.home.join("galaxy_token")),
            ignore_certs: sources.switch("galaxy.ignore_certs", "ANSIBLE_GALAXY_IGNORE")? == Some(true),
            timeout: sources
                .seconds("galaxy.server_timeout", "ANSIBLE_GALAXY_SERVER_TIMEOUT")?
                .unwrap_or(DEFAULT_TIMEOUT),
            has_keyring: sources.text("galaxy.gpg_keyring", "ANSIBLE_GALAXY_GPG_KEYRING").is_some()
                && sources.switch("galaxy.disable_gpg_verify", "ANSIBLE_GALAXY_DISABLE_GPG_VERIFY")?
                    != Some(true),
            ignores_requires_ansible: mismatch.as_deref() == Some("ignore"),
        })
    }
}

impl Sources {
    fn find(&self, key: &str, variable: &str) -> Option<(String, Option<&Entry>)> {
        let environment = |name: &str| Some(std::env::var_os(name)?.to_text().into_owned());
        let (given, entry) = find_given(&[key], &[variable], &self.0, &environment)?;
        (!given.text.is_empty()).then_some((given.text, entry))
    }

    fn text(&self, key: &str, variable: &str) -> Option<String> {
        self.find(key, variable).map(|(text, _)| text)
    }

    fn path(&self, key: &str, variable: &str) -> Option<PathBuf> {
        let (text, entry) = self.find(key, variable)?;
        Some(resolve(
            &text,
            entry.and_then(|entry| entry.origin.source.path.parent()).unwrap_or(Path::new(".")),
        ))
    }

    fn switch(&self, key: &str, variable: &str) -> Result<Option<bool>> {
        self.parsed(key, variable, "true or false", |text| Value::from(text).to_switch())
    }

    fn seconds(&self, key: &str, variable: &str) -> Result<Option<Duration>> {
        let parse = |text: &str| text.parse::<u32>().ok().map(|count| Duration::from_secs(count.into()));
        self.parsed(key, variable, "a whole number of seconds", parse)
    }

    fn parsed<T>(
        &self,
        key: &str,
        variable: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some((text, entry)) = self.find(key, variable) else { return Ok(None) };
        parse(&text).map(Some).ok_or_else(|| {
            // The lines around it may hold a token.
            let origin = entry.map(|entry| entry.origin.unquoted());
            let name = if entry.is_some() { key } else { variable };
            Diagnostic::of(Kind::Usage, format!("`{name}` is not valid"))
                .at(origin.as_ref())
                .hint(format!("use {expected}"))
        })
    }

    fn server(&self, name: &str) -> Result<GalaxyServer> {
        let key = |option: &str| format!("galaxy_server.{name}.{option}");
        let variable = |option: &str| format!("ANSIBLE_GALAXY_SERVER_{name}_{option}").to_uppercase();
        let text = |option: &str| self.text(&key(option), &variable(option));
        let url = text("url").ok_or_else(|| {
            Diagnostic::of(Kind::Usage, format!("the Galaxy server `{name}` of `server_list` has no URL"))
                .hint(format!("set `url` under [galaxy_server.{name}], or {}", variable("url")))
        })?;
        let login = match (text("username"), text("auth_url"), text("token")) {
            (Some(user), ..) => Login::Password { user, password: text("password").unwrap_or_default() },
            (None, Some(url), token) => {
                let mut form = vec![("client_id", text("client_id").unwrap_or("cloud-services".into()))];
                match (text("client_secret"), token) {
                    (Some(secret), _) => form.extend([
                        ("grant_type", "client_credentials".into()),
                        ("scope", "api.console".into()),
                        ("client_secret", secret),
                    ]),
                    (None, token) => form.extend([
                        ("grant_type", "refresh_token".into()),
                        ("refresh_token", token.unwrap_or_default()),
                    ]),
                }
                Login::Exchange { url, form }
            }
            (None, None, Some(token)) => Login::Token(token),
            (None, None, None) => Login::None,
        };
        Ok(GalaxyServer {
            name: name.to_owned(),
            url,
            login,
            validate_certs: self.switch(&key("validate_certs"), &variable("validate_certs"))?,
            timeout: self.seconds(&key("timeout"), &variable("timeout"))?,
        })
    }
}
