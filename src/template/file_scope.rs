//! The variables that only a template file has.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::python::civil_time;
use super::{Context, FileOptions, Scope, Site, Variable};
use crate::value::{Map, Text, Value};

/// These cost a system call or more, so they are worked out when they are read.
const ON_DEMAND: [&str; 4] = ["template_host", "template_mtime", "template_run_date", "template_uid"];

pub struct FileScope {
    path: PathBuf,
    own: Map,
    below: Arc<dyn Scope>,
}

impl FileScope {
    pub fn new(context: &Context, path: &Path, name: &str, options: &FileOptions) -> Self {
        let mut own = Map::new()
            .with("template_path", name)
            .with("template_fullpath", path)
            .with("template_destpath", options.destination.as_deref());
        if context.scope().get("ansible_managed").is_none() {
            own.set("ansible_managed", &context.templar().managed);
        }
        own.update(&options.variables);
        Self { path: path.to_owned(), own, below: Arc::clone(context.scope()) }
    }

    fn on_demand(&self, name: &str) -> Option<Value> {
        let local = |instant| Value::DateTime(civil_time(instant, false), None);
        Some(match name {
            "template_host" => rustix::system::uname().nodename().to_string_lossy().as_ref().into(),
            "template_mtime" => local(self.path.metadata().ok()?.modified().ok()?.try_into().ok()?),
            "template_run_date" => local(jiff::Timestamp::now()),
            "template_uid" => owner_name(self.path.metadata().ok()?.uid()),
            _ => return None,
        })
    }
}

/// Asks `id`, which knows every source of accounts. An account with no name stays a number.
fn owner_name(uid: u32) -> Value {
    let answer = Command::new("id")
        .args(["-un", &uid.to_string()])
        .output()
        .ok()
        .filter(|answer| answer.status.success());
    answer.map_or(uid.into(), |answer| String::from_utf8_lossy(&answer.stdout).trim().into())
}

impl Scope for FileScope {
    fn get(&self, name: &str) -> Option<Variable> {
        self.own
            .get(name)
            .cloned()
            .or_else(|| self.on_demand(name))
            .map(Variable::Value)
            .or_else(|| self.below.get(name))
    }

    fn names(&self) -> Vec<Text> {
        let own = self.own.keys().map(Value::to_text).chain(ON_DEMAND.map(Text::from));
        self.below.names().into_iter().chain(own).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    fn site(&self) -> &Site {
        self.below.site()
    }
}
