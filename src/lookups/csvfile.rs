//! The `csvfile` lookup.

use super::{Lookup, Request};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::Value;

pub const CSVFILE: Lookup = Lookup {
    name: "csvfile",
    terms: "keys, each perhaps followed by options",
    options: &[
        ("file", "'ansible.csv'"),
        ("delimiter", "'TAB'"),
        ("col", "1"),
        ("keycol", "0"),
        ("default", "None"),
        ("encoding", "'utf-8'"),
    ],
    summary: "A column of the first row that has the key.",
    run,
};

fn run(request: &Request) -> Result<Vec<Value>> {
    let no_key = || Diagnostic::new("Search key is required but was not found");
    if request.terms.is_empty() {
        return Err(no_key());
    }
    let mut values = Vec::new();
    for term in request.texts()? {
        let (key, request) = request.split_term(term)?;
        let key = key.ok_or_else(no_key)?;
        let found = column(&request, &key)?.unwrap_or_else(|| request.option("default"));
        values.extend_from_slice(found.one_or_many());
    }
    Ok(values)
}

fn column(request: &Request, key: &str) -> Result<Option<Value>> {
    let delimiter = match request.text("delimiter")?.as_bytes() {
        b"TAB" | br"\t" => b'\t',
        [single] => *single,
        _ => return Err(Diagnostic::new("`delimiter` must be one ASCII character, or `TAB`")),
    };
    let (text, key_column, column) =
        (request.data_file()?, request.integer("keycol")?, request.integer("col")?);
    for row in csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
        .records()
    {
        let row = row.map_err(|error| Diagnostic::new(error.to_string()))?;
        let cell = |index: i64| {
            let position = usize::try_from(if index < 0 { index + row.len() as i64 } else { index }).ok();
            let line = row.position().map_or(0, csv::Position::line);
            position
                .and_then(|position| row.get(position))
                .ok_or_else(|| Diagnostic::new(format!("line {line} has no column {index}")))
        };
        if cell(key_column)? == key {
            return cell(column).map(|cell| Some(cell.into()));
        }
    }
    Ok(None)
}
