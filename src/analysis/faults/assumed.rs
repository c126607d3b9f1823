//! The facts that `--facts` gives every host, and the tasks whose conditions they make false.

use std::path::Path;
use std::sync::Arc;

use super::Linter;
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::names::Resolver;
use crate::playbook::Task;
use crate::project::Project;
use crate::template::syntax::{Expr, Form, Node, Unit};
use crate::template::{MapScope, Site};
use crate::value::{Map, Trust, Value};
use crate::vars::{Layer, Precedence, facts_layer};

const ALL_FACTS: &str = "ansible_facts";

/// Reads a mapping of facts. Their names may lack `ansible_`, and all may be under `ansible_facts`, as `setup` has them.
pub fn read(project: &Project, path: &Path) -> Result<Layer> {
    let file = project.loader.yaml(&ControllerPath::new(path))?.with_trust(Trust::Data);
    let facts = file.get(ALL_FACTS).unwrap_or(&file).as_map().filter(|facts| !facts.is_empty());
    let facts = facts.ok_or_else(|| {
        Diagnostic::of(Kind::Usage, format!("{} is not a mapping of facts", path.display()))
            .hint("write lines such as `os_family: Debian`")
    })?;
    let in_full = |name: &Value| {
        let name = name.to_text();
        format!("ansible_{}", name.strip_prefix("ansible_").unwrap_or(&name))
    };
    let facts: Map = facts.iter().map(|(name, value)| (in_full(name), value)).collect();
    Ok(Layer::new(Precedence::Facts, facts_layer(&facts, true)))
}

/// Judges one task's conditions by the facts alone. Whatever else they read is unknown.
pub struct Judge<'a> {
    linter: &'a Linter<'a>,
    /// The facts that no variable hides from this task.
    facts: Map,
}

impl<'a> Judge<'a> {
    /// `layers` are all the task's variables.
    pub fn new(linter: &'a Linter<'a>, facts: &Layer, layers: &[Layer]) -> Self {
        let is_hidden = |name: &Value| {
            linter.facts.borrow().contains_key(&name.to_text())
                || layers
                    .iter()
                    .any(|it| it.precedence > Precedence::Facts && it.variables.contains_key(name))
        };
        Self { linter, facts: facts.variables.iter().filter(|(name, _)| !is_hidden(name)).collect() }
    }

    pub fn rules_out(&self, task: &Task) -> bool {
        let mut conditions = task.conditions().into_iter().flat_map(Value::one_or_many);
        conditions.any(|condition| self.condition(condition) == Some(false))
    }

    fn condition(&self, condition: &Value) -> Option<bool> {
        // A run needs the module of a task with `when: false` all the same.
        let text = condition.as_text()?;
        // Braces inside it may bring in any variable.
        if text.is_template() || !text.is_trusted() {
            return None;
        }
        let unit = self.linter.project.templar.parse(&text.derive(text.trim()), Form::Expression).ok()?;
        self.verdict(unit.template.lone_expression()?, &unit)
    }

    /// `None` if it may come out either way.
    fn verdict(&self, expr: &Expr, unit: &Unit) -> Option<bool> {
        let (decisive, left, right) = match &expr.node {
            Node::Not(inner) => return self.verdict(inner, unit).map(|holds| !holds),
            Node::And(left, right) => (false, left, right),
            Node::Or(left, right) => (true, left, right),
            _ if self.reads_only_facts(expr) => return self.evaluate(expr, unit),
            _ => return None,
        };
        match (self.verdict(left, unit), self.verdict(right, unit)) {
            (left, right) if [left, right].contains(&Some(decisive)) => Some(decisive),
            (Some(_), Some(_)) => Some(!decisive),
            _ => None,
        }
    }

    /// A fact that is not given is unknown, not undefined: `package_facts` and the like add more.
    fn reads_only_facts(&self, expr: &Expr) -> bool {
        match &expr.node {
            Node::Name(_) | Node::Attribute(..) | Node::Index(..) => {
                self.fact(expr).is_some_and(|value| value.as_map().is_none())
            }
            Node::Call(callee, _) => {
                let Node::Attribute(owner, _) = &callee.node else { return false };
                let arguments = expr.children().into_iter().skip(1);
                [&**owner].into_iter().chain(arguments).all(|part| self.reads_only_facts(part))
            }
            Node::Apply(apply) if self.linter.project.plugins.builtin(apply.kind, &apply.name).is_none() => {
                false
            }
            _ => expr.children().into_iter().all(|part| self.reads_only_facts(part)),
        }
    }

    fn fact(&self, expr: &Expr) -> Option<&Value> {
        match &expr.node {
            Node::Name(name) => self.facts.get(name.as_str()),
            Node::Attribute(owner, name) => self.fact(owner)?.as_map()?.get(name.as_str()),
            Node::Index(owner, key) => match &key.node {
                Node::Const(key) => self.fact(owner)?.as_map()?.get(key),
                _ => None,
            },
            _ => None,
        }
    }

    /// The task may come before facts are gathered. If the answer would be another then, it is unknown.
    fn evaluate(&self, expr: &Expr, unit: &Unit) -> Option<bool> {
        let project = self.linter.project;
        let with = |variables: Map| {
            let scope = project.scope.early();
            let site = Site { scope: Some(scope.clone()), ..Site::default() };
            let context = project.templar.context(Arc::new(MapScope { variables, site }));
            let holds = context.part_holds(expr, unit).ok();
            if scope.is_deferred() { None } else { holds }
        };
        let holds = with(self.facts.clone())?;
        with(Map::new().with(ALL_FACTS, Map::new())).is_none_or(|early| early == holds).then_some(holds)
    }
}
