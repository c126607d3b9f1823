//! What a server answered.

use indexmap::IndexMap;
use url::Url;

use crate::host::Output;
use crate::value::Map;

#[derive(Default)]
pub struct Response {
    pub url: String,
    /// `None` if no server answered, and for `file:` and `ftp:`.
    pub status: Option<u16>,
    reason: String,
    /// By name in lower case. Repeated ones are joined.
    pub headers: IndexMap<String, String>,
    pub cookies: Map,
    pub body: Vec<u8>,
    /// Why the exchange broke off.
    problem: Option<String>,
}

pub fn cookie_line(cookies: &Map) -> String {
    cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ")
}

impl Response {
    pub(super) fn unanswered(url: &str, problem: &str) -> Self {
        Self { url: url.into(), problem: Some(problem.into()), ..Self::default() }
    }

    /// Of several blocks of headers, as after a proxy or a demand for a password, the last counts.
    pub(super) fn parse(url: &str, output: Output) -> Self {
        let said = output.stderr_text().into_owned();
        if !output.succeeded() {
            return Self::unanswered(url, said.lines().next().unwrap_or("no reason given").trim());
        }
        let mut response = Self { url: url.into(), body: output.stdout, ..Self::default() };
        // `wget` indents the headers among remarks of its own.
        let is_indented = said.lines().any(|line| line.starts_with("  HTTP/"));
        for line in
            said.lines().filter_map(|line| if is_indented { line.strip_prefix("  ") } else { Some(line) })
        {
            if line.starts_with("HTTP/") {
                response.url =
                    response.location().filter(|_| is_indented).map_or(response.url.clone(), String::from);
                let mut words = line.splitn(3, ' ').skip(1);
                response.status = words.next().and_then(|code| code.parse().ok());
                response.reason = words.next().unwrap_or_default().trim().into();
                response.headers.clear();
            } else if let Some((name, value)) = line.split_once(':') {
                response.add_header(name.to_lowercase(), value.trim());
            }
        }
        response
    }

    fn add_header(&mut self, name: String, value: &str) {
        if let Some((name, value)) =
            value.split(';').next().and_then(|pair| pair.split_once('=')).filter(|_| name == "set-cookie")
        {
            self.cookies.set(name.trim(), value.trim());
        }
        self.headers.entry(name).and_modify(|all| all.extend([", ", value])).or_insert_with(|| value.into());
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn succeeded(&self) -> bool {
        self.problem.is_none() && self.status.is_none_or(|status| (200..300).contains(&status))
    }

    /// Ansible's summary, which playbooks sometimes search.
    pub fn message(&self) -> String {
        match (&self.problem, self.status) {
            (Some(problem), _) => {
                let cause = [
                    ("(7)", "Connection refused: "),
                    ("(28)", "timed out: "),
                    ("(60)", "CERTIFICATE_VERIFY_FAILED: "),
                ];
                let cause =
                    cause.iter().find(|(code, _)| problem.contains(code)).map_or("", |(_, cause)| cause);
                format!("Request failed: <urlopen error {cause}{problem}>")
            }
            (None, Some(status)) if !self.succeeded() => format!("HTTP Error {status}: {}", self.reason),
            _ => format!("OK ({} bytes)", self.header("content-length").unwrap_or("unknown")),
        }
    }

    /// The URL without its user and password. As in Ansible, only a failure leaves a mark in their place.
    pub fn shown_url(&self) -> String {
        match around_login(&self.url) {
            Some((scheme, _, rest)) if self.succeeded() => format!("{scheme}://{rest}"),
            _ => masked_url(&self.url),
        }
    }

    pub fn location(&self) -> Option<Url> {
        Url::parse(&self.url).ok()?.join(self.header("location")?).ok()
    }

    /// A parameter of a header, such as the `charset` of `content-type`.
    pub fn parameter(&self, header: &str, name: &str) -> Option<&str> {
        let mut pairs = self.header(header)?.split(';').filter_map(|pair| pair.split_once('='));
        pairs
            .find(|(key, _)| key.trim().eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim().trim_matches('"'))
    }

    /// The name to save the body under in a folder. The server cannot choose another folder.
    pub fn file_name(&self) -> String {
        let from_url = Url::parse(&self.url).ok().map(|url| url.path().to_owned()).unwrap_or_default();
        let from_url = percent_encoding::percent_decode_str(&from_url).decode_utf8_lossy();
        let names = self.parameter("content-disposition", "filename").into_iter().chain([&*from_url]);
        let usable =
            names.filter_map(|name| name.rsplit('/').next()).find(|name| !["", ".", ".."].contains(name));
        usable.unwrap_or("index.html").into()
    }
}

/// The URL with stars for its user and password.
pub fn masked_url(url: &str) -> String {
    match around_login(url) {
        Some((scheme, login, rest)) if login.contains(':') => format!("{scheme}://****:****@{rest}"),
        Some((scheme, _, rest)) => format!("{scheme}://****@{rest}"),
        None => url.to_owned(),
    }
}

/// The scheme, the login and the rest, as they are written: `Url` would normalise them.
fn around_login(url: &str) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    let (login, _) = rest.split(['/', '?', '#']).next()?.rsplit_once('@')?;
    Some((scheme, login, rest.get(login.len() + 1..)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(headers: &str) -> Response {
        Response::parse("http://127.0.0.1/a/b.tgz?c", Output { stderr: headers.into(), ..Output::default() })
    }

    #[test]
    fn reads_the_last_block_of_headers() {
        let response = parse(
            "HTTP/1.1 401 No\r\nX: 1\r\n\r\nHTTP/2 200 \r\nSet-Cookie: a=1; Path=/\r\nSet-Cookie: b=2\r\n\r\n",
        );
        assert_eq!((response.status, response.header("x")), (Some(200), None));
        assert_eq!(cookie_line(&response.cookies), "a=1; b=2");
    }

    #[test]
    fn a_server_cannot_name_a_file_outside_the_folder() {
        assert_eq!(parse("Content-Disposition: attachment; filename=\"../../x\"").file_name(), "x");
        assert_eq!(parse("Content-Disposition: attachment; filename=..").file_name(), "b.tgz");
    }
}
