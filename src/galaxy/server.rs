//! One Galaxy server: version 1 of its API for roles, and version 3 for collections.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use ureq::Body;
use url::Url;

use super::http::{Authorization, Http, failure, parse_url};
use super::redact::redact;
use crate::config::Login;
use crate::diagnostic::{Diagnostic, Kind, Result};

pub struct Server {
    pub name: String,
    url: Url,
    login: Login,
    http: Http,
    root: OnceLock<Result<Root>>,
    /// What `Login::Exchange` gave, and when to ask again.
    exchanged: Mutex<Option<(Authorization, Instant)>>,
}

struct Root {
    url: Url,
    versions: Json,
}

#[derive(Deserialize)]
struct Grant {
    access_token: String,
    token_type: Option<String>,
    expires_in: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum Api {
    Roles,
    Collections,
}

impl Server {
    pub fn new(name: &str, url: &str, login: Login, http: Http) -> Result<Self> {
        let (name, url) = (name.to_owned(), parse_url(url)?);
        Ok(Self { name, url, login, http, root: OnceLock::new(), exchanged: Mutex::default() })
    }

    pub fn is_called(&self, name_or_url: &str) -> bool {
        let is_url = |url: Url| url.as_str().trim_end_matches('/') == self.url.as_str().trim_end_matches('/');
        self.name == name_or_url || Url::parse(name_or_url).is_ok_and(is_url)
    }

    /// Its address, as it may be shown.
    pub fn address(&self) -> String {
        match self.root.get() {
            Some(Ok(root)) if root.url != self.url => redact(root.url.as_str().trim_end_matches('/')),
            _ => redact(self.url.as_str()),
        }
    }

    /// The URL of something in one of the APIs, or `None` if the server lacks that API.
    pub fn url_of(&self, api: Api, parts: &[&str]) -> Result<Option<Url>> {
        let root = self.root.get_or_init(|| self.find_root()).as_ref().map_err(Clone::clone)?;
        let key = match api {
            Api::Roles => "v1",
            Api::Collections => "v3",
        };
        let Some(prefix) = root.versions[key].as_str() else { return Ok(None) };
        Ok(Some(below(
            &root.url,
            prefix.split('/').filter(|part| !part.is_empty()).chain(parts.iter().copied()),
        )))
    }

    pub fn get<T: DeserializeOwned>(&self, url: &Url) -> Result<T> {
        let text = self.http.text(url, self.authorization()?.as_ref())?;
        // The parser's own message would quote the answer.
        serde_json::from_str(&text).map_err(|_| not_galaxy(url))
    }

    /// The items of every page of a list.
    pub fn list<T: DeserializeOwned>(&self, first: Url) -> Result<Vec<T>> {
        let (mut items, mut seen, mut url) = (Vec::new(), Vec::new(), first);
        loop {
            let page: Json = self.get(&url)?;
            let listed = page.get("data").unwrap_or(&page["results"]);
            items.extend(Vec::<T>::deserialize(listed).map_err(|_| not_galaxy(&url))?);
            let links = [&page["links"]["next"], &page["next_link"], &page["next"]];
            let Some(next) = links.into_iter().find_map(Json::as_str).filter(|link| !link.is_empty()) else {
                return Ok(items);
            };
            let next = url.join(next).map_err(|error| failure(&url, error))?;
            seen.push(url);
            if seen.contains(&next) {
                return Err(failure(&next, "its pages go round in a circle"));
            }
            url = next;
        }
    }

    pub fn download(&self, url: &Url) -> Result<Body> {
        self.http.get(url, self.authorization()?.as_ref())
    }

    /// The API is at the server's URL, or at `api/` below it.
    fn find_root(&self) -> Result<Root> {
        let at = |url: Url| match self.get::<Json>(&url)?.get("available_versions") {
            Some(versions) => Ok(Root { url, versions: versions.clone() }),
            None => Err(not_galaxy(&url)),
        };
        // A failed login is not tried twice.
        self.authorization()?;
        let first = match at(self.url.clone()) {
            Err(error) if !self.url.path().trim_end_matches('/').ends_with("/api") => error,
            outcome => return outcome.map_err(not_missing),
        };
        at(below(&self.url, ["api"]))
            .map_err(|second| not_missing(if second.kind == Kind::FileNotFound { first } else { second }))
    }

    fn authorization(&self) -> Result<Option<Authorization>> {
        Ok(match &self.login {
            Login::None => Authorization::within(&self.url),
            Login::Token(token) => Some(Authorization::new(&self.url, format!("Token {token}"))),
            Login::Password { user, password } => Some(Authorization::basic(&self.url, user, password)),
            Login::Exchange { url, form } => Some(self.exchange(&parse_url(url)?, form)?),
        })
    }

    fn exchange(&self, url: &Url, form: &[(&str, String)]) -> Result<Authorization> {
        let mut exchanged = self.exchanged.lock();
        if let Some((authorization, renewal)) = &*exchanged
            && Instant::now() < *renewal
        {
            return Ok(authorization.clone());
        }
        let grant: Grant = serde_json::from_str(&self.http.post(url, form).map_err(not_missing)?)
            .map_err(|_| failure(url, "its answer has no access token"))?;
        let header = format!("{} {}", grant.token_type.as_deref().unwrap_or("Bearer"), grant.access_token);
        let renewal = Instant::now() + Duration::from_secs(grant.expires_in.unwrap_or(60).into()) / 2;
        Ok(exchanged.insert((Authorization::new(&self.url, header), renewal)).0.clone())
    }
}

/// Each part is one segment of the path, whatever it holds. Galaxy's paths end with a slash.
fn below<'a>(base: &Url, parts: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(parts).push("");
    }
    url
}

/// A server that is not there must not pass for one that merely lacks a collection.
fn not_missing(mut error: Diagnostic) -> Diagnostic {
    error.kind = Kind::General;
    error
}

fn not_galaxy(url: &Url) -> Diagnostic {
    failure(url, "the answer is not that of a Galaxy server")
}
