//! HTTP requests made by the host. Redirects are followed here, one hop to a round trip.

mod headers;
mod program;
mod response;

use std::sync::Arc;

use url::Url;

use headers::Headers;
pub use response::{Response, cookie_line};

use crate::host::{FileInfo, MakeTemporary, Remove};
use crate::modules::prelude::*;
use crate::modules::tools::{not_built_in, refuse};

const MOST_REDIRECTS: usize = 10;

parameters! {
    /// The parameters that `uri` and `get_url` share.
    pub struct Client {
        /// More headers to send.
        pub headers: Option<Headers>,
        /// The user, for Basic or Digest authentication.
        #[aliases("user", "username")]
        url_username: Option<String>,
        /// Its password.
        #[aliases("password")]
        #[secret]
        url_password: Option<String>,
        /// Send the password without waiting to be asked.
        force_basic_auth: bool = false,
        /// Take a password from `~/.netrc`.
        use_netrc: bool = true,
        /// Check the server's certificate.
        validate_certs: bool = true,
        /// A PEM file with the client's certificate.
        client_cert: Option<HostPath>,
        /// A PEM file with its key.
        client_key: Option<HostPath>,
        /// The TLS ciphers to offer.
        ciphers: Vec<String>,
        /// Use the proxy that the environment names.
        use_proxy: bool = true,
        /// The `User-Agent` header.
        http_agent: String = "ansible-httpget",
        /// Undo a `Content-Encoding` of gzip.
        decompress: bool = true,
        /// Headers not to send again after a redirect.
        unredirected_headers: Vec<String>,
        /// Authenticate with Kerberos. Only `false` is built in.
        use_gssapi: bool = false,
    }
}

impl Client {
    /// For modules that only fetch a key or a package.
    pub fn plain(validate_certs: bool) -> Self {
        Self {
            headers: None,
            url_username: None,
            url_password: None,
            force_basic_auth: false,
            use_netrc: true,
            validate_certs,
            client_cert: None,
            client_key: None,
            ciphers: Vec::new(),
            use_proxy: true,
            http_agent: "ansible-httpget".into(),
            decompress: true,
            unredirected_headers: Vec::new(),
            use_gssapi: false,
        }
    }

    pub fn check(&self, task: &ModuleContext) -> Result<()> {
        self.headers.iter().try_for_each(|headers| headers.check_spelling(task))
    }

    pub fn get(&self, url: &str) -> Request<'_> {
        let headers = self.headers.iter().flat_map(|headers| headers.entries.iter());
        let password = self.url_password.as_deref().unwrap_or_default();
        let user = self.url_username.as_ref().filter(|user| !user.is_empty());
        Request {
            client: self,
            url: url.into(),
            method: "GET".into(),
            headers: headers.map(|(name, value)| (name.to_string(), value.to_string())).collect(),
            credentials: user.map(|user| format!("{user}:{password}")),
            body: None,
            output: None,
            redirects: Redirects::Usual,
            timeout: 10,
            ca_path: None,
            unix_socket: None,
        }
    }
}

choices! {
    pub enum Redirects {
        All = "all" | "yes",
        None = "none" | "no",
        Safe = "safe",
        Usual = "urllib2",
    }
}

#[derive(Clone)]
pub enum Body {
    Bytes(Arc<[u8]>),
    File(HostPath),
}

#[derive(Clone)]
pub struct Request<'a> {
    client: &'a Client,
    url: String,
    pub method: String,
    headers: Vec<(String, String)>,
    credentials: Option<String>,
    pub body: Option<Body>,
    /// Where on the host the response's body goes, instead of coming back.
    pub output: Option<HostPath>,
    pub redirects: Redirects,
    /// Seconds of silence to tolerate.
    pub timeout: u32,
    pub ca_path: Option<HostPath>,
    pub unix_socket: Option<HostPath>,
}

impl Request<'_> {
    /// Adds a header unless the task has given its own.
    pub fn offer(&mut self, name: &str, value: impl Into<String>) {
        if !self.headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name)) {
            self.headers.push((name.into(), value.into()));
        }
    }

    /// Asks for a fresh copy if forced, and otherwise only for one that is newer than the file.
    pub fn refreshing(&mut self, file: Option<&FileInfo>, force: bool) {
        if force {
            self.offer("Cache-Control", "no-cache");
        } else if let Some(time) =
            file.and_then(|file| jiff::Timestamp::from_second(file.modified as i64).ok())
        {
            self.offer("If-Modified-Since", time.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string());
        }
    }

    /// A server that cannot be reached is a response too, without a status.
    pub async fn send(mut self, task: &ModuleContext) -> Result<Response> {
        if self.client.use_gssapi {
            return Err(not_built_in("`use_gssapi: true`"));
        }
        let mut cookies = Map::new();
        for _ in 0..MOST_REDIRECTS {
            let mut response = program::exchange(task, &self, &cookies).await?;
            cookies.update(&response.cookies);
            let Some(next) = self.redirect(&response) else {
                response.cookies = cookies;
                return Ok(response);
            };
            if Url::parse(&self.url).ok().is_none_or(|url| url.origin() != next.origin()) {
                self.credentials = None;
                cookies.clear();
            }
            self.follow(next.into(), response.status);
        }
        Ok(Response::unanswered(&self.url, "too many redirects"))
    }

    fn redirect(&self, response: &Response) -> Option<Url> {
        let status = response.status.filter(|status| [301, 302, 303, 307, 308].contains(status))?;
        let is_safe = ["GET", "HEAD"].contains(&self.method.as_str());
        let follows = match self.redirects {
            Redirects::All => true,
            Redirects::None => false,
            Redirects::Safe => is_safe,
            Redirects::Usual => is_safe || self.method == "POST" && status <= 303,
        };
        // A server must not be able to point the request at the host's own files.
        response.location().filter(|next| follows && ["http", "https", "ftp"].contains(&next.scheme()))
    }

    fn follow(&mut self, url: String, status: Option<u16>) {
        self.url = url;
        let mut dropped: Vec<_> = self.client.unredirected_headers.iter().map(String::as_str).collect();
        if status < Some(307) {
            self.body = None;
            dropped.extend(["content-type", "content-length"]);
            if self.method == "POST" || self.method != "HEAD" && status != Some(301) {
                self.method = "GET".into();
            }
        }
        self.headers.retain(|(name, _)| !dropped.iter().any(|dropped| dropped.eq_ignore_ascii_case(name)));
    }

    /// Sends a request that has to succeed.
    pub async fn fetch(self, task: &ModuleContext) -> ModuleResult<Response> {
        let response = self.send(task).await?;
        if response.succeeded() {
            Ok(response)
        } else {
            refuse(format!("Failed to download {}: {}", response.shown_url(), response.message()))
        }
    }
}

/// What a URL holds.
pub async fn bytes(task: &ModuleContext, url: &str, validate_certs: bool) -> ModuleResult<Vec<u8>> {
    Ok(Client::plain(validate_certs).get(url).fetch(task).await?.body)
}

/// A private folder on the host, for downloads.
pub struct Scratch(pub HostPath);

impl Scratch {
    pub async fn new(task: &ModuleContext, within: Option<HostPath>) -> Result<Self> {
        let folder = MakeTemporary {
            within,
            prefix: "rplay-download.".into(),
            folder: true,
            ..MakeTemporary::default()
        };
        task.host.request(folder).await.map(Self)
    }

    /// Saves what a URL holds under this name.
    pub async fn download(
        &self,
        task: &ModuleContext,
        url: &str,
        name: &str,
        validate_certs: bool,
    ) -> ModuleResult<HostPath> {
        let (client, path) = (Client::plain(validate_certs), self.0.join(name));
        Request { output: Some(path.clone()), ..client.get(url) }.fetch(task).await?;
        Ok(path)
    }

    /// Removes the folder, and passes on the result of the work that was done in it.
    pub async fn close<T>(self, task: &ModuleContext, result: ModuleResult<T>) -> ModuleResult<T> {
        let removed = task.host.request(Remove { path: self.0 }).await;
        result.and_then(|value| Ok(removed.map(|_| value)?))
    }
}
