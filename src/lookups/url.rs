//! The `url` lookup. It asks the controller's `curl`, which knows the system's certificates and proxies.

use std::process::{Command, Stdio};

use super::{Lookup, Request};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::pycompat::split_byte_lines;
use crate::value::{Map, Value, to_bytes, to_text};

pub const URL: Lookup = Lookup {
    name: "url",
    terms: "URLs",
    options: &[
        ("split_lines", "True"),
        ("headers", "{}"),
        ("username", "None"),
        ("password", "None"),
        ("force_basic_auth", "False"),
        ("validate_certs", "True"),
        ("ca_path", "None"),
        ("ciphers", "None"),
        ("timeout", "10"),
        ("follow_redirects", "'urllib2'"),
        ("force", "False"),
        ("http_agent", "'ansible-httpget'"),
        ("unix_socket", "None"),
        ("use_proxy", "True"),
        ("use_netrc", "True"),
        ("use_gssapi", "False"),
        ("unredirected_headers", "None"),
    ],
    summary: "What the controller fetches with `curl`. The last two options need the Python bridge.",
    run,
};

/// The options that a setting or the variable `ansible_lookup_url_NAME` can give, with that name.
const CONFIGURABLE: [(&str, &str); 11] = [
    ("ca_path", "ca_path"),
    ("ciphers", "ciphers"),
    ("follow_redirects", "follow_redirects"),
    ("force", "force"),
    ("force_basic_auth", "force_basic_auth"),
    ("http_agent", "agent"),
    ("timeout", "timeout"),
    ("unix_socket", "unix_socket"),
    ("unredirected_headers", "unredir_headers"),
    ("use_gssapi", "use_gssapi"),
    ("use_netrc", "use_netrc"),
];

fn run(request: &Request) -> Result<Vec<Value>> {
    let request = request.with_options(&configured(request)?)?;
    if request.flag("use_gssapi")? || request.given("unredirected_headers")?.is_some() {
        return Err(Diagnostic::of(
            Kind::Unsupported,
            "`use_gssapi` and `unredirected_headers` need ansible-core",
        ));
    }
    let (settings, mut results) = (curl_settings(&request)?, Vec::new());
    for url in request.texts()? {
        let body = fetch(&request, &(settings.clone() + &setting("url", url)))?;
        if request.flag("split_lines")? {
            results.extend(split_byte_lines(&to_text(&body), false).into_iter().map(Value::from));
        } else {
            results.push(to_text(&body).into());
        }
    }
    Ok(results)
}

fn configured(request: &Request) -> Result<Map> {
    let mut options = Map::new();
    for (option, suffix) in
        CONFIGURABLE.into_iter().filter(|(option, _)| !request.call.options.contains_key(*option))
    {
        let setting = request.settings.by_name(&format!("url_{option}")).map(|(value, _)| value);
        let value = request.context.variable(&format!("ansible_lookup_url_{suffix}"))?.or(setting);
        options.extend(value.map(|value| (option.into(), value)));
    }
    Ok(options)
}

/// One line of a curl configuration.
fn setting(name: &str, value: &str) -> String {
    format!(
        "{name} = \"{}\"\n",
        value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\r', r"\r")
    )
}

fn curl_settings(request: &Request) -> Result<String> {
    let user = request.optional_text("username")?;
    let switches = [
        ("insecure", !request.flag("validate_certs")?),
        ("location", !["none", "no", "False"].contains(&request.text("follow_redirects")?.as_str())),
        ("netrc-optional", request.flag("use_netrc")?),
        ("anyauth", user.is_some() && !request.flag("force_basic_auth")?),
    ];
    let mut settings: String =
        switches.iter().filter(|(_, is_on)| *is_on).map(|(name, _)| format!("{name}\n")).collect();
    let patience =
        request.text("timeout")?.parse::<f64>().map_err(|_| Diagnostic::new("`timeout` must be a number"))?;
    let password = request.text("password")?;
    let values = [
        ("user", user.map(|user| format!("{user}:{password}"))),
        ("user-agent", Some(request.text("http_agent")?.to_string())),
        ("cacert", request.given("ca_path")?.map(|path| path.to_string())),
        ("unix-socket", request.given("unix_socket")?.map(|path| path.to_string())),
        (
            "ciphers",
            request
                .given("ciphers")?
                .map(|all| all.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join(":")),
        ),
        ("noproxy", (!request.flag("use_proxy")?).then(|| "*".into())),
        ("header", request.flag("force")?.then(|| "Cache-Control: no-cache".into())),
        ("connect-timeout", Some(patience.to_string())),
        ("speed-time", Some(patience.ceil().to_string())),
    ];
    settings.extend(values.into_iter().filter_map(|(name, value)| Some(setting(name, &value?))));
    let headers = request.given("headers")?.unwrap_or_default();
    settings.extend(
        headers
            .as_map()
            .into_iter()
            .flat_map(|headers| headers.iter())
            .map(|(name, value)| setting("header", &format!("{name}: {value}"))),
    );
    Ok(settings)
}

/// The settings travel on standard input, because they may hold secrets.
fn fetch(request: &Request, settings: &str) -> Result<Vec<u8>> {
    let mut curl = Command::new("curl");
    curl.args([
        "--disable",
        "--silent",
        "--show-error",
        "--fail",
        "--globoff",
        "--compressed",
        "--config",
        "-",
    ]);
    match request
        .context
        .task_scope()
        .permit()?
        .output(curl.stderr(Stdio::piped()), to_bytes(settings).into())
    {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(Diagnostic::new(to_text(&output.stderr).trim())),
        Err(error) => {
            Err(Diagnostic::of(Kind::Unsupported, format!("the `url` lookup cannot run curl: {error}"))
                .hint("install curl on the controller"))
        }
    }
}
