//! Encodes the body of a request.

use base64::Engine;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::modules::prelude::*;
use crate::value::to_bytes;
use crate::yaml::json;

choices! {
    pub enum BodyFormat { Raw = "raw", Json = "json", Form = "form-urlencoded", Multipart = "form-multipart" }
}

/// Python's `quote_plus` leaves these alone; the space then becomes `+`.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~').remove(b' ');

const MEDIA_TYPES: [(&str, &str); 12] = [
    ("txt", "text/plain"),
    ("html", "text/html"),
    ("csv", "text/csv"),
    ("xml", "text/xml"),
    ("json", "application/json"),
    ("pdf", "application/pdf"),
    ("zip", "application/zip"),
    ("tar", "application/x-tar"),
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("gif", "image/gif"),
    ("svg", "image/svg+xml"),
];

impl BodyFormat {
    /// The bytes to send, if any, and their `Content-Type`. `on_host` says where a form's files are.
    pub async fn encode(
        self,
        task: &ModuleContext,
        body: Option<&Value>,
        on_host: bool,
    ) -> Result<(Option<Vec<u8>>, Option<String>)> {
        let text = match (self, body) {
            (Self::Multipart, _) => {
                let boundary = uuid::Uuid::new_v4().simple().to_string();
                let bytes = multipart(task, body, &boundary, on_host).await?;
                return Ok((Some(bytes), Some(format!("multipart/form-data; boundary=\"{boundary}\""))));
            }
            (_, Some(Value::Text(text))) => Some(text.to_string()),
            (Self::Raw, Some(Value::Bytes(bytes))) => return Ok((Some(bytes.to_vec()), None)),
            (Self::Json, _) => Some(json::dump(body.unwrap_or(&Value::Null), &json::JsonOptions::default())?),
            (_, None) => None,
            (Self::Form, Some(fields)) => Some(form(fields)?),
            (Self::Raw, Some(other)) => {
                return Err(Diagnostic::new(format!("`body` is a {}, not text", other.type_name()))
                    .hint("set `body_format` to `json` or `form-urlencoded`"));
            }
        };
        let content_type = match self {
            Self::Json => Some("application/json".into()),
            Self::Form => Some("application/x-www-form-urlencoded".into()),
            _ => None,
        };
        Ok((text.map(|text| to_bytes(&text).into_owned()), content_type))
    }
}

fn form<'a>(fields: &'a Value) -> Result<String> {
    let pair = |item: &'a Value| match item.as_list() {
        Some([name, value]) => Some((name, value)),
        _ => None,
    };
    let pairs: Option<Vec<_>> = match fields {
        Value::Map(map) => Some(map.iter().collect()),
        other => other.as_list().and_then(|items| items.iter().map(pair).collect()),
    };
    let pairs =
        pairs.ok_or_else(|| Diagnostic::new("a form's `body` must be a dictionary or a list of pairs"))?;
    let escape = |value: &Value| percent_encode(&value.encoded(), ESCAPED).to_string().replace(' ', "+");
    let each = pairs
        .into_iter()
        .flat_map(|(name, values)| values.one_or_many().iter().map(move |value| (name, value)));
    Ok(each.map(|(name, value)| format!("{}={}", escape(name), escape(value))).collect::<Vec<_>>().join("&"))
}

/// A file to send.
pub async fn read(task: &ModuleContext, name: &str, on_host: bool) -> Result<Vec<u8>> {
    if !on_host {
        return task.loader.read(&task.find_file("files", name)?);
    }
    let content = task.host.read(&task.host.expand_path(name).await?).await?;
    content
        .map(|bytes| bytes.to_vec())
        .ok_or_else(|| Diagnostic::new(format!("{name} does not exist on the host")))
}

async fn multipart(
    task: &ModuleContext,
    body: Option<&Value>,
    boundary: &str,
    on_host: bool,
) -> Result<Vec<u8>> {
    let fields = body
        .and_then(Value::as_map)
        .ok_or_else(|| Diagnostic::new("a multipart `body` must be a dictionary"))?;
    let mut fields: Vec<_> = fields.iter().map(|(name, field)| (name.to_string(), field)).collect();
    fields.sort_by(|one, other| one.0.cmp(&other.0));
    let mut bytes = Vec::new();
    for (name, field) in fields {
        let (headers, content) = part(task, &name, field, on_host).await?;
        bytes.extend(
            [&to_bytes(&format!("--{boundary}\r\n{headers}\r\n\r\n"))[..], &content, b"\r\n"].concat(),
        );
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    Ok(bytes)
}

async fn part(task: &ModuleContext, name: &str, field: &Value, on_host: bool) -> Result<(String, Vec<u8>)> {
    let quoted = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace(['\r', '\n'], " ");
    let setting = |key| field.get(key).filter(|value| value.is_truthy()).map(Value::to_string);
    let file = setting("filename");
    let extension = file.as_deref().and_then(|file| file.rsplit('.').next());
    let guess = MEDIA_TYPES.iter().find(|(known, _)| Some(*known) == extension).map(|(_, kind)| *kind);
    let fallback =
        if field.as_map().is_some() { guess.unwrap_or("application/octet-stream") } else { "text/plain" };
    let kind = setting("mime_type").unwrap_or_else(|| fallback.into());
    let mut headers =
        format!("Content-Type: {kind}\r\nContent-Disposition: form-data; name=\"{}\"", quoted(name));
    if let Some(file) = &file {
        headers += &format!("; filename=\"{}\"", quoted(HostPath::new(file).name()));
    }
    match (field.as_str().map(String::from).or_else(|| setting("content")), file) {
        (Some(text), _) => Ok((headers, to_bytes(&text).into_owned())),
        (None, Some(file)) if setting("multipart_encoding").as_deref() == Some("7or8bit") => {
            Ok((headers, read(task, &file, on_host).await?))
        }
        (None, Some(file)) => {
            let content = read(task, &file, on_host).await?;
            let lines = content
                .chunks(57)
                .map(|line| base64::engine::general_purpose::STANDARD.encode(line) + "\r\n");
            Ok((
                format!("Content-Transfer-Encoding: base64\r\n{headers}"),
                lines.collect::<String>().into_bytes(),
            ))
        }
        (None, None) => {
            Err(Diagnostic::new(format!("the field `{name}` must be text, or have `filename` or `content`")))
        }
    }
}
