//! `rplay galaxy list`, in the layouts of `ansible-galaxy`, which scripts read.

use std::path::PathBuf;

use super::collection::{Manifest, collections_folder, installed_in};
use super::role::{installed_version, meta_file};
use crate::diagnostic::Result;
use crate::value::{Map, PathText, Value};
use crate::yaml::{self, DumpOptions, json};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Human,
    Yaml,
    Json,
}

/// With `only`, the first folder that has that role.
pub fn roles(folders: &[PathBuf], only: Option<&str>) -> String {
    let mut text = String::new();
    for folder in folders.iter().filter(|folder| folder.is_dir()) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_text().into_owned()).collect();
        names
            .retain(|name| only.map_or_else(|| meta_file(&folder.join(name)).is_some(), |only| only == name));
        names.sort();
        if only.is_some() && (names.is_empty() || !text.is_empty()) {
            continue;
        }
        text += &format!("# {}\n", folder.display());
        for name in names {
            let version = installed_version(&folder.join(&name)).filter(|version| !version.is_empty());
            text += &format!("- {name}, {}\n", version.as_deref().unwrap_or("(unknown version)"));
        }
    }
    text
}

pub fn collections(paths: &[PathBuf], only: Option<&str>, format: Format) -> Result<String> {
    let mut folders: Vec<_> = paths.iter().map(|path| collections_folder(path)).collect();
    folders.sort();
    folders.dedup();
    let mut found: Vec<_> = folders.into_iter().map(|folder| (installed_in(&folder), folder)).collect();
    for (manifests, _) in &mut found {
        manifests.retain(|manifest| only.is_none_or(|only| manifest.name.to_string() == only));
    }
    found.retain(|(manifests, _)| !manifests.is_empty());
    let version = |it: &Manifest| (it.name.to_string(), Map::new().with("version", it.version_text()));
    let data = found
        .iter()
        .map(|(manifests, folder)| (folder.as_path(), manifests.iter().map(version).collect::<Map>()));
    let data = Value::from(data.collect::<Map>());
    match format {
        Format::Human => Ok(tables(&found)),
        Format::Yaml => yaml::dump(&data, &DumpOptions { flow_style: Some(false), ..DumpOptions::default() }),
        Format::Json => Ok(json::dump(&data, &json::JsonOptions::default())? + "\n"),
    }
}

fn tables(found: &[(Vec<Manifest>, PathBuf)]) -> String {
    let all = || found.iter().flat_map(|(manifests, _)| manifests);
    let left = all().map(|it| it.name.to_string().len()).fold("Collection".len(), usize::max);
    let right = all().map(|it| it.version_text().len()).fold("Version".len(), usize::max);
    let row = |name: &str, version: &str| format!("{name:left$} {version:right$}\n");
    let mut text = String::new();
    for (manifests, folder) in found {
        text += &format!("\n# {}\n", folder.display());
        text += &(row("Collection", "Version") + &row(&"-".repeat(left), &"-".repeat(right)));
        text.extend(manifests.iter().map(|it| row(&it.name.to_string(), &it.version_text())));
    }
    text
}
