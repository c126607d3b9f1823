//! Finds `ansible.cfg` and fills the settings from it and the environment.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::given::{Environment, find_given};
use super::ini::{self, Entry};
use super::settings::DEFINITIONS;
use super::table::{Definition, resolve};
use super::{Settings, output, unused};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::value::{PathText, Source, Value};

impl Default for Settings {
    fn default() -> Self {
        let mut settings = Self::blank();
        for definition in DEFINITIONS {
            settings.reset(definition);
        }
        settings
    }
}

impl Settings {
    /// How many hosts work at once. A host costs no process here, so the default grows with the play.
    pub fn concurrency(&self, hosts: usize) -> usize {
        if self.forks_chosen { self.forks } else { hosts.min(50).max(self.forks) }
    }

    /// Ansible's defaults, under the first `ansible.cfg` of its search order, under the environment.
    pub fn load() -> Result<Self> {
        Self::load_file(None)
    }

    /// `file` takes the place of `ANSIBLE_CONFIG`.
    pub fn load_file(file: Option<&Path>) -> Result<Self> {
        let cwd = std::env::current_dir().map_err(|error| Diagnostic::io("find", Path::new("."), &error))?;
        Self::load_from(&cwd, &|name| match file {
            Some(file) if name == "ANSIBLE_CONFIG" => Some(file.to_text().into_owned()),
            _ => Some(std::env::var_os(name)?.to_text().into_owned()),
        })
    }

    fn load_from(cwd: &Path, environment: Environment) -> Result<Self> {
        let mut settings = Self::blank();
        settings.config_file = find_file(cwd, environment, &mut settings.warnings);
        let entries = settings.config_file.as_deref().map(read_file).transpose()?.unwrap_or_default();
        for definition in DEFINITIONS {
            settings.reset(definition);
            settings.apply(definition, &entries, cwd, environment)?;
        }
        settings.inventory_given = settings.given.contains_key("DEFAULT_HOST_LIST");
        output::configure(&mut settings, &entries, environment);
        unused::review(&mut settings, &entries, environment);
        super::plugin_filters::read(&mut settings);
        Ok(settings)
    }

    /// A setting's value by Ansible's name, and where it came from, for the `config` lookup.
    pub fn by_name(&self, name: &str) -> Option<(Value, &str)> {
        let given = self.given.get(name);
        let value = match DEFINITIONS.iter().find(|definition| definition.name == name) {
            Some(definition) => (definition.get)(self),
            None if name == "CONFIG_FILE" => self.config_file.as_deref().into(),
            None => output::color(self, name).or_else(|| unused::value(name, given))?,
        };
        Some((value, given.map_or("default", |given| &given.place)))
    }

    fn reset(&mut self, definition: &Definition) {
        let text = match self.home.to_str() {
            Some(home) if !home.is_empty() => definition.default.replace("~/.ansible/", &format!("{home}/")),
            _ => definition.default.to_owned(),
        };
        // A test checks that every default parses.
        _ = (definition.set)(self, &text, Path::new("/"));
    }

    fn apply(
        &mut self,
        definition: &Definition,
        entries: &[Entry],
        cwd: &Path,
        env: Environment,
    ) -> Result<()> {
        let Some((given, entry)) = find_given(definition.keys, definition.variables, entries, env) else {
            return Ok(());
        };
        // Wrappers export these empty, and Ansible then takes the default.
        if entry.is_none() && given.text.is_empty() && (definition.get)(self).type_name() == "int" {
            return Ok(());
        }
        let base = entry.and_then(|entry| entry.origin.source.path.parent()).unwrap_or(cwd);
        (definition.set)(self, &given.text, base).map_err(|expected| {
            let name = entry.map_or(given.place.trim_start_matches("env: "), |entry| &entry.key);
            Diagnostic::of(Kind::Usage, format!("`{}` is not a valid value for `{name}`", given.text))
                .at(entry.map(|entry| &entry.origin))
                .hint(format!("use {expected}"))
        })?;
        self.given.insert(definition.name, given);
        Ok(())
    }
}

fn find_file(cwd: &Path, environment: Environment, warnings: &mut Vec<Diagnostic>) -> Option<PathBuf> {
    let readable = |path: &PathBuf| path.is_file() && std::fs::File::open(path).is_ok();
    let named = environment("ANSIBLE_CONFIG").filter(|name| !name.is_empty()).map(|name| resolve(&name, cwd));
    if let Some(path) = named.map(|path| if path.is_dir() { path.join("ansible.cfg") } else { path }) {
        if readable(&path) {
            return Some(path);
        }
        warnings
            .push(Diagnostic::new(format!("ANSIBLE_CONFIG names {}, which cannot be read", path.display())));
    }
    let mut local = Some(cwd.join("ansible.cfg")).filter(readable);
    if local.is_some() && cwd.metadata().is_ok_and(|folder| folder.permissions().mode() & 0o002 != 0) {
        let message =
            format!("ignoring ansible.cfg, because {} is a world writable directory", cwd.display());
        warnings.push(Diagnostic::new(message).hint("run `chmod o-w .`, or name the file in ANSIBLE_CONFIG"));
        local = None;
    }
    let personal = environment("HOME").map(|home| Path::new(&home).join(".ansible.cfg"));
    local.or_else(|| personal.into_iter().chain(["/etc/ansible/ansible.cfg".into()]).find(readable))
}

pub(super) fn read_file(path: &Path) -> Result<Vec<Entry>> {
    if !path.extension().is_some_and(|it| it.eq_ignore_ascii_case("cfg") || it.eq_ignore_ascii_case("ini")) {
        let message = format!("{} is not a supported kind of configuration file", path.display());
        return Err(Diagnostic::of(Kind::Usage, message).hint("its name must end in `.cfg` or `.ini`"));
    }
    let bytes = std::fs::read(path).map_err(|error| Diagnostic::io("read", path, &error))?;
    ini::parse(&Source::new(path, encoding_rs::UTF_8.decode(&bytes).0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, mode: u32, variables: &[(&str, &str)]) -> (Result<Settings>, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("ansible.cfg"), file).unwrap();
        std::fs::set_permissions(folder.path(), std::fs::Permissions::from_mode(mode)).unwrap();
        let environment =
            |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, v)| v.to_string());
        (Settings::load_from(folder.path(), &environment), folder.path().to_owned())
    }

    #[test]
    fn every_default_parses() {
        for definition in DEFINITIONS {
            let outcome = (definition.set)(&mut Settings::blank(), definition.default, Path::new("/"));
            assert_eq!(outcome, Ok(()), "{}", definition.name);
        }
    }

    #[test]
    fn the_environment_beats_the_file_whose_paths_are_relative_to_it() {
        let file = "[defaults]\nforks = 2\nroles_path = a:/b\nhome = /h\nremote_user = 'app'";
        let (settings, folder) = load(file, 0o755, &[("ANSIBLE_FORKS", "3")]);
        let settings = settings.unwrap();
        assert_eq!((settings.forks, settings.remote_user.as_deref()), (3, Some("app")));
        assert_eq!(settings.roles_path, [folder.join("a"), "/b".into()]);
        assert_eq!(settings.library[0], Path::new("/h/plugins/modules"));
        assert_eq!(settings.by_name("DEFAULT_FORKS"), Some((3.into(), "env: ANSIBLE_FORKS")));
    }

    #[test]
    fn a_file_in_a_world_writable_folder_is_read_only_when_named() {
        let ignored = load("[defaults]\nforks = 2", 0o777, &[]).0.unwrap();
        assert_eq!(ignored.forks, 5);
        assert!(ignored.warnings[0].message.contains("world writable"));
        let named = load("[defaults]\nforks = 2", 0o777, &[("ANSIBLE_CONFIG", "ansible.cfg")]).0.unwrap();
        assert_eq!((named.forks, named.warnings.len()), (2, 0));
    }

    #[test]
    fn only_settings_that_could_matter_warn() {
        let file = "[defaults]\nnocows = 1\nforkz = 2\nlog_filter = x\n[galaxy]\nserver = y";
        let warnings = load(file, 0o755, &[]).0.unwrap().warnings;
        let lines: Vec<_> = warnings.iter().map(|warning| warning.origin.as_ref().unwrap().line).collect();
        assert_eq!(lines, [4, 3]);
        assert_eq!(warnings[1].hint.text(), Some("did you mean `forks`?"));
    }

    #[test]
    fn a_bad_value_is_located() {
        let error = load("[defaults]\n\nforks = many", 0o755, &[]).0.err().unwrap();
        assert_eq!((error.kind, error.origin.as_ref().unwrap().line), (Kind::Usage, 3));
    }
}
