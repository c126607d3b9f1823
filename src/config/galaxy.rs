//! The `[galaxy]` and `[galaxy_server.NAME]` settings. A run of a playbook does not read them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::given::{Given, find_given};
use super::ini::Entry;
use super::load::read_file;
use super::table::{Setting, resolve};
use super::{Described, Settings};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::value::{PathText, Value};

const PUBLIC_SERVER: &str = "https://galaxy.ansible.com";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// The key in `ansible.cfg`, and the environment variable.
type Key<'a> = (&'a str, &'a str);

const SERVER_LIST: Key = ("galaxy.server_list", "ANSIBLE_GALAXY_SERVER_LIST");
const SERVER: Key = ("galaxy.server", "ANSIBLE_GALAXY_SERVER");
const TOKEN_PATH: Key = ("galaxy.token_path", "ANSIBLE_GALAXY_TOKEN_PATH");
const IGNORE_CERTS: Key = ("galaxy.ignore_certs", "ANSIBLE_GALAXY_IGNORE");
const TIMEOUT: Key = ("galaxy.server_timeout", "ANSIBLE_GALAXY_SERVER_TIMEOUT");
const KEYRING: Key = ("galaxy.gpg_keyring", "ANSIBLE_GALAXY_GPG_KEYRING");
const NO_VERIFY: Key = ("galaxy.disable_gpg_verify", "ANSIBLE_GALAXY_DISABLE_GPG_VERIFY");
const MISMATCH: Key =
    ("defaults.collections_on_ansible_version_mismatch", "ANSIBLE_COLLECTIONS_ON_ANSIBLE_VERSION_MISMATCH");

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
        let sources = Sources::read(settings)?;
        let names = sources.list(SERVER_LIST).unwrap_or_default();
        Ok(Self {
            servers: names.iter().map(|name| sources.server(name)).collect::<Result<_>>()?,
            url: sources.text(SERVER).unwrap_or(PUBLIC_SERVER.into()),
            token_path: sources.path(TOKEN_PATH).unwrap_or_else(|| usual_token_path(settings)),
            ignore_certs: sources.switch(IGNORE_CERTS)? == Some(true),
            timeout: sources.seconds(TIMEOUT)?.unwrap_or(DEFAULT_TIMEOUT),
            has_keyring: sources.text(KEYRING).is_some() && sources.switch(NO_VERIFY)? != Some(true),
            ignores_requires_ansible: sources.text(MISMATCH).as_deref() == Some("ignore"),
        })
    }

    /// The `[galaxy]` section for `rplay config`. The servers' sections are left out, since they hold tokens.
    pub fn catalog(settings: &Settings) -> Result<Vec<Described>> {
        let sources = Sources::read(settings)?;
        let row = |name, key: Key, summary, default: Value, given: Value| Described {
            name,
            summary,
            keys: vec![key.0.into()],
            variables: vec![key.1.into()],
            value: if matches!(given, Value::Null) { default.clone() } else { given },
            default,
            origin: sources.find(key).map_or("default".into(), |(given, _)| given.place),
            plugin: None,
        };
        let seconds = |time: Duration| Value::Int(time.as_secs().into());
        let (names, timeout) =
            (sources.list(SERVER_LIST).map(Value::list), sources.seconds(TIMEOUT)?.map(seconds));
        let (token, keyring) = (sources.path(TOKEN_PATH), sources.path(KEYRING));
        let (no_certs, no_verify) = (sources.switch(IGNORE_CERTS)?, sources.switch(NO_VERIFY)?);
        let (url, usual_token) = (sources.text(SERVER), usual_token_path(settings).as_path().into());
        #[rustfmt::skip]
        let rows = vec![
            row("GALAXY_SERVER_LIST", SERVER_LIST, "The servers to ask.", Value::Null, names.into()),
            row("GALAXY_SERVER", SERVER, "The server if none is listed.", PUBLIC_SERVER.into(), url.into()),
            row("GALAXY_TOKEN_PATH", TOKEN_PATH, "A file with its token.", usual_token, token.as_deref().into()),
            row("GALAXY_IGNORE_CERTS", IGNORE_CERTS, "Do not check certificates.", Value::Null, no_certs.into()),
            row("GALAXY_SERVER_TIMEOUT", TIMEOUT, "Seconds to wait.", seconds(DEFAULT_TIMEOUT), timeout.into()),
            row("GALAXY_GPG_KEYRING", KEYRING, "Asks for signatures.", Value::Null, keyring.as_deref().into()),
            row("GALAXY_DISABLE_GPG_VERIFY", NO_VERIFY, "Go by checksums alone.", false.into(), no_verify.into()),
        ];
        Ok(rows)
    }
}

fn usual_token_path(settings: &Settings) -> PathBuf {
    settings.home.join("galaxy_token")
}

impl Sources {
    fn read(settings: &Settings) -> Result<Self> {
        Ok(Self(settings.config_file.as_deref().map(read_file).transpose()?.unwrap_or_default()))
    }

    fn find(&self, (key, variable): Key) -> Option<(Given, Option<&Entry>)> {
        let environment = |name: &str| Some(std::env::var_os(name)?.to_text().into_owned());
        find_given(&[key], &[variable], &self.0, &environment).filter(|(given, _)| !given.text.is_empty())
    }

    fn text(&self, key: Key) -> Option<String> {
        self.find(key).map(|(given, _)| given.text)
    }

    fn list(&self, key: Key) -> Option<Vec<String>> {
        Setting::parse(&self.text(key)?, Path::new("")).ok()
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        let (given, entry) = self.find(key)?;
        Some(resolve(
            &given.text,
            entry.and_then(|entry| entry.origin.source.path.parent()).unwrap_or(Path::new(".")),
        ))
    }

    fn switch(&self, key: Key) -> Result<Option<bool>> {
        self.parsed(key, "true or false", |text| Value::from(text).to_switch())
    }

    fn seconds(&self, key: Key) -> Result<Option<Duration>> {
        let parse = |text: &str| text.parse::<u32>().ok().map(|count| Duration::from_secs(count.into()));
        self.parsed(key, "a whole number of seconds", parse)
    }

    fn parsed<T>(&self, key: Key, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let Some((given, entry)) = self.find(key) else { return Ok(None) };
        parse(&given.text).map(Some).ok_or_else(|| {
            // The lines around it may hold a token.
            let origin = entry.map(|entry| entry.origin.unquoted());
            let name = if entry.is_some() { key.0 } else { key.1 };
            Diagnostic::of(Kind::Usage, format!("`{name}` is not valid"))
                .at(origin.as_ref())
                .hint(format!("use {expected}"))
        })
    }

    fn server(&self, name: &str) -> Result<GalaxyServer> {
        let key = |option: &str| format!("galaxy_server.{name}.{option}");
        let variable = |option: &str| format!("ANSIBLE_GALAXY_SERVER_{name}_{option}").to_uppercase();
        let text = |option: &str| self.text((&key(option), &variable(option)));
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
            validate_certs: self.switch((&key("validate_certs"), &variable("validate_certs")))?,
            timeout: self.seconds((&key("timeout"), &variable("timeout")))?,
        })
    }
}
