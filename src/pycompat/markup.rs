//! MarkupSafe's `Markup`: text that is safe HTML, and escapes whatever is joined to it.

use crate::value::{List, Map, Text, Value};

pub fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&#34;")
        .replace('\'', "&#39;")
}

/// Escapes text, unless it is markup already.
pub fn escape(text: &Text) -> Text {
    if text.is_markup() { text.clone() } else { Text::from(escape_html(text)).into_markup() }
}

/// The value with every text in it escaped, except for keys.
pub fn escape_all(value: &Value) -> Value {
    each_text(value, escape)
}

/// The value with every text in it marked as safe, except for keys.
pub fn mark_all(value: &Value) -> Value {
    each_text(value, |text| text.clone().into_markup())
}

fn each_text(value: &Value, change: fn(&Text) -> Text) -> Value {
    match value {
        Value::Text(text) => change(text).into(),
        Value::List(list) => {
            let items = list.iter().map(|item| each_text(item, change)).collect();
            List { items, origin: None, is_tuple: list.is_tuple }.into()
        }
        Value::Map(map) => {
            map.iter().map(|(key, item)| (key, each_text(item, change))).collect::<Map>().into()
        }
        other => other.clone(),
    }
}
