//! Keeps the book's generated pages in step with the code that they describe.

use std::path::Path;

/// Fails unless the file, named from the repository's root, has this text. `RPLAY_UPDATE=1` writes it.
#[track_caller]
pub fn assert_current(file: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("RPLAY_UPDATE").is_some() {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
    }
    let stored = std::fs::read_to_string(&path).unwrap_or_default();
    let difference = similar::TextDiff::from_lines(stored.as_str(), text);
    assert!(
        stored == text,
        "{file} is stale: run `RPLAY_UPDATE=1 cargo test --lib`\n{}",
        difference.unified_diff()
    );
}
