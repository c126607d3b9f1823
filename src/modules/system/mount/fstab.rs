//! Edits the text of an `fstab`.

/// A line's six fields, not yet escaped.
pub struct Entry {
    pub source: String,
    pub path: String,
    pub kind: String,
    pub options: String,
    pub dump: String,
    pub pass: String,
}

/// Ansible escapes `&` too, and the files must compare equal.
fn escaped(field: &str) -> String {
    let spell = |letter: char| match letter {
        '\\' | ' ' | '&' | '\t' | '\n' => format!("\\{:03o}", u32::from(letter)),
        _ => letter.into(),
    };
    field.chars().map(spell).collect()
}

/// Undoes the escapes that the kernel uses in its list of mounts.
pub fn unescaped(field: &str) -> String {
    let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\043", "#"), ("\\134", "\\")];
    escapes.iter().fold(field.into(), |text, (escape, letter)| text.replace(escape, letter))
}

/// A line's fields up to its comment. A `#` within a field, as in `sshfs#host:`, starts none.
fn fields(line: &str) -> Vec<&str> {
    line.split_whitespace().take_while(|field| !field.starts_with('#')).collect()
}

/// All swap areas may have the path `none`, so there the source tells them apart.
fn is_for(fields: &[&str], path: &str, source: Option<&str>) -> bool {
    match fields {
        [known, "none", "swap", ..] if path == "none" => {
            source.is_none_or(|source| *known == escaped(source))
        }
        [_, known, ..] => *known == escaped(path),
        _ => false,
    }
}

/// The text with this entry in place of each for its path, or else at the end. `None` if it is so already.
pub fn with_entry(text: &str, entry: &Entry) -> Option<String> {
    let wanted = [&entry.source, &entry.path, &entry.kind, &entry.options, &entry.dump, &entry.pass]
        .map(|field| escaped(field));
    let written = wanted.join(" ");
    let (mut is_found, mut is_changed) = (false, false);
    let mut edited = String::new();
    for line in text.lines() {
        let fields = fields(line);
        let is_ours = (4..=6).contains(&fields.len()) && is_for(&fields, &entry.path, Some(&entry.source));
        let differs = is_ours && fields != wanted;
        edited.extend([if differs { written.as_str() } else { line }, "\n"]);
        is_found |= is_ours;
        is_changed |= differs;
    }
    if !is_found {
        edited.extend([written.as_str(), "\n"]);
    }
    (is_changed || !is_found).then_some(edited)
}

pub struct Removal {
    /// `None` if nothing goes.
    pub text: Option<String>,
    /// A line for the path stays, because Ansible removes only those with six fields and no comment.
    pub spares_one: bool,
}

pub fn without_entry(text: &str, path: &str, source: Option<&str>) -> Removal {
    let is_ours = |line: &str| is_for(&fields(line), path, source);
    let (gone, kept): (Vec<_>, Vec<_>) =
        text.lines().partition(|line| is_ours(line) && line.split_whitespace().count() == 6);
    Removal {
        text: (!gone.is_empty()).then(|| kept.iter().flat_map(|line| [*line, "\n"]).collect()),
        spares_one: kept.into_iter().any(is_ours),
    }
}
