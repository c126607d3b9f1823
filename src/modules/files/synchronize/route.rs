//! Where rsync starts, and how it names and reaches the task's host.

use super::{Direction, Synchronize, text_variable};
use crate::host::{BecomeMethod, Host, Secret, Transport, quote};
use crate::modules::prelude::*;
use crate::modules::tools::not_built_in;
use crate::value::{PathText, Text};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

pub struct Route {
    /// The machine and user that run rsync.
    pub start: Host,
    pub src: String,
    pub dest: String,
    pub port: Option<u16>,
    pub key: Option<String>,
    pub password: Option<Secret>,
    pub rsync_path: Option<String>,
}

impl Route {
    pub fn of(given: &Synchronize, task: &ModuleContext) -> Result<Self> {
        let ends = task.ends.as_ref().ok_or_else(|| not_built_in("`synchronize` within another module"))?;
        let ssh = match &task.host.target().transport {
            Transport::Ssh(options) => Some(options),
            Transport::Local { .. } => None,
            _ => return Err(not_built_in("`synchronize` over this connection")),
        };
        let addresses = addresses(task)?;
        let is_one_machine = match &ends.delegate_to {
            Some(delegate) => **delegate == *task.host_name || addresses.contains(delegate),
            None => ssh.is_none(),
        };
        let mut route = Self {
            start: task.host.clone(),
            src: given.src.clone(),
            dest: given.dest.clone(),
            port: given.dest_port.map_or_else(|| port(task), |port| Ok(Some(port)))?,
            key: given.private_key.clone(),
            password: None,
            rsync_path: given.rsync_path.clone().filter(|command| !command.is_empty()),
        };
        let (near, far) = match given.mode {
            Direction::Push => (&mut route.src, &mut route.dest),
            Direction::Pull => (&mut route.dest, &mut route.src),
        };
        *near = absolute(near, task)?;
        if is_one_machine {
            *far = absolute(far, task)?;
            return Ok(route);
        }

        // A delegate becomes the other user as well. The controller, standing in for the host, does not.
        if ends.delegate_to.is_none() {
            route.start = ends.controller.clone();
        }
        let sudo = ends.become_.as_ref().filter(|become_| become_.method == BecomeMethod::Sudo);
        route.rsync_path =
            route.rsync_path.or(sudo.map(|sudo| format!("sudo -u {} rsync", quote(&sudo.user))));
        route.key = match (route.key, ssh) {
            (Some(key), _) => Some(key),
            (None, Some(ssh)) => ssh.private_key_file.clone(),
            (None, None) => text_variable(task, "ansible_private_key_file")?,
        };
        let address = addresses.first().map_or(&*task.host_name, String::as_str);
        let starts_on_controller = ends.delegate_to.is_none() || ssh.is_none();
        if starts_on_controller && LOOPBACK.contains(&address) && route.port == task.settings.remote_port {
            *far = absolute(far, task)?;
            return Ok(route);
        }
        if ends.delegate_to.is_none() {
            route.password = ssh.and_then(|ssh| ssh.password.clone());
        }
        if far.split_once(':').is_some_and(|(before, _)| before.contains('/')) {
            task.warn(format!(
                "`{far}` has a colon, so, as in Ansible, it is not taken for a path on the host"
            ));
        }
        let user = if given.set_remote_user { text_variable(task, "ansible_user")? } else { None };
        *far = on_host(user.as_deref(), address, far)?;
        Ok(route)
    }
}

/// The host's own `ansible_host` and `ansible_ssh_host`. As in Ansible, a play's or task's do not count.
fn addresses(task: &ModuleContext) -> Result<Vec<String>> {
    let context = task.template.with_variables(Map::new().with("_host", &task.host_name));
    let mut found = Vec::new();
    for name in ["ansible_host", "ansible_ssh_host"] {
        let address =
            context.expression(&Text::trusted(format!("hostvars[_host].{name} | default(none)")))?;
        found.extend(address.is_truthy().then(|| address.to_string()));
    }
    Ok(found)
}

fn port(task: &ModuleContext) -> Result<Option<u16>> {
    let parse = |port: String| {
        port.trim().parse().map_err(|_| Diagnostic::new(format!("`{port}` is not a valid `ansible_port`")))
    };
    text_variable(task, "ansible_port")?.map(parse).transpose()
}

/// A relative path is the controller's, even for a delegate. rsync takes one with a colon for another host's.
fn absolute(path: &str, task: &ModuleContext) -> Result<String> {
    if path.starts_with('/') || path.contains(':') {
        return Ok(path.into());
    }
    let found = task.template.near_role(path)?.to_text().into_owned();
    Ok(if path.ends_with('/') && !found.ends_with('/') { found + "/" } else { found })
}

fn on_host(user: Option<&str>, address: &str, path: &str) -> Result<String> {
    if path.contains(':') {
        return Ok(path.into());
    }
    let login = user.map_or_else(|| address.to_owned(), |user| format!("{user}@{address}"));
    if login.starts_with('-') {
        return Err(Diagnostic::new(format!("rsync would take `{login}` for an option")));
    }
    Ok(if address.contains(':') { format!("[{login}]:{path}") } else { format!("{login}:{path}") })
}
