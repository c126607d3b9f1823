//! The variables that only a template file has.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::{Context, FileOptions, Scope, Site, Variable};
use crate::diagnostic::Result;
use crate::pycompat::{civil_time, format, local_strftime};
use crate::scope::TaskScope;
use crate::value::{Map, Text, Value, to_text};

/// These cost a system call or more, so they are worked out when they are read.
const ON_DEMAND: [&str; 4] = ["template_host", "template_mtime", "template_run_date", "template_uid"];

pub struct FileScope {
    path: PathBuf,
    own: Map,
    scope: TaskScope,
    below: Arc<dyn Scope>,
}

impl FileScope {
    pub fn new(context: &Context, path: &Path, name: &str, options: &FileOptions) -> Result<Self> {
        let mut own = Map::new()
            .with("template_path", name)
            .with("template_fullpath", path)
            .with("template_destpath", options.destination.as_deref());
        if context.scope().get("ansible_managed").is_none() {
            own.set("ansible_managed", managed_text(&context.templar().managed, path, context.task_scope())?);
        }
        own.update(&options.variables);
        Ok(Self {
            path: path.to_owned(),
            own,
            scope: context.task_scope().clone(),
            below: Arc::clone(context.scope()),
        })
    }

    fn on_demand(&self, name: &str) -> Option<Value> {
        let local = |instant| Value::DateTime(civil_time(instant, false), None);
        Some(match name {
            "template_host" => to_text(rustix::system::uname().nodename().to_bytes()).into(),
            "template_mtime" => local(modified(&self.path)?),
            "template_run_date" => local(self.scope.permit().ok()?.now()),
            "template_uid" => owner_name(self.path.metadata().ok()?.uid(), &self.scope),
            _ => return None,
        })
    }
}

fn modified(path: &Path) -> Option<jiff::Timestamp> {
    path.metadata().ok()?.modified().ok()?.try_into().ok()
}

/// The setting `ansible_managed` is a Python format, then a format for the template's time, then a template.
fn managed_text(setting: &str, path: &Path, scope: &TaskScope) -> Result<Text> {
    if !setting.contains(['{', '}', '%']) {
        return Ok(setting.into());
    }
    // The fields become expressions, so that a file's name is never itself evaluated.
    let fields = [("host", "template_host"), ("uid", "template_uid"), ("file", "template_path")];
    let fields =
        fields.into_iter().map(|(field, variable)| (field, format!("{{{{ {variable} }}}}"))).collect();
    let text = format(setting, &[], &fields)
        .map_err(|error| error.note("in the setting `ansible_managed`", None))?;
    // A file that an overlay adds is not on disk.
    let instant = modified(path).map_or_else(|| scope.permit().map(|permit| permit.now()), Ok)?;
    Ok(Text::trusted(local_strftime(instant, &text)?))
}

/// Asks `id`, which knows every source of accounts. An account with no name stays a number.
fn owner_name(uid: u32, scope: &TaskScope) -> Value {
    let mut id = Command::new("id");
    id.args(["-un", &uid.to_string()]).stderr(Stdio::null());
    let answer = scope.permit().ok().and_then(|permit| permit.output(&mut id, Vec::new()).ok());
    let answer = answer.filter(|answer| answer.status.success());
    answer.map_or(uid.into(), |answer| to_text(&answer.stdout).trim().into())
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
