//! Makes an installed collection from a folder of its sources.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::manifest::{FILES, GALAXY_YML, MANIFEST, Manifest};
use super::unpack::collection_mode;
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::fetcher::{Fetcher, Staging};
use crate::galaxy::tree::{Tree, sha256, stays_inside, walk};
use crate::value::{PathText, Value};

/// Patterns for paths from the collection's top, in which `*` also matches a slash.
const IGNORED: [&str; 9] =
    [MANIFEST, FILES, GALAXY_YML, "galaxy.yaml", ".git", "*.pyc", "*.retry", "tests/output", ".rplay"];
const IGNORED_FOLDERS: [&str; 7] = ["CVS", ".bzr", ".hg", ".git", ".svn", "__pycache__", ".tox"];

/// Gives the collection's folder, in `staging`. The source may also be a collection that is installed.
pub fn build(source: &Path, fetcher: &Fetcher, staging: &Staging) -> Result<PathBuf> {
    let manifest = Manifest::read(source)?;
    let info = Manifest::document(source)?;
    if info.get("manifest").is_some_and(Value::is_truthy) {
        let message = format!(
            "the `manifest` directives of {} are not applied: all its files are taken",
            manifest.name
        );
        fetcher.progress.warn(&Diagnostic::new(message));
    }
    let mut patterns = texts(&info, "build_ignore");
    patterns.extend(IGNORED.map(str::to_owned));
    patterns.push(format!("{}-{}-*.tar.gz", manifest.name.namespace, manifest.name.name));
    let patterns: Vec<_> = patterns.iter().filter_map(|pattern| pattern_of(pattern)).collect();
    let folder = staging.fresh();
    let is_wanted = |name: &Path| {
        let path = source.join(name);
        let is_ignored = patterns.iter().any(|pattern| pattern.matches(&name.to_text()))
            || (path.is_dir() && IGNORED_FOLDERS.iter().any(|ignored| name.ends_with(ignored)))
            || folder.starts_with(&path);
        if !is_ignored && !stays_inside(source, name) {
            let message =
                format!("leaving out {}, a link that leads outside {}", name.display(), manifest.name);
            fetcher.progress.warn(&Diagnostic::new(message));
            return false;
        }
        !is_ignored
    };
    let (mut tree, mut files) = (Tree::new(&folder)?, vec![entry(".", None)]);
    for name in walk(source, is_wanted)? {
        tree.copy(source, &name, collection_mode)?;
        let path = source.join(&name);
        files.push(entry(&name.to_text(), if path.is_file() { Some(sha256(&path)?) } else { None }));
    }
    let files = render(&json!({"files": files, "format": 1}))?;
    let description = json!({
        "collection_info": collection_info(&manifest, &info),
        "file_manifest_file": entry(FILES, Some(hex::encode(Sha256::digest(&files)))),
        "format": 1,
    });
    tree.file(Path::new(FILES), &files[..], 0o644)?;
    tree.file(Path::new(MANIFEST), &render(&description)?[..], 0o644)?;
    tree.finish().map(|()| folder)
}

/// To Python's `fnmatch`, several stars are as one.
fn pattern_of(written: &str) -> Option<glob::Pattern> {
    let mut letters: Vec<_> = written.chars().collect();
    letters.dedup_by(|next, last| (*next, *last) == ('*', '*'));
    glob::Pattern::new(&String::from_iter(letters))
        .or_else(|_| glob::Pattern::new(&glob::Pattern::escape(written)))
        .ok()
}

fn texts(info: &Value, key: &str) -> Vec<String> {
    let listed = info.get(key).filter(|listed| !listed.is_null());
    listed.into_iter().flat_map(Value::one_or_many).map(Value::to_string).collect()
}

/// A folder has no checksum.
fn entry(name: &str, checksum: Option<String>) -> Json {
    let (kind, algorithm) = if checksum.is_some() { ("file", Some("sha256")) } else { ("dir", None) };
    json!({"name": name, "ftype": kind, "chksum_type": algorithm, "chksum_sha256": checksum, "format": 1})
}

fn collection_info(manifest: &Manifest, info: &Value) -> Json {
    let text = |key| info.get(key).filter(|value| !value.is_null()).map(Value::to_string);
    let dependencies: serde_json::Map<_, _> =
        manifest.dependencies.iter().map(|(name, range)| (name.clone(), json!(range))).collect();
    json!({
        "namespace": manifest.name.namespace,
        "name": manifest.name.name,
        "version": manifest.version_text(),
        "authors": texts(info, "authors"),
        "readme": text("readme"),
        "tags": texts(info, "tags"),
        "description": text("description"),
        "license": texts(info, "license"),
        "license_file": text("license_file").filter(|file| !file.is_empty()),
        "dependencies": dependencies,
        "repository": text("repository"),
        "documentation": text("documentation"),
        "homepage": text("homepage"),
        "issues": text("issues"),
    })
}

/// With Ansible's indentation of one space.
fn render(json: &Json) -> Result<Vec<u8>> {
    let mut serializer = serde_json::Serializer::with_formatter(
        Vec::new(),
        serde_json::ser::PrettyFormatter::with_indent(b" "),
    );
    json.serialize(&mut serializer)
        .map_err(|error| Diagnostic::new(format!("cannot write JSON: {error}")))?;
    Ok(serializer.into_inner())
}
