//! Patches that replace text, for edits that nothing more durable reproduces.

use similar::TextDiff;

use crate::value::{Map, Text};

/// The edited text with the original's line ends and byte-order mark, which an editor may have changed.
pub fn saved_like(old: &str, new: &str) -> String {
    let is_dos = |text: &str| text.contains("\r\n");
    let new = match (is_dos(old), is_dos(new)) {
        (false, true) => new.replace("\r\n", "\n"),
        (true, false) => new.replace('\n', "\r\n"),
        _ => new.to_owned(),
    };
    let mark = if old.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    format!("{mark}{}", new.trim_start_matches('\u{feff}'))
}

/// One patch for each run of changed lines, with as few lines around it as make it match once.
pub fn replacements(old: &str, new: &str) -> Option<Vec<Map>> {
    let [mut current, wanted] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let groups = TextDiff::from_slices(&current, &wanted).grouped_ops(0);
    let mut patches = Vec::new();
    for group in groups {
        let (first, last) = (group.first()?, group.last()?);
        // The earlier patches have made the lines up to here those of the edited text.
        let start = first.new_range().start;
        let end = start + last.old_range().end - first.old_range().start;
        let lines = wanted.get(start..last.new_range().end)?;
        let whole = current.concat();
        let mut widths = (0..=2 * current.len())
            .map(|step| start.saturating_sub(step.div_ceil(2))..current.len().min(end + step / 2));
        let around = widths.find(|range| {
            let text = current.get(range.clone()).unwrap_or_default().concat();
            !text.trim().is_empty() && whole.find(&text) == whole.rfind(&text)
        })?;
        let before = current.get(around.clone())?.concat();
        let after =
            [current.get(around.start..start)?, lines, current.get(end..around.end)?].concat().concat();
        patches.push(Map::new().with("replace", Text::trusted(before)).with("with", Text::trusted(after)));
        current.splice(start..end, lines.iter().copied());
    }
    Some(patches)
}
