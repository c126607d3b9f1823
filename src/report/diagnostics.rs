//! The look of an error or a warning.

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::printable::printable;
use crate::diagnostic::{Diagnostic, Note};
use crate::value::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

pub fn render(severity: Severity, diagnostic: &Diagnostic, coloured: bool) -> String {
    render_with_id(severity, None, diagnostic, coloured)
}

/// The id, such as a lint rule's, follows the severity in brackets.
pub fn render_with_id(
    severity: Severity,
    id: Option<&str>,
    diagnostic: &Diagnostic,
    coloured: bool,
) -> String {
    let level = match severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = level.primary_title(printable(&diagnostic.message));
    let mut group = Group::with_title(id.into_iter().fold(title, |title, id| title.id(id)));
    if let Some(origin) = &diagnostic.origin {
        group = quote(group, origin, diagnostic.width);
    }
    for note in &diagnostic.notes {
        group = group.element(Level::NOTE.no_name().message(printable(&note_text(note)).into_owned()));
    }
    if let Some(hint) = diagnostic.hint.text() {
        group = group.element(Level::HELP.with_name("hint").message(printable(hint)));
    }
    if coloured { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}

fn quote<'a>(group: Group<'a>, origin: &'a Origin, width: usize) -> Group<'a> {
    let (path, line, column) =
        (short_path(&origin.source.path), origin.line as usize, origin.column as usize);
    match origin.line_text() {
        Some(text) => {
            let mark = AnnotationKind::Primary.span(span(text, column, width));
            group.element(Snippet::source(text).path(path).line_start(line).annotation(mark))
        }
        None => group.element(annotate_snippets::Origin::path(path).line(line).char_column(column)),
    }
}

/// The bytes of `width` characters from `column` on, kept within the line.
fn span(line: &str, column: usize, width: usize) -> Range<usize> {
    let offset = |characters| line.char_indices().nth(characters).map_or(line.len(), |(at, _)| at);
    let first = column.saturating_sub(1);
    offset(first)..offset(first.saturating_add(width.max(1)))
}

fn note_text(note: &Note) -> String {
    match &note.origin {
        Some(origin) => format!("{}, {}", note.text, place(origin)),
        None => note.text.clone(),
    }
}

/// `file:line`, as short as it can be from the current folder.
pub fn place(origin: &Origin) -> String {
    format!("{}:{}", short_path(&origin.source.path), origin.line)
}

fn short_path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::value::Source;

    #[test]
    fn shows_the_line_the_notes_and_the_hint() {
        let source = Source::new("etcd.conf.j2", "# é\nlisten = {{ etcd_port }}\n");
        let task = Origin::new(&Source::new("main.yml", ""), 22, 3);
        let error = Diagnostic::new("`etcd_port` is undefined")
            .at(&Origin::new(&source, 2, 13))
            .spanning(9)
            .note("in task \"Write\"", &task)
            .hint("did you mean `etcd_ports`?");
        let expected = "\
error: `etcd_port` is undefined
 --> etcd.conf.j2:2:13
  |
2 | listen = {{ etcd_port }}
  |             ^^^^^^^^^
  |
  = in task \"Write\", main.yml:22
  = hint: did you mean `etcd_ports`?";
        assert_eq!(render(Severity::Error, &error, false), expected);
    }

    #[test]
    fn never_quotes_a_decrypted_file() {
        let source = Arc::new(Source { path: "vault.yml".into(), text: "key: hunter2".into(), secret: true });
        let shown = render(Severity::Error, &Diagnostic::new("bad").at(&Origin::new(&source, 1, 6)), false);
        assert!(shown.contains("vault.yml:1:6") && !shown.contains("hunter2"), "{shown}");
    }

    #[test]
    fn any_position_can_be_shown() {
        let source = Source::new("f", "é\t日本\n\n");
        for (line, column, width) in [(0, 0, 0), (1, 4, 99), (1, 99, usize::MAX), (2, 1, 1), (9, 1, 1)] {
            let error = Diagnostic::new("bad").at(&Origin::new(&source, line, column)).spanning(width);
            assert!(render(Severity::Warning, &error, false).starts_with("warning: bad"));
        }
    }
}
