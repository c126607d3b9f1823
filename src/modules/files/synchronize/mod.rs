mod options;
mod route;

use self::options::RsyncOptions;
use self::route::Route;
use crate::event::Diff;
use crate::host::{Command, Host, quote, split_words};
use crate::modules::prelude::*;
use crate::modules::tools::{checked, refuse, script};

choices! {
    pub enum Direction { Push = "push", Pull = "pull" }
}

parameters! {
    /// Runs rsync between the controller, or the delegate, and the host.
    #[needs = "`rsync` at both ends, and `ssh` where it starts"]
    #[starts_on_controller]
    #[unsupported("_local_rsync_password", "_local_rsync_path", "_ssh_args", "_substitute_controller")]
    #[files(Synchronizes("dest"))]
    pub struct Synchronize {
        /// What to copy. With a final slash, only a folder's contents.
        src: String,
        /// Where to.
        dest: String,
        /// Whether to copy to the host or from it.
        mode: Direction = "push",
        options: RsyncOptions,
        /// Folders at the destination whose unchanged files are linked to instead of copied.
        link_dest: Vec<String>,
        /// More of rsync's options. Each is split into words as by a shell.
        rsync_opts: Vec<String>,
        /// The command that starts rsync on the host. Under `become` it is `sudo -u USER rsync`.
        rsync_path: Option<String>,
        /// The host's SSH port, instead of `ansible_port`.
        dest_port: Option<u16>,
        /// The SSH key, instead of the connection's.
        private_key: Option<String>,
        /// Log in as the connection's user, not as ssh's configuration says.
        set_remote_user: bool = true,
        /// Give ssh the connection's `ssh_args`, `ssh_common_args` and `ssh_extra_args`.
        use_ssh_args: bool = false,
        /// Let ssh use a shared connection.
        ssh_connection_multiplexing: bool = false,
        /// Check the host's key.
        verify_host: bool = false,
    }
}

/// rsync starts each line about a file with this.
const MARK: &str = "<<CHANGED>>";

/// What Ansible has for `ssh_args` unless it is set.
const USUAL_SSH_ARGS: &str = "-C -o ControlMaster=auto -o ControlPersist=60s";

impl Module for Synchronize {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let route = Route::of(&self, task)?;
        let (src, dest) = (route.start.expand(&route.src).await?, route.start.expand(&route.dest).await?);
        let is_daemon = |path: &str| path.starts_with("rsync://");
        if is_daemon(&src) && is_daemon(&dest) {
            return refuse("either src or dest must be a localhost");
        }
        let uses_ssh = !is_daemon(&src) && !is_daemon(&dest) && (src.contains(':') || dest.contains(':'));
        let rsync = text_variable(task, "ansible_rsync_path")?.unwrap_or_else(|| "rsync".into());

        // Ansible joins these into the `cmd` of its result, and runs that as a shell would split it.
        let mut line = vec![quote(&locate(&route.start, &rsync).await?).into_owned()];
        line.extend(self.options.flags(task.check_mode));
        if uses_ssh && !self.rsync_opts.iter().any(|option| option.starts_with("--rsh")) {
            line.push(format!("--rsh={}", quote(&self.ssh(&route, task).await?)));
        }
        line.extend(route.rsync_path.iter().map(|command| format!("--rsync-path={}", quote(command))));
        line.extend(self.rsync_opts.iter().cloned());
        line.extend(self.options.partial.then(|| "--partial".into()));
        line.extend(self.link_flags(&route.start, &dest).await?);
        line.push(format!("--out-format='{MARK}%i %n%L'"));
        line.extend([quote(&src).into_owned(), quote(&dest).into_owned()]);
        let line = line.join(" ");

        let output = route.start.run(command(&line, &route).await?).await?;
        let outcome = TaskResult::ok().with("cmd", line).with("rc", output.status);
        if !output.succeeded() {
            return Err(outcome.fail(&*output.stderr_text()).into());
        }
        let printed = output.stdout_text();
        // With `link_dest`, rsync lists every file, and a dot marks one that it left alone.
        let changed = if self.link_dest.is_empty() {
            printed.contains(MARK)
        } else {
            !printed.contains(&format!("{MARK}."))
        };
        let printed = printed.replace(MARK, "");
        Ok(outcome
            .with_changed(changed)
            .with("stdout_lines", Value::list(printed.split('\n').filter(|line| !line.is_empty())))
            .with("msg", &printed)
            .with_diff(task.diff.then_some(Diff::Prepared(printed))))
    }
}

impl Synchronize {
    /// The command with which rsync reaches the other end.
    async fn ssh(&self, route: &Route, task: &ModuleContext) -> ModuleResult<String> {
        let mut words = vec![quote(&locate(&route.start, "ssh").await?).into_owned()];
        words.extend((!self.ssh_connection_multiplexing).then(|| "-S none".into()));
        if let Some(key) = &route.key {
            words.push(format!("-i {}", quote(&route.start.expand(key).await?)));
        }
        words.extend(route.port.map(|port| format!("-o Port={port}")));
        if !self.verify_host {
            words.push("-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null".into());
        }
        if self.use_ssh_args {
            let settings = &task.settings;
            for (variable, setting) in [
                ("ansible_ssh_args", settings.ssh_args.as_deref().or(Some(USUAL_SSH_ARGS))),
                ("ansible_ssh_common_args", settings.ssh_common_args.as_deref()),
                ("ansible_ssh_extra_args", settings.ssh_extra_args.as_deref()),
            ] {
                let given = task.template.variable(variable)?.filter(|value| !value.is_null());
                let text = given.map(|value| value.to_string()).or(setting.map(str::to_owned));
                words.extend(text.filter(|text| !text.is_empty()));
            }
        }
        Ok(words.join(" "))
    }

    async fn link_flags(&self, start: &Host, dest: &str) -> ModuleResult<Vec<String>> {
        if self.link_dest.is_empty() {
            return Ok(Vec::new());
        }
        let here = start.expand_path("$PWD").await?;
        let absolute = |path: &str| if path.starts_with('/') { HostPath::new(path) } else { here.join(path) };
        let mut flags = vec!["-H".to_owned(), "-vv".to_owned()];
        for folder in &self.link_dest {
            let folder = absolute(&start.expand(folder).await?);
            let above_dest = absolute(dest.rsplit_once('/').map_or("", |(above, _)| above));
            if std::path::Path::new(above_dest.as_str()).starts_with(folder.as_str()) {
                return refuse(format!(
                    "Hardlinking into a subdirectory of the source would cause recursion. {above_dest} and {dest}"
                ));
            }
            flags.push(format!("--link-dest={}", quote(&folder)));
        }
        Ok(flags)
    }
}

async fn command(line: &str, route: &Route) -> ModuleResult<Command> {
    let mut words = split_words(line)?;
    for word in words.iter_mut().filter(|word| word.contains(['$', '~'])) {
        *word = route.start.expand(word).await?;
    }
    let Some(password) = &route.password else { return Ok(Command::new(words)) };
    let sshpass = locate(&route.start, "sshpass").await?;
    Ok(Command::new([sshpass, "-e".into()]).args(words).env("SSHPASS", &password.0))
}

async fn locate(machine: &Host, program: &str) -> ModuleResult<String> {
    let found = checked(machine.run(script(r#"need "$1"; command -v "$1""#).arg(program)).await?)?;
    Ok(found.stdout_text().trim_end().to_owned())
}

fn text_variable(task: &ModuleContext, name: &str) -> Result<Option<String>> {
    Ok(task.template.variable(name)?.filter(Value::is_truthy).map(|value| value.to_string()))
}
