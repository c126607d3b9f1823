//! Makes one request with the host's `curl`, or a plain GET with its `wget`.

use super::request::{Body, Redirects, Request};
use super::response::Response;
use crate::modules::prelude::*;
use crate::modules::tools::{not_built_in, script};

const EXCHANGE: &str = include_str!("exchange.sh");

const NO_PROGRAM: i32 = 127;
const UNKNOWN_ENCODING: i32 = 61;

pub async fn exchange(task: &ModuleContext, request: &Request<'_>, cookies: &Map) -> Result<Response> {
    let mut decompress = request.client.decompress;
    loop {
        let mut command = script(EXCHANGE).env("RPLAY_CURL", settings(request, cookies, decompress)?);
        command = command.env("RPLAY_OUTPUT", request.output.as_deref().unwrap_or_default());
        command = command.env("RPLAY_TIMEOUT", request.timeout.to_string());
        if has_password_in_url(request) {
            command = command.env("RPLAY_HAS_PASSWORD", "1");
        }
        if let Some(arguments) = wget_arguments(request) {
            command = command.env("RPLAY_URL", &request.url).args(arguments);
        }
        if let Some(Body::Bytes(bytes)) = &request.body {
            command = command.env("RPLAY_HAS_BODY", "1").stdin(bytes.clone());
        }
        let output = task.host.run(command).await?;
        match output.status {
            NO_PROGRAM => return Err(not_built_in("this request on a host without `curl`")),
            // Object stores label files with all sorts of encodings.
            UNKNOWN_ENCODING if decompress && request.method == "GET" => decompress = false,
            _ => return Ok(Response::parse(&request.url, output)),
        }
    }
}

fn has_password_in_url(request: &Request<'_>) -> bool {
    url::Url::parse(&request.url).is_ok_and(|url| url.password().is_some())
}

/// `wget` takes headers and passwords only as arguments, and always follows redirects.
fn wget_arguments(request: &Request<'_>) -> Option<Vec<String>> {
    let client = request.client;
    let is_plain = request.method == "GET"
        && request.body.is_none()
        && request.credentials.is_none()
        && request.redirects != Redirects::None
        && client.headers.as_ref().is_none_or(|headers| headers.entries.is_empty())
        && [&request.ca_path, &request.unix_socket, &client.client_cert].iter().all(|path| path.is_none())
        && client.ciphers.is_empty()
        && url::Url::parse(&request.url)
            .is_ok_and(|url| url.password().is_none() || !client.force_basic_auth);
    let mut words = vec!["-U", &client.http_agent];
    words.extend((!client.validate_certs).then_some("--no-check-certificate"));
    words.extend(["-Y", "off"].iter().filter(|_| !client.use_proxy));
    let headers =
        request.headers.iter().flat_map(|(name, value)| ["--header".into(), format!("{name}: {value}")]);
    is_plain.then(|| words.into_iter().map(String::from).chain(headers).collect())
}

/// The lines of a `curl` configuration file.
#[derive(Default)]
struct Settings(String);

impl Settings {
    fn switch(&mut self, name: &str, is_on: bool) {
        if is_on {
            self.0.extend([name, "\n"]);
        }
    }

    fn set(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value {
            let escaped =
                value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\r', r"\r");
            self.0.extend([name, " = \"", &escaped, "\"\n"]);
        }
    }
}

fn settings(request: &Request<'_>, cookies: &Map, decompress: bool) -> Result<String> {
    let (client, timeout) = (request.client, request.timeout.to_string());
    if !request.url.contains(":/") {
        return Err(
            Diagnostic::new(format!("unknown url type: '{}'", request.url)).hint("start it with `https://`")
        );
    }
    let mut file =
        Settings("silent\nshow-error\ngloboff\nspeed-limit = 1\nproto = \"=http,https,ftp,file\"\n".into());
    file.set("url", Some(&request.url));
    // Only where it matters, since the curl of RHEL 7 lacks it.
    file.switch("path-as-is", request.url.contains("/."));
    file.set("connect-timeout", Some(&timeout));
    file.set("speed-time", Some(&timeout));
    file.set("user-agent", Some(&client.http_agent));
    file.set("user", request.credentials.as_deref());
    let has_password = request.credentials.is_some() || has_password_in_url(request);
    file.switch("anyauth", has_password && !client.force_basic_auth);
    file.switch("netrc-optional", client.use_netrc && !has_password);
    file.switch("insecure", !client.validate_certs);
    file.switch("compressed", decompress);
    file.set("noproxy", (!client.use_proxy).then_some("*"));
    file.set("cert", client.client_cert.as_ref().map(|path| path.replace(':', r"\:")).as_deref());
    file.set("key", client.client_key.as_deref());
    file.set("cacert", request.ca_path.as_deref());
    file.set("ciphers", Some(&*client.ciphers.join(":")).filter(|list| !list.is_empty()));
    file.set("unix-socket", request.unix_socket.as_deref());
    if request.method == "HEAD" {
        file.0.push_str("head\noutput = /dev/null\n");
    } else {
        file.set(
            "request",
            Some(&*request.method).filter(|method| *method != "GET" || request.body.is_some()),
        );
        file.set("output", request.output.as_deref());
    }
    if let Some(Body::File(path)) = &request.body {
        file.set("data-binary", Some(&format!("@{path}")));
    }
    for line in header_lines(request, cookies)? {
        file.set("header", Some(&line));
    }
    Ok(file.0)
}

/// The task's headers, and those by which Python's client differs from `curl`.
fn header_lines(request: &Request<'_>, cookies: &Map) -> Result<Vec<String>> {
    let mut request = request.clone();
    request.offer("Accept-Encoding", "identity");
    if request.body.is_none() && ["POST", "PUT", "PATCH"].contains(&request.method.as_str()) {
        request.offer("Content-Length", "0");
    }
    if !cookies.is_empty() {
        request.offer("Cookie", super::response::cookie_line(cookies));
    }
    // To `curl`, a name without a value means not to send its own header of that name.
    let is_given = |name: &&str| request.headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name));
    let mut lines: Vec<_> = ["Accept", "Expect"]
        .into_iter()
        .filter(|name| !is_given(name))
        .map(|name| format!("{name}:"))
        .collect();
    for (name, value) in &request.headers {
        if name.starts_with('@') || [name, value].iter().any(|text| text.contains(['\r', '\n', '\0'])) {
            return Err(Diagnostic::new(format!("the header {name:?} is not valid"))
                .hint("a header cannot hold a line break; `| trim` removes a last one"));
        }
        lines.push(if value.is_empty() { format!("{name};") } else { format!("{name}: {value}") });
    }
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use super::super::request::Client;
    use super::*;

    #[test]
    fn a_password_cannot_add_a_setting_or_reach_wget() {
        let client = Client {
            url_username: Some("a".into()),
            url_password: Some("\"\nurl = b".into()),
            ..Client::plain(true)
        };
        let request = client.get("http://127.0.0.1/");
        assert!(settings(&request, &Map::new(), true).unwrap().contains("user = \"a:\\\"\\nurl = b\"\n"));
        assert!(wget_arguments(&request).is_none());
    }
}
