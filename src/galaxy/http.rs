//! HTTP requests, with redirects, retries and proxies. A login goes only to the server that it is for.

use std::time::Duration;

use base64::Engine;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};
use url::Url;

use super::redact::redact;
use crate::diagnostic::{Diagnostic, Kind, Result};

const MOST_REDIRECTS: usize = 10;
/// Too many requests, and the errors of a gateway whose server is busy.
const TRANSIENT: [u16; 5] = [429, 502, 503, 504, 520];
const RETRY_SECONDS: [u64; 3] = [1, 3, 9];
const LONGEST_WAIT_SECONDS: u64 = 60;
const LARGEST_TEXT: u64 = 64 << 20;

pub struct Http(Agent);

/// An `Authorization` header, and the only scheme, host and port that may have it.
#[derive(Clone)]
pub struct Authorization {
    origin: url::Origin,
    header: String,
}

impl Authorization {
    pub fn new(server: &Url, header: String) -> Self {
        Self { origin: server.origin(), header }
    }

    pub fn basic(server: &Url, user: &str, password: &str) -> Self {
        let encoded = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
        Self::new(server, format!("Basic {encoded}"))
    }

    /// The login that is written in the URL itself.
    pub fn within(url: &Url) -> Option<Self> {
        let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        let password = url.password().unwrap_or_default();
        (!url.username().is_empty() || !password.is_empty())
            .then(|| Self::basic(url, &decoded(url.username()), &decoded(password)))
    }
}

pub fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.ok_or_else(|| Diagnostic::new(format!("`{}` is not an HTTP URL", redact(text))))
}

impl Http {
    pub fn new(validates_certificates: bool, timeout: Duration) -> Self {
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but AWS-LC is a tenth of a release build"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider.into())
            .root_certs(RootCerts::PlatformVerifier)
            .disable_verification(!validates_certificates);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("rplay/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(timeout))
            .timeout_per_read(Some(timeout));
        Self(config.build().new_agent())
    }

    /// The body of a successful answer. A 404 is `Kind::FileNotFound`.
    pub fn get(&self, url: &Url, authorization: Option<&Authorization>) -> Result<Body> {
        let authorization = Authorization::within(url).or(authorization.cloned());
        let mut url = url.clone();
        for _ in 0..MOST_REDIRECTS {
            let header = authorization.as_ref().filter(|authorization| authorization.origin == url.origin());
            let response = self.get_patiently(&url, header)?;
            let location = response.headers().get("location").and_then(|location| location.to_str().ok());
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return body_of(&url, response);
            };
            let next = url.join(location).map_err(|error| failure(&url, error))?;
            if next.scheme() != "https" && next.scheme() != url.scheme() {
                return Err(failure(&url, format!("it redirects to {next}, which is not encrypted")));
            }
            url = next;
        }
        Err(failure(&url, "it redirects too often"))
    }

    pub fn text(&self, url: &Url, authorization: Option<&Authorization>) -> Result<String> {
        text_of(url, self.get(url, authorization)?)
    }

    /// A redirect is not followed, since the form holds a secret.
    pub fn post(&self, url: &Url, form: &[(&str, String)]) -> Result<String> {
        let request = self.0.post(without_login(url)).config().proxy(proxy_for(url)?).build();
        let response = request.send_form(form.iter().map(|(key, value)| (*key, value.as_str())));
        text_of(url, body_of(url, response.map_err(|error| failure(url, error))?)?)
    }

    fn get_patiently(&self, url: &Url, authorization: Option<&Authorization>) -> Result<Response<Body>> {
        let mut waits = RETRY_SECONDS.into_iter();
        loop {
            let mut request = self.0.get(without_login(url)).config().proxy(proxy_for(url)?).build();
            if let Some(authorization) = authorization {
                request = request.header("Authorization", &authorization.header);
            }
            let response = request.call().map_err(|error| failure(url, error))?;
            let (true, Some(wait)) = (TRANSIENT.contains(&response.status().as_u16()), waits.next()) else {
                return Ok(response);
            };
            let asked =
                response.headers().get("retry-after").and_then(|wait| wait.to_str().ok()?.parse().ok());
            std::thread::sleep(Duration::from_secs(asked.unwrap_or(wait).min(LONGEST_WAIT_SECONDS)));
        }
    }
}

/// The body of a refusal is never shown, because a server may repeat the token in it.
fn body_of(url: &Url, response: Response<Body>) -> Result<Body> {
    let status = response.status();
    let mut error = failure(url, format!("the server answered {status}"));
    match status.as_u16() {
        200..300 => return Ok(response.into_body()),
        404 => error.kind = Kind::FileNotFound,
        401 | 403 => error = error.hint("check the token or password for this server"),
        _ => {}
    }
    Err(error)
}

fn text_of(url: &Url, body: Body) -> Result<String> {
    body.into_with_config().limit(LARGEST_TEXT).read_to_string().map_err(|error| failure(url, error))
}

pub fn failure(url: &Url, why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("cannot fetch {}: {}", redact(url.as_str()), redact(&why.to_string())))
}

fn without_login(url: &Url) -> String {
    let mut url = url.clone();
    // These fail only for a URL that cannot have a login.
    _ = (url.set_username(""), url.set_password(None));
    url.set_fragment(None);
    url.into()
}

/// As curl and Python choose it. ureq by itself would take the first variable that is set, for any scheme.
fn proxy_for(url: &Url) -> Result<Option<Proxy>> {
    let is_exempt = |uri| Proxy::try_from_env().is_some_and(|proxy| proxy.is_no_proxy(&uri));
    if without_login(url).parse().is_ok_and(is_exempt) {
        return Ok(None);
    }
    let names = [format!("{}_proxy", url.scheme()), "all_proxy".into()];
    for name in names.iter().flat_map(|name| [name.clone(), name.to_uppercase()]) {
        if let Some(proxy) = std::env::var(&name).ok().filter(|proxy| !proxy.is_empty()) {
            return Proxy::new(&proxy)
                .map(Some)
                .map_err(|_| failure(url, format!("{name} is not a proxy's URL")));
        }
    }
    Ok(None)
}
