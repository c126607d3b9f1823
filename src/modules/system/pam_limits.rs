use crate::host::Inspect;
use crate::modules::files::{FileAttributes, SaveOptions};
use crate::modules::prelude::*;
use crate::modules::tools::refuse;

choices! {
    enum LimitType { Hard = "hard", Soft = "soft", Both = "-" }
}

choices! {
    enum Item {
        Core = "core", Data = "data", FileSize = "fsize", LockedMemory = "memlock", OpenFiles = "nofile",
        ResidentSize = "rss", Stack = "stack", Cpu = "cpu", Processes = "nproc", AddressSpace = "as",
        Logins = "maxlogins", SystemLogins = "maxsyslogins", Priority = "priority", Locks = "locks",
        PendingSignals = "sigpending", MessageQueues = "msgqueue", Nice = "nice",
        RealTimePriority = "rtprio", Chroot = "chroot",
    }
}

parameters! {
    /// Sets a limit in a file that `pam_limits` reads.
    #[files(Writes("dest"))]
    #[sets_no_variables]
    pub struct PamLimits {
        /// Whose limit it is: a user, `@group`, `*` or a range of ids.
        domain: String,
        /// Which limit; `-` stands for both.
        limit_type: LimitType,
        /// What is limited.
        limit_item: Item,
        /// A number, or for no limit `unlimited`, `infinity` or `-1`.
        value: String,
        /// Keep the file's value if that is the smaller.
        use_min: bool = false,
        /// Keep the file's value if that is the larger.
        use_max: bool = false,
        /// A comment for the line, if the task writes one.
        comment: String = "",
        /// The file. It is made if it is missing.
        dest: String = "/etc/security/limits.conf",
        /// Keep the old file under a name with the time in it.
        backup: bool = false,
    }
}

/// A limit's value, in the order of size.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Amount {
    Limited(i128),
    Unlimited,
}

impl Amount {
    fn parse(item: &str, value: &str) -> Result<Self> {
        let number = value.parse::<i128>().ok();
        let is_priority = matches!(item, "nice" | "priority");
        let rule = match number {
            // As in Ansible, this holds for a priority too.
            Some(-1) => return Ok(Self::Unlimited),
            Some(number @ -20..=19) if is_priority => return Ok(Self::Limited(number)),
            _ if is_priority => "be a number in the range -20 to 19 inclusive",
            Some(number @ 0..) if !value.starts_with(['+', '-']) => return Ok(Self::Limited(number)),
            _ if matches!(value, "unlimited" | "infinity") => return Ok(Self::Unlimited),
            _ => "either be 'unlimited', 'infinity' or -1 for no limit, or a limit of 0 or larger",
        };
        Err(Diagnostic::new(format!("Value of '{value}' for item '{item}' is invalid. Value must {rule}.")))
    }
}

impl Module for PamLimits {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        if self.use_min && self.use_max {
            return refuse("Cannot use use_min and use_max at the same time.");
        }
        if self.domain.is_empty()
            || self.domain.contains(char::is_whitespace)
            || self.comment.trim_end().contains('\n')
        {
            return refuse("`domain` must be one word, and `comment` one line");
        }
        let wanted = Amount::parse(&self.limit_item.to_string(), &self.value)?;
        let path = HostPath::new(&self.dest);
        let _lock = task.lock_edits().await?;
        let file = task.read_text(&path).await?;
        let may_write = match &file.info {
            Some(info) => info.writable,
            None => task
                .host
                .request(Inspect::new(path.parent()).following())
                .await?
                .is_some_and(|it| it.writable),
        };
        if !may_write {
            let place =
                if file.info.is_some() { path.to_string() } else { format!("directory {}", path.parent()) };
            return refuse(format!("{place} is not writable (check presence, access rights, use sudo)"));
        }
        let before = file.text.as_deref().unwrap_or_default();
        let (after, line) = self.edit(before, &wanted)?;
        let saved = task
            .save(&file, &after, &SaveOptions { backup: self.backup, ..FileAttributes::none().into() })
            .await?;
        let changed = after != before;
        Ok(TaskResult::changed(changed)
            .with("msg", line)
            .with_some("backup_file", saved.backup.as_deref())
            .with_comparison(task, before, after))
    }

    fn foresee(self) -> Vec<Look> {
        vec![Look::at(HostPath::new(self.dest))]
    }
}

impl PamLimits {
    /// The file's new text, and the line in it that has the limit.
    fn edit(&self, text: &str, wanted: &Amount) -> Result<(String, String)> {
        let key = [self.domain.clone(), self.limit_type.to_string(), self.limit_item.to_string()];
        // Without a comment of its own, Ansible's line takes the first that does not start its line,
        // with the line break.
        let mut comment = self.comment.as_str();
        let written = |comment: &str| {
            let mark = if comment.is_empty() { "" } else { "\t#" };
            format!("{}\t{}{mark}{comment}\n", key.join("\t"), self.value)
        };
        let mut edited = String::new();
        let mut found = None;
        for line in text.split_inclusive('\n') {
            let (setting, remark) = line.split_once('#').unwrap_or((line, ""));
            if comment.is_empty() && !setting.is_empty() {
                comment = remark;
            }
            let mut line = line.to_owned();
            if let [domain, limit_type, item, value] = setting.split_whitespace().collect::<Vec<_>>()[..] {
                let current = Amount::parse(item, value).map_err(|error| {
                    Diagnostic::new(format!(
                        "Invalid configuration found in '{}'. {}",
                        self.dest, error.message
                    ))
                })?;
                if key == [domain, limit_type, item] {
                    let stays = value == self.value
                        || self.use_max && current >= *wanted
                        || self.use_min && current <= *wanted;
                    if !stays {
                        line = written(comment);
                    }
                    found = Some(line.clone());
                }
            }
            edited.push_str(&line);
        }
        if let Some(line) = found {
            return Ok((edited, line));
        }
        if !edited.is_empty() && !edited.ends_with('\n') {
            edited.push('\n');
        }
        let line = written(comment);
        Ok((edited + &line, line))
    }
}
