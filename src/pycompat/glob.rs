//! Python's `glob`, on the controller. The `glob` crate's own walk cannot take a name that is not UTF-8.

use glob::{MatchOptions, Pattern};

use crate::value::{PathText, to_path};

/// Whether a name fits one part of a pattern. A wildcard does not match a leading dot.
pub fn name_matcher(part: &str) -> impl Fn(&str) -> bool {
    let mut single_stars = part.to_owned();
    while single_stars.contains("**") {
        single_stars = single_stars.replace("**", "*");
    }
    // Python takes a bracket that is never closed literally.
    let pattern = Pattern::new(&single_stars).or_else(|_| Pattern::new(&single_stars.replace('[', "[[]")));
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    move |name| pattern.as_ref().map_or(name == part, |pattern| pattern.matches_with(name, options))
}

/// The paths that match, sorted and spelt as the pattern is. A relative pattern starts in `folder`.
pub fn glob(folder: &std::path::Path, pattern: &str) -> Vec<String> {
    let mut found = vec![String::new()];
    for part in pattern.split_inclusive('/') {
        let name = part.trim_end_matches('/');
        if !name.contains(['*', '?', '[']) {
            found.iter_mut().for_each(|path| *path += part);
            continue;
        }
        let (matches, slash) = (name_matcher(name), &part[name.len()..]);
        let mut deeper = Vec::new();
        for path in found {
            // As in Python, a folder that cannot be read has no matches.
            for entry in folder.join(to_path(&path)).read_dir().into_iter().flatten().flatten() {
                let name = entry.file_name();
                if matches(&name.to_text()) {
                    deeper.push(format!("{path}{}{slash}", name.to_text()));
                }
            }
        }
        found = deeper;
    }
    found.retain(|path| !path.is_empty() && folder.join(to_path(path)).symlink_metadata().is_ok());
    found.sort();
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::to_text;

    #[test]
    #[cfg(target_os = "linux")]
    fn finds_names_that_are_not_utf8() {
        let folder = tempfile::tempdir().unwrap();
        let inner = to_text(b"caf\xe9");
        std::fs::create_dir_all(folder.path().join(to_path(&inner)).join("menu")).unwrap();
        std::fs::create_dir_all(folder.path().join(".hidden/menu")).unwrap();
        assert_eq!(glob(folder.path(), "./*/m?nu"), [format!("./{inner}/menu")]);
        assert!(glob(folder.path(), "*/none").is_empty());
    }
}
