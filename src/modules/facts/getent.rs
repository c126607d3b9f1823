use crate::modules::prelude::*;
use crate::modules::tools::{Options, checked, refuse, tool};

parameters! {
    /// Reads one of the host's name databases into the fact `getent_DATABASE`.
    #[needs = "`getent`"]
    pub struct Getent {
        /// The database, such as `passwd`, `group` or `hosts`.
        database: String,
        /// The entry to read. Without it, all are read.
        key: Option<String>,
        /// The name service to ask instead of those configured.
        service: Option<String>,
        /// What separates the fields: by default `:` for the account databases, and otherwise white space.
        split: Option<String>,
        /// Fail if the key is missing.
        fail_key: bool = true,
    }
}

const MISSING: &str = "One or more supplied key could not be found in the database.";

impl Module for Getent {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.split.as_deref() == Some("") {
            return refuse("Invalid split value. The value must be a non-empty string");
        }
        let command =
            tool(["getent"]).option("-s", self.service.as_ref()).arg(&self.database).args(&self.key);
        let output = task.host.run(command).await?;
        let (outcome, entries) = match output.status {
            1 => return refuse("Missing arguments, or database unknown."),
            2 if self.fail_key => return refuse(MISSING),
            2 => (TaskResult::ok().with("msg", MISSING), Map::new().with(self.key.clone(), Value::Null)),
            3 => return refuse("Enumeration not supported on this database."),
            _ => (TaskResult::ok(), self.entries(&checked(output)?.stdout_text())),
        };
        Ok(outcome.with_facts(Map::new().with(format!("getent_{}", self.database), entries)))
    }
}

impl Getent {
    /// A key that occurs more than once gets a list of its records.
    fn entries(&self, text: &str) -> Map {
        let has_colons = ["passwd", "shadow", "group", "gshadow"].contains(&self.database.as_str());
        let mut records = indexmap::IndexMap::<&str, Vec<Value>>::new();
        for line in text.lines() {
            let fields: Vec<_> = match self.split.as_deref().or(has_colons.then_some(":")) {
                Some(separator) => line.split(separator).collect(),
                None => line.split_whitespace().collect(),
            };
            if let Some((key, rest)) = fields.split_first() {
                records.entry(key).or_default().push(Value::list(rest.iter().copied()));
            }
        }
        let single = |all: Vec<Value>| <[Value; 1]>::try_from(all).map_or_else(Value::from, |[only]| only);
        records.into_iter().map(|(key, all)| (key, single(all))).collect()
    }
}
