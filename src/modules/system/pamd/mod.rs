mod rule;

use rule::{Line, Rule};

use crate::modules::files::{FileAttributes, SaveOptions};
use crate::modules::prelude::*;
use crate::modules::tools::refuse;

choices! {
    enum RuleType {
        Account = "account", QuietAccount = "-account", Auth = "auth", QuietAuth = "-auth",
        Password = "password", QuietPassword = "-password", Session = "session", QuietSession = "-session",
    }
}

choices! {
    enum State {
        Absent = "absent", Before = "before", After = "after", ArgsAbsent = "args_absent",
        ArgsPresent = "args_present", Updated = "updated",
    }
}

parameters! {
    /// Changes, adds or removes rules of a PAM service.
    #[files(Fills("path"))]
    #[sets_no_variables]
    pub struct Pamd {
        /// The service, which is the name of its file.
        name: String,
        /// The type of the rules to look for.
        #[name = "type"]
        kind: RuleType,
        /// Their control, such as `required` or `[success=1 default=ignore]`.
        control: String,
        /// Their module.
        module_path: String,
        /// What happens to those rules. `before` and `after` put a new rule beside each.
        state: State = "updated",
        /// The type of the updated or new rule.
        new_type: Option<RuleType>,
        /// Its control.
        new_control: Option<String>,
        /// Its module.
        new_module_path: Option<String>,
        /// Its arguments, or those that `args_present` and `args_absent` are about.
        module_arguments: Option<Vec<String>>,
        /// The folder of the services' files.
        path: HostPath = "/etc/pam.d",
        /// Keep the old file under a name with the time in it.
        backup: bool = false,
    }
}

const STAMP: &str = "# Updated by Ansible";

/// What is done at each rule that is found.
enum Edit {
    Remove,
    Before(Rule),
    After(Rule),
    Amend,
}

impl Module for Pamd {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let (edit, path) = (self.edit()?, self.path.join(&self.name));
        let _lock = task.lock_edits().await?;
        let file = task.read_text(&path).await?;
        let Some(text) = &file.text else {
            return refuse(format!("Unable to open/read PAM module file {path}: No such file or directory"));
        };
        let (lines, count) = self.apply(&edit, &text.lines().map(Line::parse).collect::<Result<Vec<_>>>()?);
        lines.iter().filter_map(Line::rule).try_for_each(Rule::check)?;
        let mut backup = None;
        if count > 0 && !task.check_mode {
            let options = SaveOptions { backup: self.backup, ..FileAttributes::none().into() };
            backup = task.save(&file, &stamped(&lines), &options).await?.backup;
        }
        let backup = backup.as_deref().unwrap_or_default();
        Ok(TaskResult::changed(count > 0).with("change_count", count).with("backupdest", backup))
    }

    fn foresee(self) -> Vec<Look> {
        vec![Look::at(self.path.join(&self.name))]
    }
}

impl Pamd {
    fn arguments(&self) -> Vec<String> {
        self.module_arguments.iter().flatten().flat_map(|text| rule::words(text)).collect()
    }

    fn edit(&self) -> Result<Edit> {
        let missing = |names: &str| {
            Diagnostic::new(format!("state is {} but all of the following are missing: {names}", self.state))
        };
        let mut texts = [&self.new_control, &self.new_module_path].into_iter().flatten();
        if texts.any(|text| text.contains(['\n', '\r'])) {
            return Err(Diagnostic::new("`new_control` and `new_module_path` must each be one line"));
        }
        let new_rule = || match (&self.new_type, &self.new_control, &self.new_module_path) {
            (Some(kind), Some(control), Some(module)) => {
                let (kind, control) = (kind.to_string(), rule::control(control));
                Ok(Rule { kind, control, module: module.clone(), arguments: self.arguments() })
            }
            _ => Err(Diagnostic::new(format!(
                "state is {}, which needs new_type, new_control and new_module_path",
                self.state
            ))),
        };
        match self.state {
            State::Absent => Ok(Edit::Remove),
            State::Before => new_rule().map(Edit::Before),
            State::After => new_rule().map(Edit::After),
            State::ArgsAbsent | State::ArgsPresent if self.module_arguments.is_none() => {
                Err(missing("module_arguments"))
            }
            State::ArgsPresent if self.arguments().iter().any(|word| word.starts_with('[')) => {
                Err(Diagnostic::new("`args_present` takes no argument in brackets")
                    .hint("use `state: updated`"))
            }
            _ => Ok(Edit::Amend),
        }
    }

    /// The new lines, and how many rules were changed, added or removed.
    fn apply<'a>(&self, edit: &Edit, old: &[Line<'a>]) -> (Vec<Line<'a>>, usize) {
        let (mut lines, mut count) = (Vec::<Line>::new(), 0);
        let kind = self.kind.to_string();
        for (index, line) in old.iter().enumerate() {
            let Some(found) = line.rule().filter(|rule| rule.is(&kind, &self.control, &self.module_path))
            else {
                lines.push(line.clone());
                continue;
            };
            let lacks = |beside: Option<&Rule>, new: &Rule| {
                !beside.is_some_and(|rule| rule.is(&new.kind, &new.control, &new.module))
            };
            let rules = match edit {
                Edit::Remove => vec![],
                Edit::Before(new) if lacks(lines.iter().rev().find_map(Line::rule), new) => {
                    vec![new.clone(), found.clone()]
                }
                Edit::After(new) if lacks(old.iter().skip(index + 1).find_map(Line::rule), new) => {
                    vec![found.clone(), new.clone()]
                }
                Edit::Before(_) | Edit::After(_) => vec![found.clone()],
                Edit::Amend => vec![self.amended(found.clone())],
            };
            count += usize::from(rules != std::slice::from_ref(found));
            lines.extend(rules.into_iter().map(Line::Rule));
        }
        (lines, count)
    }

    fn amended(&self, mut rule: Rule) -> Rule {
        let given = self.arguments();
        match self.state {
            State::ArgsAbsent => rule.arguments.retain(|argument| !given.contains(argument)),
            State::ArgsPresent => {
                let (settings, flags): (Vec<_>, Vec<_>) = given.into_iter().partition(|it| it.contains('='));
                flags.into_iter().chain(settings).for_each(|argument| include(&mut rule.arguments, argument));
            }
            _ => {
                let filled = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
                rule.kind = self.new_type.as_ref().map_or(rule.kind, ToString::to_string);
                rule.control = filled(&self.new_control).map_or(rule.control, |text| rule::control(&text));
                rule.module = filled(&self.new_module_path).unwrap_or(rule.module);
                rule.arguments = if self.module_arguments.is_some() { given } else { rule.arguments };
            }
        }
        rule
    }
}

/// `name=value` takes the place of the last value of that name.
fn include(arguments: &mut Vec<String>, new: String) {
    let name_of = |argument: &str| argument.split_once('=').map(|(name, _)| name.to_owned());
    let name = name_of(&new);
    match arguments.iter_mut().rfind(|old| **old == new || name.is_some() && name_of(old) == name) {
        Some(old) => *old = new,
        None => arguments.push(new),
    }
}

/// Ansible notes the time in the second line, since the first is often `#%PAM-1.0`.
fn stamped(lines: &[Line]) -> String {
    let mut lines: Vec<_> = lines.iter().map(Line::to_string).collect();
    let stamp = format!("{STAMP} - {}", jiff::ZonedDateTime::now().strftime("%Y-%m-%dT%H:%M:%S%.6f"));
    match lines.get_mut(1) {
        Some(second) if second.starts_with(STAMP) => *second = stamp,
        Some(_) => lines.insert(1, stamp),
        None => drop(lines.splice(..0, [String::new(), stamp])),
    }
    lines.join("\n") + "\n"
}
