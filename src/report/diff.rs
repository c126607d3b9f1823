//! What `--diff` shows.

use similar::DiffOp;
use similar::udiff::UnifiedHunkHeader;

use super::colour::Tone;
use super::console::{Console, Stream};
use super::observer::Options;
use super::{matching, values};
use crate::config::ResultFormat;
use crate::event::{Diff, Status, TaskReport};
use crate::value::{Value, to_text};

/// The diffs of a result, as coloured pieces. A loop's are shown with its items.
pub fn pieces(result: &TaskReport, options: &Options) -> Vec<(Tone, String)> {
    if result.status != Status::Ok || !result.changed || result.sums_up_loop {
        return Vec::new();
    }
    result.diff.iter().flat_map(|diff| render(diff, options)).collect()
}

pub fn show(pieces: &[(Tone, String)], console: &mut Console) {
    if !pieces.is_empty() {
        let pieces: Vec<_> = pieces.iter().map(|(tone, text)| (*tone, text.as_str())).collect();
        console.compose(Stream::Out, &pieces);
    }
}

pub fn render(diff: &Diff, options: &Options) -> Vec<(Tone, String)> {
    let (before, after, before_header, after_header) = match diff {
        Diff::Prepared(text) if text.is_empty() => return Vec::new(),
        Diff::Prepared(text) => {
            return vec![(Tone::Plain, format!("{}\n", text.strip_suffix('\n').unwrap_or(text)))];
        }
        Diff::Compared { before, after, before_header, after_header } => {
            (lines(before, options), lines(after, options), before_header, after_header)
        }
    };
    let hunks = similar::group_diff_ops(matching::operations(&before, &after), options.display.diff_context);
    if hunks.is_empty() {
        return Vec::new();
    }
    let header = |side: &str, name: &Option<String>| match name {
        Some(name) => format!("{side}: {name}\n"),
        None => format!("{side}\n"),
    };
    let mut pieces = vec![
        (Tone::DiffRemove, header("--- before", before_header)),
        (Tone::DiffAdd, header("+++ after", after_header)),
    ];
    for hunk in hunks {
        pieces.push((Tone::DiffLines, format!("{}\n", UnifiedHunkHeader::new(&hunk))));
        for step in hunk {
            if let DiffOp::Equal { .. } = step {
                pieces.extend(marked(Tone::Plain, ' ', before.get(step.old_range())));
            } else {
                pieces.extend(marked(Tone::DiffRemove, '-', before.get(step.old_range())));
                pieces.extend(marked(Tone::DiffAdd, '+', after.get(step.new_range())));
            }
        }
    }
    pieces.push((Tone::Plain, "\n".into()));
    pieces
}

fn marked(tone: Tone, mark: char, lines: Option<&[String]>) -> impl Iterator<Item = (Tone, String)> {
    lines.into_iter().flatten().map(move |line| (tone, format!("{mark}{line}")))
}

fn lines(side: &Value, options: &Options) -> Vec<String> {
    let text = match side {
        Value::Null => String::new(),
        Value::Bytes(bytes) => to_text(bytes).into_owned(),
        Value::Map(_) if options.display.result_format == ResultFormat::Yaml => {
            values::yaml(side, &options.display) + "\n\n"
        }
        Value::Map(_) | Value::List(_) => values::json(side, Some(4)) + "\n",
        other => other.to_string(),
    };
    let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
    if let Some(last) = lines.last_mut().filter(|last| !last.ends_with('\n')) {
        last.push_str("\n\\ No newline at end of file\n");
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unified(before: &str, after: &str) -> String {
        let (before, after) = (before.into(), after.into());
        let diff = Diff::Compared { before, after, before_header: None, after_header: Some("f".into()) };
        render(&diff, &Options::default()).into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn a_new_file_without_a_final_line_break() {
        let expected = "--- before\n+++ after: f\n@@ -0,0 +1,2 @@\n+a\n+b\n\\ No newline at end of file\n\n";
        assert_eq!(unified("", "a\nb"), expected);
    }

    #[test]
    fn equal_texts_show_nothing() {
        assert_eq!(unified("a\n", "a\n"), "");
        assert_eq!(unified("", ""), "");
    }

    #[test]
    fn the_longest_run_is_kept_even_when_the_edit_is_longer() {
        let shown = unified("a\n1\nb\n2\nc\nx\ny\n", "x\ny\na\nb\nc\n");
        assert!(shown.ends_with("@@ -1,7 +1,5 @@\n-a\n-1\n-b\n-2\n-c\n x\n y\n+a\n+b\n+c\n\n"), "{shown}");
    }
}
