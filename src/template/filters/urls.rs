//! Python's `urllib.parse`, which splits a URL without normalising it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};

use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::{Encoding, Errors};
use crate::template::function::{Call, Function, iterate, mismatch};
use crate::value::{Map, Value, to_bytes};

pub const FILTERS: &[Function] = &[
    Function::new("urldecode", "", "Decodes `%XX` and `+`", decode),
    Function::new("urlencode", "", "Encodes a path, or a dictionary or pairs as a query", encode),
    Function::new("urlsplit", "query=''", "The parts of a URL, or the one named", split),
];

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED.remove(b'/');

pub struct Url<'a> {
    pub scheme: String,
    pub netloc: &'a str,
    path: &'a str,
    query: &'a str,
    fragment: &'a str,
}

impl<'a> Url<'a> {
    pub fn split(url: &'a str) -> Self {
        let is_scheme = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
        };
        let url = url.trim_start_matches(|letter| letter <= ' ').trim_end_matches(['\t', '\r', '\n']);
        let (scheme, rest) = url.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", url));
        let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (netloc, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        Self { scheme: scheme.to_lowercase(), netloc, path, query, fragment }
    }

    fn parts(&self) -> Result<Map> {
        let (login, address) = self
            .netloc
            .rsplit_once('@')
            .map_or((None, self.netloc), |(login, address)| (Some(login), address));
        let (user, password) = login
            .and_then(|login| login.split_once(':'))
            .map_or((login, None), |(user, word)| (Some(user), Some(word)));
        let (host, port) = match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((host, rest)) => (host, rest.trim_start_matches(':')),
            None => address.split_once(':').unwrap_or((address, "")),
        };
        let port = Some(port).filter(|port| !port.is_empty()).map(str::parse::<u16>).transpose();
        Ok(Map::new()
            .with("fragment", self.fragment)
            .with("hostname", Some(host.to_lowercase()).filter(|host| !host.is_empty()))
            .with("netloc", self.netloc)
            .with("password", password)
            .with("path", self.path)
            .with("port", port.map_err(|_| Diagnostic::new("the URL's port is not a number up to 65535"))?)
            .with("query", self.query)
            .with("scheme", &self.scheme)
            .with("username", user))
    }
}

fn split(call: &Call) -> Result<Value> {
    let parts = Url::split(call.input_str()?).parts()?;
    match call.optional_str("query")?.unwrap_or_default() {
        "" => Ok(parts.into()),
        name => parts.get(name).cloned().ok_or_else(|| {
            Diagnostic::new(format!("unknown URL component `{name}`"))
                .suggest(name, parts.keys().filter_map(Value::as_str))
        }),
    }
}

fn decode(call: &Call) -> Result<Value> {
    let bytes: Vec<_> = percent_decode(&to_bytes(&call.input_str()?.replace('+', " "))).collect();
    Encoding::UTF8.with_errors(Errors::Replace).decode(&bytes).map(Value::from)
}

fn encode(call: &Call) -> Result<Value> {
    let part = |value: &Value| percent_encode(&value.encoded(), ESCAPED).to_string().replace("%20", "+");
    let field = |pair: &Value| match iterate(pair)?.as_slice() {
        [key, value] => Ok(format!("{}={}", part(key), part(value))),
        _ => Err(mismatch("each item", "a pair", pair)),
    };
    let fields: Result<Vec<_>> = match &call.input {
        Value::Map(map) => map.iter().map(|(key, value)| field(&Value::list([key, value]))).collect(),
        Value::List(pairs) => pairs.iter().map(field).collect(),
        other => return Ok(percent_encode(&other.encoded(), ESCAPED_IN_PATH).to_string().into()),
    };
    Ok(fields?.join("&").into())
}
