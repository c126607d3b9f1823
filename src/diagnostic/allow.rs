//! The comment that silences a finding.

use crate::value::Origin;

const SILENCER: &str = "rplay: allow ";

/// The rule that both lint and the run apply.
pub const WRONG_MACHINE: &str = "wrong-machine";

/// Whether the line, or a comment alone on the line above, says `rplay: allow RULE`.
pub fn is_allowed(rule: &str, origin: &Origin) -> bool {
    let above = Origin { line: origin.line.saturating_sub(1), ..origin.clone() };
    let comment = above.line_text().filter(|line| line.trim_start().trim_start_matches('{').starts_with('#'));
    let mut lists =
        origin.line_text().into_iter().chain(comment).filter_map(|line| line.split_once(SILENCER));
    lists.any(|(_, rules)| rules.split([' ', ',', ':']).any(|word| word == rule))
}
