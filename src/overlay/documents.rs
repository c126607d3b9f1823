//! Patches to the YAML documents in a file, or in what a template renders.

use super::merge::merge;
use super::patch::{Action, Patch, Selector, unplaced};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::Context;
use crate::value::{Map, Value};
use crate::yaml::json::{self, JsonOptions};
use crate::yaml::{Node, Shape};

/// The variable that holds the selected document while a `merge` is rendered.
const DOCUMENT_VARIABLE: &str = "overlay_document";

#[derive(Default)]
pub struct Edit {
    pub output: String,
    /// The touched documents before and after, written alike so that only real changes differ.
    pub touched: [String; 2],
}

/// `subject` names the text in messages.
pub fn apply(patch: &Patch, text: &str, subject: &str, context: &Context) -> Result<Edit> {
    match &patch.action {
        Action::Merge(selector, changes) => merge_selected(patch, selector, changes, text, subject, context),
        Action::Append(document) => append(document, text, context).map_err(|error| patch.blame(error)),
        _ => Ok(Edit { output: text.into(), ..Edit::default() }),
    }
}

/// One document's stretch of the text. The three parts together are that stretch, byte for byte.
#[derive(Default)]
pub struct Document {
    /// The `---` line and the comments at the top.
    head: String,
    body: String,
    /// From a `...` line on.
    tail: String,
}

fn is_marker(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n']))
}

/// A marker at the start of a line ends a document wherever it stands, so no parser is needed.
pub fn split(text: &str) -> Vec<Document> {
    let (mut documents, mut current) = (Vec::new(), Document::default());
    for line in text.split_inclusive('\n') {
        let bare = line.trim_start_matches('\u{feff}');
        if (is_marker(bare, "---") && !current.body.is_empty()) || !current.tail.is_empty() {
            documents.push(std::mem::take(&mut current));
        }
        let content = if is_marker(bare, "---") { bare.trim_start_matches('-') } else { bare }.trim_start();
        let is_blank = content.is_empty() || content.starts_with('#') || bare.starts_with('%');
        match line {
            _ if is_marker(line, "...") => current.tail.push_str(line),
            _ if is_blank && current.body.is_empty() => current.head.push_str(line),
            _ => current.body.push_str(line),
        }
    }
    documents.push(current);
    documents
}

pub fn join(documents: Vec<Document>) -> String {
    documents.into_iter().flat_map(|document| [document.head, document.body, document.tail]).collect()
}

impl Document {
    pub fn body(&self) -> &str {
        &self.body
    }

    pub fn node(&self) -> Result<Option<Node>> {
        json::parse(&self.body).map_or_else(|_| Node::parse(&self.body), |value| Node::of(&value).map(Some))
    }

    /// The new body, in the old one's language and with its line ends.
    pub fn rewrite(&mut self, node: &Node) -> Result<()> {
        let marker = if is_marker(&self.body, "---") { "---\n" } else { "" };
        let text = match json::parse(&self.body) {
            Ok(_) => {
                json::dump(
                    &node.value(),
                    &JsonOptions { indent: Some(2), ensure_ascii: false, ..JsonOptions::default() },
                )? + "\n"
            }
            Err(_) => format!("{marker}{}", node.write()?),
        };
        self.body = with_line_ends_of(&self.body, &text);
        Ok(())
    }
}

pub fn with_line_ends_of(model: &str, text: &str) -> String {
    if model.contains("\r\n") { text.replace('\n', "\r\n") } else { text.into() }
}

/// An object's kind and name.
pub type Identity<'a> = [Option<&'a str>; 2];

pub fn identity(node: &Node) -> Identity<'_> {
    [node.get("kind"), node.get("metadata").and_then(|metadata| metadata.get("name"))]
        .map(|field| field?.text())
}

pub fn describe([kind, name]: Identity<'_>) -> String {
    format!(
        "{} {}",
        kind.unwrap_or("a document without a kind"),
        name.map_or("without a name".into(), |name| format!("`{name}`"))
    )
}

impl Selector {
    pub fn render(&self, context: &Context) -> Result<Self> {
        Ok(Self { kinds: context.render(&self.kinds)?, names: context.render(&self.names)? })
    }

    pub fn selects(&self, [kind, name]: Identity<'_>) -> bool {
        let fits = |wanted: &Value, found: Option<&str>| {
            let is_like = |pattern: &str, found| {
                pattern == found || glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(found))
            };
            let wanted = wanted.one_or_many();
            wanted.is_empty()
                || found.is_some_and(|found| wanted.iter().any(|pattern| is_like(&pattern.to_text(), found)))
        };
        fits(&self.kinds, kind) && fits(&self.names, name)
    }

    /// Such as "Deployment or StatefulSet named `awx*`".
    pub fn describe(&self) -> String {
        let either = |values: &Value, between| {
            values.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join(between)
        };
        let kinds = if self.kinds.is_truthy() { either(&self.kinds, " or ") } else { "document".into() };
        if self.names.is_truthy() {
            format!("{kinds} named `{}`", either(&self.names, "` or `"))
        } else {
            kinds
        }
    }
}

fn merge_selected(
    patch: &Patch,
    selector: &Selector,
    changes: &Value,
    text: &str,
    subject: &str,
    context: &Context,
) -> Result<Edit> {
    let selector = selector.render(context).map_err(|error| patch.blame(error))?;
    let mut documents = split(text);
    let (mut selected, mut others) = (Vec::new(), Vec::new());
    for (number, document) in (1..).zip(&mut documents) {
        match document
            .node()
            .map_err(|error| patch.error(format!("cannot read document {number} of {subject}: {error}")))?
        {
            Some(node) if selector.selects(identity(&node)) => selected.push((document, node)),
            other => others.extend(other.map(|node| unplaced(describe(identity(&node))))),
        }
    }
    if selected.is_empty() && !patch.is_optional() {
        return Err(patch.matches_nothing(
            &format!("{} in {subject}", selector.describe()),
            &selector.describe(),
            others,
        ));
    }
    patch.check_count(
        selected.iter().map(|(_, node)| unplaced(format!("matches {}", describe(identity(node))))).collect(),
        "narrow `select`",
    )?;
    let mut edit = Edit::default();
    for (document, mut node) in selected {
        if merge_into(patch, changes, &mut node, context, &mut edit.touched)? {
            document.rewrite(&node)?;
        }
    }
    edit.output = join(documents);
    Ok(edit)
}

/// Renders the changes and merges them. Adds the document to `touched`, and says whether it changed.
pub fn merge_into(
    patch: &Patch,
    changes: &Value,
    node: &mut Node,
    context: &Context,
    touched: &mut [String; 2],
) -> Result<bool> {
    let original = node.clone();
    let context = context.with_variables(Map::new().with(DOCUMENT_VARIABLE, node.value()));
    let changes = mapping(changes, &context).map_err(|error| patch.blame(error))?;
    merge(patch, node, &changes, &context.task_scope().events())?;
    for (side, node) in touched.iter_mut().zip([&original, node]) {
        *side += &format!("---\n{}", node.write()?);
    }
    Ok(*node != original)
}

fn append(document: &Value, text: &str, context: &Context) -> Result<Edit> {
    let node = Node::of(&mapping(document, context)?)?;
    if node.shape == Shape::Map(Vec::new()) {
        return Err(Diagnostic::new("the document to append is empty"));
    }
    let after = format!("---\n{}", node.write()?);
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    Ok(Edit {
        output: format!("{text}{}", with_line_ends_of(text, &format!("{gap}{after}"))),
        touched: [String::new(), after],
    })
}

fn mapping(written: &Value, context: &Context) -> Result<Value> {
    match context.render(&with_rendered_keys(written, context)?)? {
        map @ Value::Map(_) => Ok(map),
        other => Err(Diagnostic::new(format!("this must give a mapping, not a {}", other.type_name()))
            .at(written.origin())
            .hint("parse text with `| from_yaml`")),
    }
}

/// Unlike a task's arguments, a patch may have templates in its keys, as the manifest's template may.
fn with_rendered_keys(value: &Value, context: &Context) -> Result<Value> {
    Ok(match value {
        Value::List(list) => {
            list.iter().map(|item| with_rendered_keys(item, context)).collect::<Result<Vec<_>>>()?.into()
        }
        Value::Map(map) => {
            let entries =
                map.iter().map(|(key, item)| Ok((context.render(key)?, with_rendered_keys(item, context)?)));
            entries.collect::<Result<Map>>()?.into()
        }
        other => other.clone(),
    })
}
