//! Filters, tests and lookups in a symbolic evaluation.

use super::Rule;
use super::evaluate::{Choices, Evaluator, Reading, interpolate};
use super::symbols::{is_known, is_rooted, is_unknown};
use crate::diagnostic::Diagnostic;
use crate::modules::footprint::paths;
use crate::names::{PluginName, Resolver};
use crate::scope::TaskScope;
use crate::template::function::Caller;
use crate::template::syntax::{Apply, Argument, Expr, Form, Node, Passing, Unit};
use crate::template::{self, PluginKind, filters};
use crate::value::{Map, Origin, Text, Value};

const PATH_TESTS: [&str; 9] =
    ["exists", "file", "is_file", "directory", "is_dir", "link", "is_link", "link_exists", "same_file"];
/// Filters that leave a path the same file.
const KEEPING: [&str; 9] =
    ["string", "trim", "quote", "realpath", "expanduser", "normpath", "mandatory", "list", "unique"];
/// Filters that work on text with placeholders as they do on real text.
const STRUCTURAL: [&str; 10] = [
    "basename",
    "dirname",
    "path_join",
    "join",
    "first",
    "last",
    "flatten",
    "dict2items",
    "product",
    "combine",
];

/// The likeliest value of each argument of a call.
#[derive(Default)]
struct Given {
    positions: Vec<Value>,
    keywords: Map,
}

impl Evaluator<'_> {
    pub fn apply(&mut self, apply: &Apply, unit: &Unit) -> Choices {
        let place = unit.place(apply.span);
        let builtin = self.linter.resolve(apply.kind, &apply.name, || place.origin());
        let (kind, builtin) = match builtin {
            None if apply.kind == PluginKind::Filter && template::is_old_test_filter(&apply.name) => {
                (PluginKind::Test, self.linter.project.plugins.builtin(PluginKind::Test, &apply.name))
            }
            builtin => (apply.kind, builtin),
        };
        let inputs = self.expression(&apply.input, unit);
        let given = self.given(&apply.arguments, unit);
        let Some(name) = builtin else {
            return inputs.iter().map(|input| self.unknown_result(&apply.name, input, &given)).collect();
        };
        match (kind, name) {
            (PluginKind::Test, _) if PATH_TESTS.contains(&name) => {
                inputs.iter().for_each(|path| self.read(&format!("is {name}"), path, "", place.origin()));
                Vec::new()
            }
            (PluginKind::Test, _) => Vec::new(),
            (_, "fileglob") => self.lookup(name, &inputs, &Map::new(), place.origin()),
            (_, "default" | "d") => inputs.into_iter().chain(given.positions.into_iter().take(1)).collect(),
            (_, "ternary") => given.positions,
            _ if KEEPING.contains(&name) => inputs,
            _ => inputs.iter().map(|input| self.filter(name, input, &given)).collect(),
        }
    }

    fn filter(&self, name: &str, input: &Value, given: &Given) -> Value {
        let computed = match name {
            "first" | "last" if is_unknown(input) => self.items(input).pop(),
            _ if is_unknown(input) => None,
            "format" => interpolate(input, &Value::list(&given.positions)),
            "map" => input.as_list().zip(given.keywords.get("attribute")).and_then(|(items, key)| {
                items.iter().map(|item| item.as_map()?.get(key)).collect::<Option<Vec<_>>>().map(Value::list)
            }),
            _ if STRUCTURAL.contains(&name) || ["lower", "replace"].contains(&name) => {
                let caller = Caller { scope: &TaskScope::default(), origin: None, context: None };
                let Given { positions, keywords } = given;
                filters::find(name)
                    .and_then(|it| it.call(input.clone(), positions.clone(), keywords.clone(), &caller).ok())
            }
            _ => None,
        };
        computed.unwrap_or_else(|| self.unknown_result(name, input, given))
    }

    /// A placeholder for what a filter gives.
    fn unknown_result(&self, name: &str, input: &Value, given: &Given) -> Value {
        let symbols = &self.linter.symbols;
        let arguments: Vec<_> = given.positions.iter().map(|value| symbols.expression(value)).collect();
        let arguments =
            if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(", ")) };
        // Spelling out a large map would cost more than all the rest.
        let input = if input.as_map().is_some() { &symbols.unknown("{...}") } else { input };
        symbols.derived(input, &format!(" | {name}{arguments}"))
    }

    fn given(&mut self, arguments: &[Argument], unit: &Unit) -> Given {
        let mut given = Given::default();
        for argument in arguments {
            let value = self.expression(&argument.value, unit).into_iter().next().unwrap_or_default();
            match &argument.passing {
                Passing::Keyword(name) => given.keywords.set(name, value),
                _ => given.positions.push(value),
            }
        }
        given
    }

    pub fn call(&mut self, callee: &Expr, arguments: &[Argument], whole: &Expr, unit: &Unit) -> Choices {
        match (&callee.node, arguments) {
            (Node::Name(function), [name, rest @ ..])
                if ["lookup", "query", "q"].contains(&function.as_str()) =>
            {
                let name =
                    self.expression(&name.value, unit).first().map(Value::to_string).unwrap_or_default();
                let (terms, options): (Vec<_>, Vec<_>) =
                    rest.iter().partition(|it| !matches!(it.passing, Passing::Keyword(_)));
                let terms: Vec<_> =
                    terms.iter().flat_map(|term| self.expression(&term.value, unit)).collect();
                let options = options
                    .into_iter()
                    .flat_map(|option| self.given(std::slice::from_ref(option), unit).keywords)
                    .collect();
                let found = self.lookup(&name, &terms, &options, unit.place(whole.span).origin());
                if function.as_str() == "lookup" {
                    found.iter().flat_map(Value::one_or_many).cloned().collect()
                } else {
                    found
                }
            }
            (Node::Attribute(owner, method), _) => {
                let (owners, given) = (self.expression(owner, unit), self.given(arguments, unit));
                if let Some(modern) = template::modern_method(method) {
                    let old =
                        Diagnostic::new(format!("`.{method}()` no longer exists in templates")).hint(modern);
                    self.linter.report(Rule::OldSyntax, unit.place(whole.span).locate(old));
                }
                let fill = |text: String, value: &Value| text.replacen("{}", &value.to_string(), 1);
                match method.as_str() {
                    "strip" | "rstrip" => owners,
                    "format" => owners
                        .iter()
                        .map(|text| given.positions.iter().fold(text.to_string(), fill).into())
                        .collect(),
                    _ => Vec::new(),
                }
            }
            _ => {
                self.given(arguments, unit);
                Vec::new()
            }
        }
    }

    /// What a lookup may give: a list, or nothing if that is unknown.
    pub fn lookup(&mut self, name: &str, terms: &[Value], options: &Map, origin: Option<Origin>) -> Choices {
        if !is_known(name) {
            return Vec::new();
        }
        let written = PluginName::parse(name);
        let name = match self.linter.resolve(PluginKind::Lookup, name, || origin.clone()) {
            Some(builtin) => builtin,
            None if written.name == "filetree" && written.reaches(&["community.general"]) => "filetree",
            None => return Vec::new(),
        };
        let terms: Vec<_> = terms.iter().flat_map(Value::one_or_many).cloned().collect();
        let files = files_of(name, &terms, options);
        for file in &files {
            self.read(name, file, if name == "template" { "templates" } else { "files" }, origin.clone());
        }
        let found = match name {
            "items" | "flattened" => terms.iter().flat_map(|term| self.items_or_self(term)).collect(),
            "list" => terms,
            "fileglob" => files.iter().flat_map(|pattern| self.shipped_matches(pattern)).collect(),
            "first_found" => files,
            "vars" => terms.iter().flat_map(|name| self.variable(&name.to_text())).collect(),
            "dict" => {
                let entries = terms.iter().filter_map(Value::as_map).flat_map(|map| map.iter());
                entries.map(|(key, value)| Map::new().with("key", key).with("value", value).into()).collect()
            }
            "env" if terms == [Value::from("HOME")] => vec!["~".into()],
            "env" => {
                let symbols = &self.linter.symbols;
                let spelt = terms.iter().map(|name| format!("lookup('env', {})", symbols.expression(name)));
                spelt.map(|lookup| symbols.unknown_on_controller(lookup)).collect()
            }
            _ => Vec::new(),
        };
        if found.is_empty() { found } else { vec![found.into()] }
    }

    /// A relative pattern stands for the project's files, and any other for itself.
    fn shipped_matches(&self, pattern: &Value) -> Vec<Value> {
        let text = pattern.to_string();
        if is_rooted(&text) {
            return vec![pattern.clone()];
        }
        let name = text.replace('*', &self.linter.symbols.unknown("*").to_string());
        self.linter.existing(&self.search, "files", &name).iter().map(|path| path.as_path().into()).collect()
    }

    fn items_or_self(&self, term: &Value) -> Vec<Value> {
        if term.as_map().is_some() { vec![term.clone()] } else { self.items(term) }
    }

    pub fn read(&mut self, reader: &str, path: &Value, folder: &'static str, origin: Option<Origin>) {
        let Some(path) = path.as_str() else { return };
        self.readings.push(Reading {
            reader: reader.into(),
            path: path.into(),
            folder,
            origin,
            expression: None,
        });
        if reader == "template" {
            self.template_file(path);
        }
    }

    /// Looks through every template that the name may stand for.
    pub fn template_file(&mut self, name: &str) {
        for path in self.linter.existing(&self.search, "templates", name) {
            let Ok(source) = self.linter.project.overlays.likely_source(&path) else { continue };
            if self.open_files.contains(&path) {
                continue;
            }
            self.open_files.push(path);
            self.template(&Text::from(source.text.as_str()).at(Origin::new(&source, 1, 1)), Form::File);
        }
    }
}

/// The files that a lookup reads.
fn files_of(lookup: &str, terms: &[Value], options: &Map) -> Vec<Value> {
    let words = || terms.iter().filter_map(Value::as_str).flat_map(str::split_whitespace);
    match lookup {
        "file" | "template" | "unvault" | "fileglob" | "filetree" => terms.to_vec(),
        "password" => terms
            .iter()
            .filter_map(|term| term.as_str()?.split_whitespace().next())
            .map(Value::from)
            .collect(),
        "ini" | "csvfile" => {
            let inline = words().filter_map(|word| word.strip_prefix("file=")).map(Value::from);
            inline.chain(options.get("file").cloned()).collect()
        }
        "pipe" | "lines" => words()
            .zip(words().skip(1))
            .filter(|(first, _)| *first == "cat")
            .map(|(_, file)| file.into())
            .collect(),
        "first_found" => {
            terms.iter().chain([&options.clone().into()]).flat_map(first_found_candidates).collect()
        }
        _ => Vec::new(),
    }
}

fn first_found_candidates(term: &Value) -> Vec<Value> {
    let Some(search) = term.as_map() else { return term.one_or_many().to_vec() };
    let listed =
        |key: &str| search.get(key).map(Value::one_or_many).unwrap_or_default().iter().map(Value::to_string);
    let folders: Vec<_> = listed("paths").chain([String::new()]).collect();
    listed("files")
        .flat_map(|file| folders.iter().map(move |folder| paths::join(folder, &file).into()))
        .collect()
}
