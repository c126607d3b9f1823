//! Lets text filters work on bytes that are not UTF-8, such as what `b64decode` makes of a key file.
//!
//! Python keeps each stray byte in a string as a lone surrogate. Rust has none, so for the length of
//! one call the last private-use characters stand in for them.

use crate::value::Value;

const FIRST_STAND_IN: u32 = 0x10_ff00;

/// The text that stands for a value, if it is bytes that are not UTF-8.
pub fn as_text(value: &Value) -> Option<Value> {
    let Value::Bytes(bytes) = value else { return None };
    str::from_utf8(bytes).err()?;
    let stand_in = |byte: &u8| char::from_u32(FIRST_STAND_IN + u32::from(*byte));
    let letters = bytes
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().filter_map(stand_in)));
    Some(letters.collect::<String>().into())
}

/// Turns the text in a result back into bytes wherever it has stand-ins.
pub fn restore(result: Value) -> Value {
    let stray = |letter: char| u8::try_from(u32::from(letter).checked_sub(FIRST_STAND_IN)?).ok();
    match &result {
        Value::Text(text) if text.contains(|letter| stray(letter).is_some()) => {
            let bytes = |letter: char| {
                stray(letter).map_or_else(|| letter.to_string().into_bytes(), |byte| vec![byte])
            };
            Value::Bytes(text.chars().flat_map(bytes).collect())
        }
        Value::List(list) => Value::list(list.iter().cloned().map(restore)),
        _ => result,
    }
}
