//! Whether a loop's items can be sent to the host together.

use std::collections::HashSet;

use super::TaskExecutor;
use crate::playbook::Keyword;
use crate::value::Value;
use crate::vars::Variables;

/// Keywords that make each item a dialogue of its own.
const DIALOGUES: [Keyword; 5] =
    [Keyword::Until, Keyword::Retries, Keyword::Async, Keyword::Timeout, Keyword::DelegateTo];

/// Through these a template can read a variable without naming it.
const BACK_DOORS: [&str; 7] = ["vars", "hostvars", "lookup", "query", "q", "include", "import"];

impl TaskExecutor {
    /// Whether no item's request can depend on an earlier item's result. In doubt it can.
    pub(super) fn items_are_independent(&self, variables: &Variables) -> bool {
        let task = self.task();
        if task.action.is_template()
            || !self.prepared.action.as_ref().is_some_and(|action| action.spec.sets_no_variables)
            || self.prepared.reads_task
            || DIALOGUES.iter().any(|keyword| task.level.settings(*keyword).next().is_some())
            || self.may_read_a_host(variables)
        {
            return false;
        }
        let Some(register) = task.own(Keyword::Register) else { return true };
        // Each item sees the last one's result under the registered name, and so does a template file.
        let Some(name) = register.value.as_str().filter(|_| self.prepared.info.builtin != Some("template"))
        else {
            return false;
        };
        let mut search = Search { name, variables, seen: HashSet::new() };
        let is_read_early = |keyword: &&Keyword| {
            !matches!(keyword, Keyword::Register | Keyword::ChangedWhen | Keyword::FailedWhen | Keyword::Name)
        };
        let settings =
            Keyword::ALL.iter().filter(is_read_early).flat_map(|keyword| task.level.settings(*keyword));
        let mut templates = settings.map(|setting| &setting.value).chain(task.arguments.values());
        !templates.any(|value| search.reaches(value, false))
            && !task.conditions().into_iter().any(|it| search.reaches(it, true))
    }

    /// A lookup that reads a host has to see what the earlier items did there.
    fn may_read_a_host(&self, variables: &Variables) -> bool {
        let (task, mut search) = (self.task(), Search { name: "lookup", variables, seen: HashSet::new() });
        let verdicts = [Keyword::ChangedWhen, Keyword::FailedWhen].into_iter().filter_map(|it| task.own(it));
        let mut expressions = verdicts.map(|verdict| &verdict.value).chain(task.conditions());
        self.batch().run.project.settings.read_from_target
            || task.arguments.values().any(|value| search.reaches(value, false))
            || expressions.any(|expression| search.reaches(expression, true))
    }
}

/// Follows the words of templates through the variables that they may name.
struct Search<'a> {
    name: &'a str,
    variables: &'a Variables,
    seen: HashSet<String>,
}

impl Search<'_> {
    fn reaches(&mut self, value: &Value, is_expression: bool) -> bool {
        match value {
            Value::Text(text) if is_expression || text.is_template() => {
                text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| self.word_reaches(word))
            }
            Value::List(list) => list.iter().any(|item| self.reaches(item, is_expression)),
            Value::Map(map) => map.values().any(|item| self.reaches(item, is_expression)),
            _ => false,
        }
    }

    fn word_reaches(&mut self, word: &str) -> bool {
        word == self.name
            || BACK_DOORS.contains(&word)
            || self.seen.insert(word.into())
                && self.variables.raw(word).is_some_and(|value| self.reaches(&value, false))
    }
}
