//! HTTP requests made by the host. Redirects are followed here, one hop to a round trip.

mod headers;
mod program;
mod request;
mod response;

use url::Url;

pub use request::{Body, Client, Redirects, Request};
pub use response::{Response, cookie_line, masked_url};

use crate::modules::prelude::*;
use crate::modules::scratch::Scratch;
use crate::modules::tools::refuse;

const MOST_REDIRECTS: usize = 10;

impl Request<'_> {
    /// A server that cannot be reached is a response too, without a status.
    pub async fn send(mut self, task: &ModuleContext) -> Result<Response> {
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

impl Scratch {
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
}
