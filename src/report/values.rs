//! A result's values: which of them are shown, and as what text.

use super::observer::Options;
use super::printable::without_stray_bytes;
use crate::config::{Display, Layout, ResultFormat};
use crate::event::{Status, TaskReport};
use crate::value::{Map, Value, spell_stray_bytes, to_text};
use crate::yaml::json::JsonOptions;
use crate::yaml::{self, DumpOptions};

/// These are shown as errors and warnings.
const NEVER_SHOWN: &[&str] = &["exception", "warnings", "deprecations"];
const ONLY_WHEN_VERY_VERBOSE: &[&str] = &["diff", "invocation"];
const NOT_BESIDE_A_VARIABLE: &[&str] =
    &["changed", "skip_reason", "ansible_loop_var", "ansible_index_var", "ansible_loop"];
/// The `debug` layout prints these after the other fields.
const SHOWN_AS_TEXT: [&str; 5] = ["stdout", "stderr", "msg", "module_stdout", "module_stderr"];
const VERY_VERBOSE: u8 = 3;
const WIDEST_INDENT: usize = 64;

/// The values without those that only clutter.
pub fn cleaned(values: &Map, verbosity: u8) -> Map {
    without(&without_status(values), |key| {
        key.starts_with("_ansible_")
            || NEVER_SHOWN.contains(&key)
            || (verbosity < VERY_VERBOSE && ONLY_WHEN_VERY_VERBOSE.contains(&key))
    })
}

/// The values, and those of a loop's items, without the flags that a status already tells.
pub fn without_status(values: &Map) -> Map {
    let is_status = |key: &str| matches!(key, "failed" | "skipped");
    let mut values = without(values, is_status);
    if let Some(items) = values.get("results").and_then(Value::as_list) {
        let bare =
            |item: &Value| item.as_map().map_or_else(|| item.clone(), |it| without(it, is_status).into());
        values.set("results", Value::list(items.iter().map(bare)));
    }
    values
}

/// As `cleaned`, and `debug` shows nothing but what it was asked to.
pub fn shown(result: &TaskReport, verbosity: u8) -> Map {
    let values = cleaned(&result.values, verbosity);
    match result.task.builtin {
        Some("debug") if values.contains_key("msg") => without(&values, |key| key != "msg"),
        Some("debug") => without(&values, |key| NOT_BESIDE_A_VARIABLE.contains(&key)),
        _ => values,
    }
}

/// Whether the values are shown even without `-v`.
pub fn is_the_point(result: &TaskReport) -> bool {
    result.always_show && !result.no_log && !result.sums_up_loop && result.status != Status::Skipped
}

fn without(values: &Map, unwanted: impl Fn(&str) -> bool) -> Map {
    values.iter().filter(|(key, _)| !key.as_str().is_some_and(&unwanted)).collect()
}

/// The text after `=>`, in the chosen format. `spread` asks for several lines.
pub fn dump(mut values: Map, spread: bool, options: &Options) -> String {
    if options.display.layout != Layout::Debug {
        return dump_fields(values, spread, options);
    }
    values.take("stdout_lines");
    values.take("stderr_lines");
    let mut paragraphs = String::new();
    for key in SHOWN_AS_TEXT {
        if let Some(text) = values.take(key).filter(Value::is_truthy) {
            paragraphs.push_str(&format!("\n\n{}:\n\n{text}\n", key.to_uppercase()));
        }
    }
    dump_fields(values, true, options) + &paragraphs
}

fn dump_fields(mut values: Map, spread: bool, options: &Options) -> String {
    let display = &options.display;
    if display.result_format == ResultFormat::Json {
        let spread = spread || options.verbosity >= VERY_VERBOSE || display.pretty_results == Some(true);
        return json(&values.into(), spread.then_some(display.result_indentation));
    }
    if display.pretty_results != Some(false) {
        for (whole, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
            if values.contains_key(whole) && values.contains_key(lines) {
                values.set(lines, "<omitted>");
            }
        }
    }
    format!("\n{}", yaml(&values.into(), display))
}

/// JSON with sorted keys.
pub fn json(value: &Value, indent: Option<usize>) -> String {
    json_between(value, indent, None)
}

fn json_between(value: &Value, indent: Option<usize>, separators: Option<(String, String)>) -> String {
    let options = JsonOptions {
        separators,
        indent: indent.map(|it| it.min(WIDEST_INDENT)),
        sort_keys: true,
        ensure_ascii: false,
        ..JsonOptions::default()
    };
    let plain = plain(value, true, &str::to_owned);
    yaml::json::dump(&plain, &options).unwrap_or_else(|_| plain.repr())
}

/// JSON for a program to read. A stray byte is written as Python writes it, such as `\udce9`.
pub fn json_for_programs(value: &Value, indent: Option<usize>) -> String {
    with_escaped_bytes(&json(value, indent))
}

/// As `json_for_programs`, with no space after a comma or a colon.
pub fn compact_json(value: &Value, indent: Option<usize>) -> String {
    with_escaped_bytes(&json_between(value, indent, Some((",".into(), ":".into()))))
}

fn with_escaped_bytes(json: &str) -> String {
    spell_stray_bytes(json, |code| format!("\\u{code:04x}")).into_owned()
}

/// An indented YAML block, with no final line break.
pub fn yaml(value: &Value, display: &Display) -> String {
    let pretty = display.pretty_results != Some(false);
    let indent = display.result_indentation.min(WIDEST_INDENT);
    let options = DumpOptions {
        indent: i32::try_from(indent).unwrap_or(i32::MAX),
        flow_style: Some(false),
        allow_unicode: true,
        anchors: false,
        literal_blocks: pretty,
        ..DumpOptions::default()
    };
    let plain = plain(value, false, &|text| {
        let text = without_stray_bytes(text);
        if pretty { fit_for_block(&text) } else { text.into_owned() }
    });
    let text = yaml::dump(&plain, &options).unwrap_or_else(|_| plain.repr());
    let margin = |line: &str| " ".repeat(if line.trim().is_empty() { 0 } else { indent });
    text.lines().map(|line| margin(line) + line).collect::<Vec<_>>().join("\n")
}

/// Drops what would force quotes and escapes on a text of several lines.
fn fit_for_block(text: &str) -> String {
    if !text.contains('\n') {
        return text.to_owned();
    }
    let tidy = |line: &str| {
        let mut tidied = String::new();
        for letter in line.trim_end().chars() {
            match letter {
                '\t' => tidied.push_str(&" ".repeat(8 - tidied.chars().count() % 8)),
                _ if letter.is_control() => {}
                _ => tidied.push(letter),
            }
        }
        tidied
    };
    text.trim_end().lines().map(tidy).collect::<Vec<_>>().join("\n")
}

/// The value in the types that JSON has, so that writing it cannot fail.
fn plain(value: &Value, text_keys: bool, tidy: &dyn Fn(&str) -> String) -> Value {
    let key = |key: &Value| match key {
        Value::Bool(_) if text_keys => json(key, None).into(),
        _ if text_keys => key.to_text().into(),
        _ => key.clone(),
    };
    match value {
        Value::List(items) => Value::list(items.iter().map(|item| plain(item, text_keys, tidy))),
        Value::Map(map) => {
            map.iter().map(|(k, v)| (key(k), plain(v, text_keys, tidy))).collect::<Map>().into()
        }
        Value::Text(text) => tidy(text).into(),
        Value::Bytes(bytes) => tidy(&to_text(bytes)).into(),
        Value::Encrypted(text) => Map::new().with("__ansible_vault", text).into(),
        Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_) => value.clone(),
        other => other.iso_format().unwrap_or_else(|| other.to_string()).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_of_any_type_are_sorted_as_text() {
        let value = Map::new().with("b", "é").with(3, 4).with(true, Value::Null).into();
        assert_eq!(json(&value, None), r#"{"3": 4, "b": "é", "true": null}"#);
    }

    #[test]
    fn yaml_shows_output_as_a_block() {
        let display = Display { result_format: ResultFormat::Yaml, ..Display::default() };
        let values = Map::new().with("stdout", "a \r\nb\tc\n").with("stdout_lines", Value::list(["a", "b"]));
        let expected = "\n    stdout: |-\n        a\n        b       c\n    stdout_lines: <omitted>";
        assert_eq!(dump(values, false, &Options { display, ..Options::default() }), expected);
    }
}
