use super::programs::run_named;
use crate::modules::files::FileAttributes;
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::{checked, not_built_in, refuse, script, tool};

parameters! {
    /// Generates or removes locales through `/etc/locale.gen`, as on Debian, Ubuntu and Arch Linux.
    #[needs = "`locale` and `locale-gen`"]
    #[one_of("name")]
    #[sets_no_variables]
    pub struct LocaleGen {
        /// The locales, such as `en_GB.UTF-8`. Required.
        name: Vec<String>,
        /// Whether they should exist.
        state: Presence = "present",
    }
}

const LIST: &str = "/etc/locale.gen";

impl Module for LocaleGen {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let _lock = task.lock_edits().await?;
        let file = task.read_text(&HostPath::new(LIST)).await?;
        let Some(text) = &file.text else {
            // Older releases of Ansible's module can work with this folder alone.
            if task.is_folder(&HostPath::new("/var/lib/locales/supported.d")).await? {
                return Err(not_built_in(format!("`locale_gen` without {LIST}")).into());
            }
            return refuse(format!("{LIST} is missing. Is the package \"locales\" installed?"));
        };
        let catalog = script("cat /usr/share/i18n/SUPPORTED /usr/local/share/i18n/SUPPORTED 2>/dev/null");
        let [catalog, generated] = task.run_all([catalog, tool(["locale", "-a"])]).await?;
        let (catalog, generated) = (catalog.stdout_text(), checked(generated)?.stdout_text().into_owned());
        let is_known = |name: &str| is_among(&generated, name) || entry(&catalog, name).is_some();
        let unknown: Vec<_> = self.name.iter().map(String::as_str).filter(|name| !is_known(name)).collect();
        if !unknown.is_empty() {
            let names = unknown.join(", ");
            return refuse(format!(
                "The following locales you have entered are not available on your system: {names}"
            ));
        }
        let pending = self.pending(&generated);
        let mut changed = pending > 0;
        if changed && !task.check_mode {
            let edited =
                self.name.iter().fold(text.clone(), |text, name| edit(&text, name, self.state, &catalog));
            task.save(&file, &edited, &FileAttributes::none().into()).await?;
            run_named(task, tool(["locale-gen"]).transaction()).await?;
            // A locale that comes with the C library, such as `C.UTF-8`, cannot be removed.
            changed = self.pending(&task.query(tool(["locale", "-a"])).await?) < pending;
        }
        Ok(TaskResult::changed(changed)
            .with("name", Value::list(self.name))
            .with("mechanism", "glibc")
            .with("ubuntu_mode", false)
            .with_some("diff", task.diff.then(Map::new)))
    }
}

impl LocaleGen {
    /// How many of the locales are not as they should be.
    fn pending(&self, generated: &str) -> usize {
        self.name.iter().filter(|name| is_among(generated, name) != (self.state == Presence::Present)).count()
    }
}

/// The C library lists `en_GB.UTF-8` as `en_GB.utf8`.
fn normalized(name: &str) -> String {
    let Some((language, rest)) = name.split_once('.') else { return name.into() };
    format!("{language}.{}", rest.to_lowercase().replace(['-', '_'], ""))
}

fn is_among(generated: &str, name: &str) -> bool {
    generated.lines().any(|line| normalized(line) == normalized(name))
}

/// The line `NAME CHARSET`, without any comment mark before it.
fn entry<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let is_for_name =
        |line: &&str| line.strip_prefix(name).is_some_and(|charset| charset.starts_with([' ', '\t']));
    text.lines().map(|line| line.trim_start_matches(['#', ' ', '\t'])).find(is_for_name)
}

fn edit(text: &str, name: &str, state: Presence, catalog: &str) -> String {
    let mark = if state == Presence::Present { "" } else { "# " };
    let switched = |line: &str| {
        entry(line, name).map_or_else(|| format!("{line}\n"), |entry| format!("{mark}{entry}\n"))
    };
    let mut edited: String = text.lines().map(switched).collect();
    // Ansible adds a line unless it could switch one on, and so even if the locale has one.
    if state == Presence::Present && edited.lines().eq(text.lines()) {
        edited.extend(entry(catalog, name).map(|entry| format!("{entry}\n")));
    }
    edited
}
