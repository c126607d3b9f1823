//! The servers, the connections and the working folders that roles and collections share.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use ureq::Body;
use url::Url;

use super::git::{Checkout, Git};
use super::http::{Http, failure, parse_url};
use super::progress::Progress;
use super::redact::redact;
use super::server::Server;
use super::tree::make_folder;
use crate::config::{GalaxyServer, GalaxySettings, Login, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::scratch::Scratch;
use crate::value::to_text;

/// How many things are fetched at once.
const WORKERS: usize = 8;

/// What flags say about reaching servers.
#[derive(Default)]
pub struct Access {
    /// A URL, or the name of a configured server.
    pub server: Option<String>,
    pub token: Option<String>,
    pub ignore_certs: bool,
    pub timeout: Option<Duration>,
}

pub struct Fetcher {
    pub progress: Progress,
    pub settings: GalaxySettings,
    /// Where relative paths start.
    pub base: PathBuf,
    pub(super) servers: Vec<Arc<Server>>,
    /// Those that requirements name by URL.
    other_servers: Mutex<Vec<Arc<Server>>>,
    /// For downloads that belong to no server, and so get no token.
    http: Http,
}

/// A hidden folder for what is being fetched. It goes when this is dropped, or when rplay is killed.
pub struct Staging {
    scratch: Scratch,
    count: AtomicUsize,
}

impl Staging {
    pub fn inside(folder: &Path) -> Result<Self> {
        make_folder(folder)?;
        let scratch = Scratch::inside(folder).map_err(|error| Diagnostic::io("write to", folder, &error))?;
        Ok(Self { scratch, count: AtomicUsize::new(0) })
    }

    /// A path that has not been used.
    pub fn fresh(&self) -> PathBuf {
        self.scratch.path().join(self.count.fetch_add(1, Ordering::Relaxed).to_string())
    }
}

impl Fetcher {
    pub fn new(settings: &Settings, access: Access, base: PathBuf) -> Result<Self> {
        let mut settings = GalaxySettings::load(settings)?;
        settings.ignore_certs |= access.ignore_certs;
        settings.timeout = access.timeout.unwrap_or(settings.timeout);
        let named = settings.servers.iter().find(|server| Some(&server.name) == access.server.as_ref());
        let chosen = match (named, access.server) {
            (Some(server), _) => vec![server.clone()],
            (None, None) if !settings.servers.is_empty() => settings.servers.clone(),
            (None, url) => {
                let token = access.token.or_else(|| stored_token(&settings.token_path));
                let (url, login) =
                    (url.unwrap_or(settings.url.clone()), token.map_or(Login::None, Login::Token));
                vec![GalaxyServer { url, login, ..GalaxyServer::default() }]
            }
        };
        Ok(Self {
            progress: Progress::new(),
            base,
            servers: chosen.iter().map(|server| connect(server, &settings)).collect::<Result<_>>()?,
            other_servers: Mutex::default(),
            http: Http::new(!settings.ignore_certs, settings.timeout),
            settings,
        })
    }

    /// The server that a requirement's `source` names. One that is not configured gets no token.
    pub(super) fn server(&self, name_or_url: &str) -> Result<Arc<Server>> {
        let mut others = self.other_servers.lock();
        if let Some(server) = self.servers.iter().chain(&*others).find(|server| server.is_called(name_or_url))
        {
            return Ok(Arc::clone(server));
        }
        let unlisted = GalaxyServer { url: name_or_url.to_owned(), ..GalaxyServer::default() };
        let server = connect(&unlisted, &self.settings)
            .map_err(|error| error.hint("`source` is a server's URL, or a name in `server_list`"))?;
        others.push(Arc::clone(&server));
        Ok(server)
    }

    pub fn text(&self, url: &str) -> Result<String> {
        self.http.text(&parse_url(url)?, None)
    }

    /// The file that a URL gives.
    pub(super) fn download(&self, url: &str, staging: &Staging) -> Result<PathBuf> {
        if let Some(path) =
            Url::parse(url).ok().and_then(|url| url.to_file_path().ok().filter(|_| url.scheme() == "file"))
        {
            return Ok(path);
        }
        let url = parse_url(url)?;
        self.save(&url, || self.http.get(&url, None), staging)
    }

    pub(super) fn save(
        &self,
        url: &Url,
        get: impl Fn() -> Result<Body>,
        staging: &Staging,
    ) -> Result<PathBuf> {
        self.progress.say(format!("Downloading {}", redact(url.as_str())));
        let (path, body) = (staging.fresh(), get()?);
        let mut file = File::create(&path).map_err(|error| Diagnostic::io("create", &path, &error))?;
        let copied = std::io::copy(&mut self.progress.counting(body.into_reader()), &mut file);
        self.progress.pause();
        copied.map(|_| path).map_err(|error| failure(url, error))
    }

    pub(super) fn check_out(&self, url: &str, revision: Option<&str>, staging: &Staging) -> Result<Checkout> {
        self.progress.say(format!("Cloning {}", redact(url)));
        let git = Git { base: &self.base, ignores_certificates: self.settings.ignore_certs };
        git.check_out(url, revision, staging.fresh())
    }

    /// Does the work for several items at once, and gives the results in the items' order.
    pub fn each<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        std::thread::scope(|scope| {
            for _ in 0..WORKERS.min(items.len()) {
                scope.spawn(|| {
                    loop {
                        let index = next.fetch_add(1, Ordering::Relaxed);
                        let Some(item) = items.get(index) else { break };
                        let result = work(item);
                        results.lock().push((index, result));
                    }
                });
            }
        });
        let mut results = results.into_inner();
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

fn connect(server: &GalaxyServer, settings: &GalaxySettings) -> Result<Arc<Server>> {
    let validates = server.validate_certs.unwrap_or(!settings.ignore_certs);
    let http = Http::new(validates, server.timeout.unwrap_or(settings.timeout));
    Server::new(&server.name, &server.url, server.login.clone(), http).map(Arc::new)
}

/// As in Ansible, a file that is missing or has another shape gives no token.
fn stored_token(path: &Path) -> Option<String> {
    let stored = crate::yaml::parse(&to_text(&std::fs::read(path).ok()?)).ok()?;
    stored.get("token").filter(|token| token.is_truthy()).map(ToString::to_string)
}
