//! Matches a task's arguments to the declared parameters.

use super::{ModuleSpec, Parameter, ParameterSpec};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::host::Host;
use crate::names::FREE_FORM;
use crate::scope::TaskScope;
use crate::value::{Map, Origin, Value};

const INSTALL_ANSIBLE: &str = "run `rplay sync --with ansible-core`, and Ansible's own module runs this task";

/// A value, or none, for each declared parameter in turn.
pub struct Arguments<'a> {
    remaining: std::vec::IntoIter<Argument<'a>>,
}

pub struct Argument<'a> {
    spec: &'a ParameterSpec,
    pub(super) value: Option<Value>,
    origin: Option<Origin>,
}

impl Argument<'_> {
    pub(super) fn refuse(&self, mut error: Diagnostic) -> Diagnostic {
        let reason = if self.spec.secret { "its value is not valid" } else { &error.message };
        error.message = format!("parameter `{}`: {reason}", self.spec.name);
        error.at(self.value.as_ref().and_then(Value::origin)).at(self.origin.as_ref())
    }

    pub(super) fn missing(&self) -> Diagnostic {
        missing(&[self.spec])
    }
}

impl<'a> Arguments<'a> {
    /// Resolves aliases, refuses what is not declared, checks the rules and fills in defaults.
    pub fn new(module: &str, declaration: &'a ModuleSpec, given: Map, scope: &TaskScope) -> Result<Self> {
        let blank = |spec| Argument { spec, value: None, origin: None };
        let mut arguments: Vec<_> = declaration.parameters.iter().map(blank).collect();
        let mut rest = Map::new();
        for (key, value) in given {
            let name = key.to_text();
            declaration.check_name(module, &name, key.origin(), scope)?;
            declaration.check_value(module, &name, &value, key.origin())?;
            let Some(argument) = arguments.iter_mut().find(|argument| argument.spec.answers_to(&name)) else {
                rest.set(key, value);
                continue;
            };
            if argument.value.is_some() {
                let both = format!("both `{}` and an alias of it are set", argument.spec.name);
                scope.warn_in_result(Diagnostic::new(both).at(key.origin()).hint("keep one of them"));
            }
            // As in Ansible, an alias wins over the name itself.
            if argument.value.is_none() || *name != *argument.spec.name {
                (argument.value, argument.origin) = (Some(value), key.origin().cloned());
            }
        }
        check_rules(declaration, &arguments)?;
        for argument in &mut arguments {
            if argument.spec.rest {
                argument.value = Some(std::mem::take(&mut rest).into());
            } else if argument.value.is_none() {
                argument.value.clone_from(&argument.spec.default);
            }
        }
        Ok(Self { remaining: arguments.into_iter() })
    }

    /// Expands `~` and `$NAME` in every path, as the host would.
    pub async fn expand_paths(&mut self, host: &Host) -> Result<()> {
        let paths = self.remaining.as_mut_slice().iter_mut().filter(|it| it.spec.kind.ends_with("path"));
        for Argument { spec, value, .. } in paths {
            let Some(value) = value.as_mut().filter(|value| value.to_text().contains(['~', '$'])) else {
                continue;
            };
            if spec.kind == "path" {
                *value = host.expand(&value.to_text()).await?.into();
                continue;
            }
            let mut expanded = Vec::new();
            for path in Vec::<String>::parse(value)? {
                expanded.push(host.expand(&path).await?);
            }
            *value = Value::list(expanded);
        }
        Ok(())
    }

    /// The text of every secret parameter that was given.
    pub fn secrets(&self) -> Vec<String> {
        let secret = self.remaining.as_slice().iter().filter(|argument| argument.spec.secret);
        let values = secret.filter_map(|argument| argument.value.as_ref()).flat_map(Value::one_or_many);
        values.filter(|value| value.is_truthy() && value.as_bool().is_none()).map(Value::to_string).collect()
    }

    pub(super) fn next_argument(&mut self) -> Result<Argument<'a>> {
        self.remaining.next().ok_or_else(|| Diagnostic::new("a module read more parameters than it declares"))
    }
}

impl ParameterSpec {
    pub fn answers_to(&self, name: &str) -> bool {
        !self.rest && (self.name == name || self.aliases.contains(&name) || self.formerly.contains(&name))
    }
}

impl ModuleSpec {
    pub fn parameter(&self, name: &str) -> Option<&ParameterSpec> {
        self.parameters.iter().find(|spec| spec.answers_to(name))
    }

    /// Refuses a value that only Ansible's own module takes.
    pub fn check_value(&self, module: &str, name: &str, value: &Value, at: Option<&Origin>) -> Result<()> {
        let is_switch = self.unsupported_if_true.iter().any(|names| names.contains(&name));
        let mut rules = self.unsupported_prefix.iter().filter_map(|rule| rule.split_first());
        let prefixes = rules.find(|(parameter, _)| **parameter == name).map_or(&[] as &[_], |(_, rest)| rest);
        let refused = if is_switch && value.to_switch() == Some(true) {
            Some(&"true")
        } else {
            prefixes.iter().find(|prefix| value.as_str().is_some_and(|text| text.starts_with(**prefix)))
        };
        let Some(shown) = refused else { return Ok(()) };
        let message = format!("`{name}: {shown}` of `{module}` is not built in");
        Err(Diagnostic::of(Kind::Unsupported, message).at(at).hint(INSTALL_ANSIBLE))
    }

    /// Refuses an argument's name unless the module takes it, and warns if only an older Ansible did.
    pub fn check_name(&self, module: &str, name: &str, at: Option<&Origin>, scope: &TaskScope) -> Result<()> {
        let dropped = || format!("`{module}` no longer has the parameter `{name}`");
        if let Some(spec) = self.parameter(name) {
            if spec.formerly.contains(&name) {
                scope.old_syntax(at, dropped(), format!("write `{}`", spec.name))?;
            }
            return Ok(());
        }
        if self.removed.contains(&name) && !self.unsupported.contains(&name) {
            return scope.old_syntax(at, dropped(), "leave it out");
        }
        if self.unsupported.contains(&name) {
            let message = format!("the parameter `{name}` of `{module}` is not built in");
            return Err(Diagnostic::of(Kind::Unsupported, message).at(at).hint(INSTALL_ANSIBLE));
        }
        if self.parameters.iter().any(|spec| spec.rest) {
            return Ok(());
        }
        Err(self.unknown(module, name).at(at))
    }

    fn unknown(&self, module: &str, name: &str) -> Diagnostic {
        if name == FREE_FORM {
            return Diagnostic::new(format!("`{module}` takes no free-form text"))
                .hint("write each argument as `name=value`, and quote a value that has spaces");
        }
        let mut names: Vec<_> = self.parameters.iter().map(|spec| spec.name).collect();
        names.retain(|name| *name != FREE_FORM);
        names.sort_unstable();
        let aliases = self.parameters.iter().flat_map(|spec| spec.aliases.iter().copied());
        Diagnostic::new(format!("Unsupported parameters for ({module}) module: {name}"))
            .spanning(name.chars().count())
            .hint(format!("`{module}` takes: {}", names.join(", ")))
            .suggest(name, names.into_iter().chain(aliases))
    }
}

fn missing(specs: &[&ParameterSpec]) -> Diagnostic {
    let describe = |ParameterSpec { name, summary, choices, .. }: &ParameterSpec| match choices.as_slice() {
        [] => format!("`{name}`: {}", summary.trim()),
        words => format!("`{name}`: one of {}.", words.join(", ")),
    };
    let (names, hints): (Vec<_>, Vec<_>) = specs.iter().map(|spec| (spec.name, describe(spec))).unzip();
    Diagnostic::new(format!("missing required arguments: {}", names.join(", ")))
        .hint(format!("add {}", hints.join(" ")))
}

fn check_rules(declaration: &ModuleSpec, arguments: &[Argument<'_>]) -> Result<()> {
    let absent: Vec<_> =
        arguments.iter().filter(|it| it.spec.required && it.value.is_none()).map(|it| it.spec).collect();
    if !absent.is_empty() {
        return Err(missing(&absent));
    }
    let given = |names: &[&str]| {
        arguments.iter().filter(|it| it.value.is_some() && names.contains(&it.spec.name)).count()
    };
    let broken =
        |rule: &str, names: &[&str], joint| Err(Diagnostic::new(format!("{rule}: {}", names.join(joint))));
    if let Some(names) = declaration.exclusive.iter().find(|names| given(names) > 1) {
        return broken("parameters are mutually exclusive", names, "|");
    }
    if let Some(names) = declaration.one_of.iter().find(|names| given(names) == 0) {
        return broken("one of the following is required", names, ", ");
    }
    if let Some(names) = declaration.together.iter().find(|names| (1..names.len()).contains(&given(names))) {
        return broken("parameters are required together", names, ", ");
    }
    Ok(())
}
