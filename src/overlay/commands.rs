//! Notices a program on the controller that is given a patched file, which it would read as the vendor wrote it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::TaskOverlay;
use super::patch::Patch;
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::names::PluginName;
use crate::template::{Context, PluginCall};
use crate::value::{Map, Origin, PathText, Value, to_path};

/// A patch whose file a program is given.
pub struct Bypass {
    pub patch: Arc<Patch>,
    pub problem: Diagnostic,
    /// Whether a command names the file or its kustomization. Otherwise, nothing says that the file is read.
    pub is_certain: bool,
}

/// Who is given the paths.
struct Opener<'a> {
    name: String,
    is_command: bool,
    origin: Option<&'a Origin>,
    /// Where relative paths may start.
    folders: Vec<PathBuf>,
}

impl TaskOverlay {
    /// For `command` and its like, or else for a Python module, with its arguments rendered.
    pub fn bypasses_by_module(
        &self,
        module: &str,
        is_command: bool,
        arguments: &Map,
        context: &Context,
    ) -> Vec<Bypass> {
        let search = &context.site().search;
        let chdir = arguments.get("chdir").and_then(Value::as_str).unwrap_or_default();
        let mut folders = vec![search.playbook_dir.join(to_path(chdir))];
        if !is_command {
            folders.extend(search.candidates("files", ".").iter().map(|folder| folder.to_path_buf()));
        }
        let opener =
            Opener { name: format!("`{module}`"), is_command, origin: arguments.origin.as_ref(), folders };
        let given =
            arguments.iter().filter(|(name, _)| !matches!(name.as_str(), Some("creates" | "removes")));
        self.bypasses(&opener, given.flat_map(|(_, value)| value.one_or_many()))
    }

    /// For the lookups that run a command.
    pub fn bypasses_by_lookup(&self, call: &PluginCall<'_>) -> Vec<Bypass> {
        let Some(name @ ("pipe" | "lines")) = PluginName::parse(call.name).in_core() else {
            return Vec::new();
        };
        let folders = vec![call.context.site().search.playbook_dir.clone()];
        let opener =
            Opener { name: format!("the `{name}` lookup"), is_command: true, origin: call.origin, folders };
        self.bypasses(&opener, call.arguments.iter())
    }

    pub(super) fn check_lookup(&self, call: &PluginCall<'_>) -> Result<()> {
        self.bypasses_by_lookup(call).into_iter().try_for_each(|bypass| bypass.refuse(call.context))
    }

    fn bypasses<'v>(&self, opener: &Opener<'_>, given: impl Iterator<Item = &'v Value>) -> Vec<Bypass> {
        let texts: Vec<_> = given.filter_map(Value::as_str).collect();
        let paths = named_paths(&texts, &opener.folders);
        let built: Vec<_> = paths.iter().flat_map(|path| self.kustomization_folders(path)).collect();
        let mut found = Vec::new();
        for patch in self.overlays.patches.iter().filter(|patch| patch.patches_file()) {
            // The role's or the playbook's whole folder is named for too many other reasons.
            let homes = self.overlays.folders_of(patch);
            let is_part = |folder: &&PathBuf| !homes.iter().any(|home| home.starts_with(folder));
            for target in self.overlays.targets(patch) {
                let has_spaces = || target.to_text().contains(' ');
                let is_named = paths.contains(&target)
                    || built.iter().filter(is_part).any(|folder| target.starts_with(folder))
                    || (has_spaces() && texts.iter().any(|text| text.contains(&*target.to_text())));
                if is_named || paths.iter().filter(is_part).any(|folder| target.starts_with(folder)) {
                    let is_certain = is_named && opener.is_command && !patch.is_optional();
                    found.push(Bypass {
                        patch: Arc::clone(patch),
                        problem: out_of_reach(patch, &target, opener),
                        is_certain,
                    });
                }
            }
        }
        found
    }
}

impl Bypass {
    /// For a program that is about to start. It does not if it is sure to miss the patch.
    pub fn refuse(self, context: &Context) -> Result<()> {
        context.task_scope().permit()?;
        if !self
            .patch
            .holds(context)
            .or_else(|error| if error.kind == Kind::Undefined { Ok(false) } else { Err(error) })?
        {
            return Ok(());
        }
        if self.is_certain {
            return Err(self.patch.fail(self.problem));
        }
        self.patch.progress.lock().bypass = Some(self.problem.clone());
        context.task_scope().warn(self.problem);
        Ok(())
    }
}

/// Every path that a word could be, also after a `cd`.
fn named_paths(texts: &[&str], folders: &[PathBuf]) -> Vec<PathBuf> {
    let is_gap = |letter: char| letter.is_whitespace() || "'\"=;|&<>()`".contains(letter);
    let (mut folders, mut paths, mut previous) = (folders.to_vec(), indexmap::IndexSet::new(), "");
    for word in texts.iter().flat_map(|text| text.split(is_gap)).filter(|word| !word.is_empty()) {
        let within =
            folders.iter().map(|folder| ControllerPath::new(folder.join(to_path(word))).to_path_buf());
        match previous {
            "cd" => folders = within.collect(),
            _ => paths.extend(within),
        }
        previous = word;
    }
    paths.into_iter().collect()
}

fn out_of_reach(patch: &Patch, target: &Path, opener: &Opener<'_>) -> Diagnostic {
    patch
        .error(format!("cannot reach {}, which would read {} unpatched", opener.name, target.display()))
        .note("it is given the file or its folder here", opener.origin.map(Origin::unquoted).as_ref())
        .hint("run what `rplay overlay export` writes, or patch the object with `select` and no file; if the file is not read there, write `count: 0`")
}
