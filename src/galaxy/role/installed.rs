//! What a role's own folder says about it.

use std::path::{Path, PathBuf};

use super::requirement::{Requirement, Source};
use crate::diagnostic::{Diagnostic, Result};
use crate::galaxy::redact::read_yaml;
use crate::value::{Map, Value};
use crate::yaml::{self, DumpOptions};

/// Where `ansible-galaxy` notes the version that it installed.
pub const INSTALL_INFO: &str = "meta/.galaxy_install_info";

pub fn meta_file(role: &Path) -> Option<PathBuf> {
    in_meta(role, "main")
}

fn in_meta(role: &Path, stem: &str) -> Option<PathBuf> {
    ["yml", "yaml"]
        .map(|ending| role.join(format!("meta/{stem}.{ending}")))
        .into_iter()
        .find(|it| it.is_file())
}

/// `None` for a role that was not installed by a tool. The version may be empty.
pub fn installed_version(role: &Path) -> Option<String> {
    let info = read_yaml(&role.join(INSTALL_INFO)).ok()?;
    Some(info.get("version").filter(|version| !version.is_null()).map(Value::to_string).unwrap_or_default())
}

pub(super) fn install_info(version: &str) -> Result<String> {
    let date = jiff::Timestamp::now().strftime("%a %b %e %H:%M:%S %Y").to_string();
    let info = Map::new().with("install_date", date).with("version", version);
    yaml::dump(&info.into(), &DumpOptions { flow_style: Some(false), ..DumpOptions::default() })
}

/// The roles in `dependencies` and in `meta/requirements.yml` that say where they come from.
pub(super) fn dependencies(role: &Path, base: &Path) -> Result<Vec<Requirement>> {
    let read = |stem| in_meta(role, stem).map_or(Ok(Value::Null), |path| read_yaml(&path));
    let (meta, required) = (read("main")?, read("requirements")?);
    // Ansible wants a list here, but roles also have the map that a project's file has.
    let required = if required.as_map().is_some() { required.get("roles") } else { Some(&required) };
    let mut found = Vec::new();
    for listed in [meta.get("dependencies"), required].into_iter().flatten().filter(|it| it.is_truthy()) {
        let entries = listed
            .as_list()
            .ok_or_else(|| Diagnostic::new("expected a list of roles").at(listed.origin()))?;
        for entry in entries {
            let named = entry.get("role").or(entry.get("name")).unwrap_or(entry).to_text();
            // A name such as `common`, a path or a template is for a role that the project has to have.
            let is_on_galaxy = named.contains('.') && !named.contains(['/', '{']);
            if entry.get("src").is_none() && !is_on_galaxy && !named.contains("://") && !named.contains('@') {
                continue;
            }
            let dependency = Requirement::read(entry, base).map_err(|error| error.at(entry.origin()))?;
            // It could lead into another role, which may be a link to anywhere.
            if dependency.name.contains('/') {
                let message = format!("`{}` cannot be the name of a dependency", dependency.name);
                return Err(Diagnostic::new(message).at(entry.origin()));
            }
            found.push(dependency);
        }
    }
    found.retain(|role| !matches!(&role.source, Source::Galaxy(name) if !name.contains('.')));
    Ok(found)
}
