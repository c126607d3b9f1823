//! Compares what a fixture expects with what happened.

use crate::value::Value;

/// In an expected text, this stands for any text.
const ANY: &str = "...";

pub fn text_fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(ANY) else { return pattern == text };
    let Some(text) = text.strip_prefix(start) else { return false };
    (0..=text.len()).filter_map(|index| text.get(index..)).any(|end| text_fits(rest, end))
}

/// The first difference, if there is one.
///
/// A map may have further keys, and a missing key counts as null. `{not: X}` is anything but `X`. A text
/// has to fit each of a list of patterns.
pub fn difference(place: &str, expected: &Value, found: &Value) -> Option<String> {
    let fits = match (expected, found) {
        (Value::Map(map), _) if map.len() == 1 && map.contains_key("not") => {
            difference(place, &map["not"], found).is_some()
        }
        (Value::Map(map), Value::Map(_)) if !map.is_empty() => {
            return map.iter().find_map(|(key, expected)| {
                let found = found.get(&key.to_text()).unwrap_or(&Value::Null);
                difference(&format!("{place}.{key}"), expected, found)
            });
        }
        (Value::List(patterns), Value::Text(_)) if !patterns.is_empty() => {
            return patterns.iter().find_map(|pattern| difference(place, pattern, found));
        }
        (Value::List(expected), Value::List(found)) if expected.len() == found.len() => {
            let mut pairs = expected.iter().zip(found.iter()).enumerate();
            return pairs
                .find_map(|(index, (left, right))| difference(&format!("{place}[{index}]"), left, right));
        }
        (Value::Text(pattern), Value::Text(text)) => text_fits(pattern, text),
        _ => expected.type_name() == found.type_name() && expected == found,
    };
    (!fits).then(|| format!("{place}: expected {}, found {}", expected.repr(), found.repr()))
}

#[test]
fn only_what_is_expected_fits() {
    let fits = |expected: &str, found: &str| {
        let [expected, found] = [expected, found].map(|text| crate::yaml::parse(text).unwrap());
        difference("", &expected, &found).is_none()
    };
    assert!(fits("{a: 'x...z', b: null}", "{a: xyz, c: 1}") && fits("[a..., {not: ...c}]", "ab"));
    let misfits = [
        ("true", "1"),
        ("a...c", "abcd"),
        ("[1]", "[1, 2]"),
        ("{a: 1}", "{}"),
        ("{}", "{a: 1}"),
        ("[]", "a"),
    ];
    for (expected, found) in misfits {
        assert!(!fits(expected, found), "{expected} fits {found}");
    }
}
