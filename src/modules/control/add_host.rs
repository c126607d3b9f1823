use crate::inventory::split_port;
use crate::modules::Effect;
use crate::modules::prelude::*;

parameters! {
    /// Adds a host to the inventory for the rest of the run.
    #[controller]
    #[bypass_host_loop]
    #[sets(Host)]
    pub struct AddHost {
        /// The host, with `:port` if it needs one. `hostname` and `host` are other names for this.
        name: Option<String>,
        /// The groups to put it in. `groupname` and `group` are other names for this.
        groups: Option<Value>,
        /// The host's variables.
        #[rest]
        variables: Map,
    }
}

impl Module for AddHost {
    async fn run(self, _: &ModuleContext) -> ModuleResult<TaskResult> {
        let mut variables = self.variables;
        // Not plain aliases: Ansible reads `host` and `group`, and keeps them as variables too.
        let name =
            variables.take("hostname").or(variables.get("host").cloned()).filter(|name| !name.is_null());
        let Some(address) = self.name.or(name.map(|name| name.to_string())) else {
            return Err(Diagnostic::new("name, host or hostname needs to be provided").into());
        };
        let groups = variables.take("groupname").or(self.groups).or(variables.get("group").cloned());
        let groups = group_names(&groups.unwrap_or_default())?;
        let (name, port) = split_port(&address);
        if let Some(port) = port {
            variables.set("ansible_ssh_port", port);
        }
        let added = Map::new()
            .with("host_name", name)
            .with("groups", Value::list(&groups))
            .with("host_vars", variables.clone());
        let effect = Effect::AddHost { name: name.to_owned(), groups, variables };
        Ok(TaskResult::changed(true).with("add_host", added).with_effect(effect))
    }
}

fn group_names(given: &Value) -> Result<Vec<String>> {
    let listed = match given {
        _ if !given.is_truthy() => Vec::new(),
        Value::Text(_) | Value::List(_) => Vec::<String>::parse(given)?,
        _ => return Err(Diagnostic::new("Groups must be specified as a list.").at(given.origin())),
    };
    let distinct: indexmap::IndexSet<_> = listed.iter().map(|name| name.trim().to_owned()).collect();
    Ok(distinct.into_iter().collect())
}
