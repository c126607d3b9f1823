//! What the declarations say of each built-in, in the shape of `ansible-doc --json`.

use crate::lookups;
use crate::modules::{self, ModuleSpec, ParameterSpec};
use crate::names::{FREE_FORM, PluginKind};
use crate::template::{filters, lazy_functions, predicates};
use crate::value::{Map, Value};

pub struct Entry {
    pub summary: String,
    pub notes: Vec<String>,
    /// By name, each with `description`, and perhaps `type`, `required`, `default`, `choices` and `aliases`.
    pub options: Map,
}

/// `name` is the short name of a built-in of that kind.
pub fn of(kind: PluginKind, name: &str) -> Entry {
    let found = match kind {
        PluginKind::Module => modules::find(name).map(|module| of_module(module.spec())),
        PluginKind::Lookup => lookups::find(name).map(of_lookup),
        PluginKind::Filter | PluginKind::Test => of_function(kind, name),
        _ => None,
    };
    found.unwrap_or_else(|| Entry {
        summary: format!("The built-in {kind} plugin."),
        notes: Vec::new(),
        options: Map::new(),
    })
}

fn of_module(spec: &ModuleSpec) -> Entry {
    let notes = [
        (spec.controller, "Runs on the controller.".to_owned()),
        (!spec.needs.is_empty(), format!("Needs: {}.", spec.needs.trim_end_matches('.'))),
        (spec.no_check_mode, "Skipped in check mode.".into()),
        (!spec.unsupported.is_empty(), format!("These need ansible-core: {}.", spec.unsupported.join(", "))),
    ];
    let name = |it: &ParameterSpec| if it.name == FREE_FORM || it.rest { "free_form" } else { it.name };
    Entry {
        summary: spec.summary.trim().into(),
        notes: notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note).collect(),
        options: spec.parameters.iter().map(|it| (name(it), option(it))).collect(),
    }
}

fn option(spec: &ParameterSpec) -> Map {
    let mut option = Map::new().with("description", Value::list([spec.summary.trim()]));
    match spec.kind.split_once(" of ") {
        Some((kind, elements)) => option = option.with("type", kind).with("elements", elements),
        None => option = option.with("type", &spec.kind),
    }
    if spec.required {
        option.set("required", true);
    }
    if let Some(default) = &spec.default {
        option.set("default", default);
    }
    for (key, words) in [("choices", spec.choices.as_slice()), ("aliases", spec.aliases)] {
        if !words.is_empty() {
            option.set(key, Value::list(words.iter().copied()));
        }
    }
    option
}

fn of_lookup(lookup: &lookups::Lookup) -> Entry {
    let options = lookup.options.iter().map(|(name, default)| {
        let option = Map::new().with("description", Value::list::<&str>([]));
        (*name, option.with("default", crate::yaml::literal::parse(default)))
    });
    Entry {
        summary: lookup.summary.into(),
        notes: vec![format!("Terms: {}.", lookup.terms)],
        options: options.collect(),
    }
}

fn of_function(kind: PluginKind, name: &str) -> Option<Entry> {
    let table = if kind == PluginKind::Filter { &filters::TABLE } else { &predicates::TABLE };
    let plain = table.all().map(|it| (it.name, it.aliases, it.parameters, it.summary));
    let lazy = lazy_functions(kind).iter().map(|it| (it.name, it.aliases, it.parameters, it.summary));
    let (.., parameters, summary) =
        lazy.chain(plain).find(|(first, others, ..)| *first == name || others.contains(&name))?;
    Some(Entry {
        summary: summary.into(),
        notes: vec![format!("Usage: {name}({parameters})")],
        options: Map::new(),
    })
}
