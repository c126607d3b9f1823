use super::apt::Refresh;
use crate::event::Diff;
use crate::host::Remove;
use crate::modules::files::{FileAttributes, Mode};
use crate::modules::prelude::*;
use crate::modules::presence::Presence;
use crate::modules::tools::{refuse, script};

/// Seconds to wait for the lock on the lists, as `apt` does by default.
const LOCK_TIMEOUT: u32 = 60;

parameters! {
    /// Adds or removes a line in apt's `.list` files.
    #[needs = "`apt-get`"]
    #[unsupported_prefix("repo", "ppa:")]
    pub struct AptRepository {
        /// The line, starting with `deb` or `deb-src`. `ppa:` is not built in.
        repo: String,
        /// Whether apt should use it.
        state: Presence = "present",
        /// The file for a new line, without `.list`. By default it is named after the URL.
        filename: Option<String>,
        /// The permissions of the files that change; for a new one `0644` by default.
        mode: Option<Mode>,
        /// Fetch the lists of packages after a change, and undo the change if that fails.
        #[aliases("update-cache")]
        update_cache: bool = true,
        refresh: Refresh,
        /// Matters only for `ppa:`.
        #[name = "codename"]
        _codename: Option<String>,
        /// Matters only for `ppa:`.
        #[name = "validate_certs"]
        _validate_certs: Option<bool>,
        /// Has no effect: nothing more is needed.
        #[name = "install_python_apt"]
        _install_python_apt: Option<bool>,
    }
}

const FOLDER: &str = "/etc/apt/sources.list.d";

/// Prints the files that mention `$1`.
const SEARCH: &str = r#"grep -lsF -e "$1" /etc/apt/sources.list /etc/apt/sources.list.d/*.list; :"#;

struct Line<'a> {
    is_enabled: bool,
    /// With single spaces.
    source: String,
    comment: &'a str,
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let text = line.trim().strip_prefix('#');
        let (is_enabled, text) = (text.is_none(), text.unwrap_or(line));
        let (source, comment) = text.split_once('#').unwrap_or((text, ""));
        let words: Vec<_> = source.split_whitespace().collect();
        matches!(words[..], ["deb" | "deb-src", _, ..]).then(|| Self {
            is_enabled,
            source: words.join(" "),
            comment: comment.trim(),
        })
    }

    fn enabled(&self) -> String {
        if self.comment.is_empty() {
            format!("{}\n", self.source)
        } else {
            format!("{} # {}\n", self.source, self.comment)
        }
    }

    fn url(&self) -> &str {
        let rest = self.source.split_once(' ').map_or("", |(_, rest)| rest);
        let rest =
            rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(rest, |(_, rest)| rest);
        rest.split_whitespace().next().unwrap_or_default()
    }

    fn file_name(&self) -> String {
        let place =
            self.url().rsplit("://").next().and_then(|rest| rest.rsplit('@').next()).unwrap_or_default();
        place
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("_")
    }
}

/// A file's text before and after; `None` where it does not exist.
struct Edit {
    path: HostPath,
    before: Option<String>,
    after: Option<String>,
}

impl Module for AptRepository {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let Some(wanted) =
            Line::parse(&self.repo).filter(|line| line.is_enabled && !self.repo.trim().contains('\n'))
        else {
            return refuse(format!("Invalid repository string: {}", self.repo));
        };
        let _lock = task.lock_edits().await?;
        let edits = self.edits(task, &wanted).await?;
        if !edits.is_empty() && !task.check_mode {
            self.carry_out(task, &edits).await?;
        }
        let paths = |test: fn(&&Edit) -> bool| Value::list(edits.iter().filter(test).map(|edit| &*edit.path));
        let outcome = TaskResult::changed(!edits.is_empty())
            .with("repo", &self.repo)
            .with("state", self.state)
            .with("sources_added", paths(|edit| edit.before.is_none()))
            .with("sources_removed", paths(|edit| edit.after.is_none()));
        // Ansible shows only files that come or go.
        let shown = edits.iter().filter(|edit| task.diff && (edit.before.is_none() || edit.after.is_none()));
        Ok(shown.fold(outcome, |outcome, edit| outcome.with_diff(edit.diff())))
    }
}

impl AptRepository {
    async fn edits(&self, task: &ModuleContext, wanted: &Line<'_>) -> ModuleResult<Vec<Edit>> {
        let (mut edits, mut is_listed) = (Vec::new(), false);
        for path in task.query(script(SEARCH).arg(wanted.url())).await?.lines().map(HostPath::from) {
            let before = task.read_text(&path).await?.text.unwrap_or_default();
            let mut after = String::new();
            for text in before.split_inclusive('\n') {
                let line = Line::parse(text).filter(|line| line.source == wanted.source);
                is_listed |= line.is_some();
                match (line, self.state) {
                    (Some(line), Presence::Present) if !line.is_enabled => after += &line.enabled(),
                    (Some(line), Presence::Absent) if line.is_enabled => {}
                    _ => after += text,
                }
            }
            if after != before {
                edits.push(Edit {
                    path,
                    before: Some(before),
                    after: Some(after).filter(|text| !text.is_empty()),
                });
            }
        }
        if self.state == Presence::Present && !is_listed {
            let path = HostPath::new(FOLDER)
                .join(&format!("{}.list", self.filename.clone().unwrap_or_else(|| wanted.file_name())));
            let before = task.read_text(&path).await?.text;
            let kept: String =
                before.iter().flat_map(|text| text.lines()).flat_map(|line| [line, "\n"]).collect();
            edits.push(Edit { path, before, after: Some(format!("{kept}{}\n", wanted.source)) });
        }
        Ok(edits)
    }

    async fn carry_out(&self, task: &ModuleContext, edits: &[Edit]) -> ModuleResult<()> {
        for edit in edits {
            let mode = self.mode.clone().or(edit.before.is_none().then_some(Mode::Octal(0o644)));
            store(task, &edit.path, edit.after.as_deref(), mode).await?;
        }
        let updated = if self.update_cache { self.refresh.update(task, LOCK_TIMEOUT).await } else { Ok(()) };
        for edit in edits.iter().filter(|_| updated.is_err()) {
            store(task, &edit.path, edit.before.as_deref(), None).await?;
        }
        updated
    }
}

async fn store(task: &ModuleContext, path: &HostPath, text: Option<&str>, mode: Option<Mode>) -> Result<()> {
    let Some(text) = text else { return task.host.request(Remove { path: path.clone() }).await.map(drop) };
    let options = FileAttributes::none().with_mode(mode).into();
    task.save(&task.read_text(path).await?, text, &options).await.map(drop)
}

impl Edit {
    fn diff(&self) -> Diff {
        let header = |side: &Option<String>| {
            Some(if side.is_some() { self.path.to_string() } else { "/dev/null".into() })
        };
        let [before, after] =
            [&self.before, &self.after].map(|side| side.as_deref().unwrap_or_default().into());
        Diff::Compared {
            before,
            after,
            before_header: header(&self.before),
            after_header: header(&self.after),
        }
    }
}
