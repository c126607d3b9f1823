//! Runs what exists only as Python.

use std::path::Path;
use std::sync::Arc;

use crate::config::{Collections, Loader, Settings};
use crate::diagnostic::{Diagnostic, Result};
use crate::event::Events;
use crate::modules::{self, Builtin, Outcome, TaskContext};
use crate::template::Context;
use crate::value::{Map, Text, Value};

pub struct External;

#[derive(Clone)]
pub enum Resolved {
    Builtin(&'static Builtin),
    External(Arc<External>),
    Unknown { why: Diagnostic },
}

pub struct Catalog;

fn short(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

impl Catalog {
    pub fn new(_: &Settings, _: Arc<Collections>, _: &Events) -> Arc<Self> {
        Arc::new(Self)
    }
    pub fn add_folder(&self, _: &Path) {}
    pub fn resolve_module(&self, name: &str, _: &[Text]) -> Resolved {
        let unknown =
            || Resolved::Unknown { why: Diagnostic::syntax(format!("there is no module `{name}`")) };
        modules::find(short(name)).map_or_else(unknown, Resolved::Builtin)
    }
    pub fn python_twin(&self, _: &str, _: &[Text]) -> Arc<External> {
        Arc::new(External)
    }
    pub fn defaults_for(&self, name: &str, _: &[Text], defaults: &Map) -> Vec<Value> {
        defaults
            .iter()
            .filter(|(key, _)| short(&key.to_string()) == short(name))
            .map(|(_, entry)| entry.clone())
            .collect()
    }
    pub fn check_defaults_key(&self, _: &Text) -> Result<()> {
        Ok(())
    }
}

pub struct Keywords {
    pub delegate_to: Option<Text>,
    pub machine: Context,
    pub environment: Vec<(String, String)>,
}

pub struct Bridge;

impl Bridge {
    pub fn new(_: Arc<Settings>, _: Arc<Catalog>, _: Arc<Loader>, _: Events) -> Arc<Self> {
        Arc::new(Self)
    }
    pub fn missing(&self, _: &External) -> Option<Diagnostic> {
        Some(Diagnostic::new("Python modules cannot run yet"))
    }
    pub async fn run_module(&self, _: &External, _: Map, _: &TaskContext, _: &Keywords) -> Result<Outcome> {
        Err(Diagnostic::new("Python modules cannot run yet"))
    }
}

impl crate::inventory::InventoryPlugins for Bridge {}
