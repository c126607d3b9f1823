//! What to ask of a server, and how.

use std::sync::Arc;

use super::headers::Headers;
use crate::host::FileInfo;
use crate::modules::prelude::*;

parameters! {
    /// The parameters that `uri` and `get_url` share.
    #[unsupported_if_true("use_gssapi")]
    pub struct Client {
        /// More headers to send.
        pub headers: Option<Headers>,
        /// The user, for Basic or Digest authentication.
        #[aliases("user", "username")]
        pub url_username: Option<String>,
        /// Its password.
        #[aliases("password")]
        #[secret]
        pub url_password: Option<String>,
        /// Send the password without waiting to be asked.
        pub force_basic_auth: bool = false,
        /// Take a password from `~/.netrc`.
        pub use_netrc: bool = true,
        /// Check the server's certificate.
        pub validate_certs: bool = true,
        /// A PEM file with the client's certificate.
        pub client_cert: Option<HostPath>,
        /// A PEM file with its key.
        pub client_key: Option<HostPath>,
        /// The TLS ciphers to offer.
        pub ciphers: Vec<String>,
        /// Use the proxy that the environment names.
        pub use_proxy: bool = true,
        /// The `User-Agent` header.
        pub http_agent: String = "ansible-httpget",
        /// Undo a `Content-Encoding` of gzip.
        pub decompress: bool = true,
        /// Headers not to send again after a redirect.
        pub unredirected_headers: Vec<String>,
        /// Authenticate with Kerberos. Only `false` is built in.
        #[name = "use_gssapi"]
        pub _use_gssapi: bool = false,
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
            _use_gssapi: false,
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
    pub(super) client: &'a Client,
    pub(super) url: String,
    pub method: String,
    pub(super) headers: Vec<(String, String)>,
    pub(super) credentials: Option<String>,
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
}
