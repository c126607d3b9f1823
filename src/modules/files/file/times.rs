//! A file's access and modification times.

use crate::host::{Command, FileInfo, FileKind, Time, Touch};
use crate::modules::files::Saved;
use crate::modules::files::bulk::succeed;
use crate::modules::prelude::*;

parameters! {
    pub struct Times {
        /// `now`, `preserve`, or a time in the host's zone. By default `now` for `touch`, else `preserve`.
        access_time: Option<String>,
        /// How `access_time` is written, for `strptime`.
        access_time_format: String = "%Y%m%d%H%M.%S",
        /// Like `access_time`.
        modification_time: Option<String>,
        /// How `modification_time` is written.
        modification_time_format: String = "%Y%m%d%H%M.%S",
    }
}

/// Only the host knows its zone. The second form is BSD's.
const TO_SECONDS: &str = r#"date -d "$1" +%s 2>/dev/null || date -j -f '%Y-%m-%d %H:%M:%S' "$1" +%s"#;

impl Times {
    pub fn is_given(&self) -> bool {
        self.access_time.is_some() || self.modification_time.is_some()
    }

    /// A request for the times that are wanted, without its path.
    async fn wanted(&self, touching: bool, task: &ModuleContext) -> Result<Touch> {
        let default = if touching { "now" } else { "preserve" };
        let accessed =
            time_of(self.access_time.as_deref().unwrap_or(default), &self.access_time_format, task).await?;
        let modified = self.modification_time.as_deref().unwrap_or(default);
        let modified = time_of(modified, &self.modification_time_format, task).await?;
        Ok(Touch { accessed, modified, ..Touch::default() })
    }

    pub async fn settle(&self, saved: &mut Saved, touching: bool, task: &ModuleContext) -> Result<()> {
        let wanted = self.wanted(touching, task).await?;
        let Some(file) = saved.change.after.clone().filter(|file| differs(&wanted, file)) else {
            return Ok(());
        };
        let now = jiff::Timestamp::now().as_microsecond() as f64 / 1e6;
        for (key, time, before) in
            [("atime", wanted.accessed, file.accessed), ("mtime", wanted.modified, file.modified)]
        {
            let after =
                time.map_or(before, |time| if let Time::At(seconds) = time { seconds as f64 } else { now });
            saved.difference.note(key, before, after);
        }
        saved.changed = true;
        if !task.check_mode {
            task.host.request(Touch { path: saved.path.clone(), ..wanted }).await?;
        }
        Ok(())
    }

    /// Returns whether any of the files changed, or would.
    pub async fn settle_all(&self, files: &[(HostPath, FileInfo)], task: &ModuleContext) -> Result<bool> {
        let wanted = self.wanted(false, task).await?;
        let stale = files.iter().filter(|(_, file)| file.kind != FileKind::Link && differs(&wanted, file));
        let mut batch = task.host.batch();
        let tickets: Vec<_> =
            stale.map(|(path, _)| batch.add(Touch { path: path.clone(), ..wanted.clone() })).collect();
        if task.check_mode || tickets.is_empty() {
            return Ok(!tickets.is_empty());
        }
        let mut answers = batch.send().await?;
        tickets.into_iter().try_for_each(|ticket| answers.take(ticket).map(drop)).map(|()| true)
    }
}

fn differs(wanted: &Touch, file: &FileInfo) -> bool {
    let differs = |time, actual: f64| match time {
        Some(Time::At(seconds)) => seconds as f64 != actual,
        other => other.is_some(),
    };
    differs(wanted.accessed, file.accessed) || differs(wanted.modified, file.modified)
}

async fn time_of(text: &str, format: &str, task: &ModuleContext) -> Result<Option<Time>> {
    match text {
        "preserve" => return Ok(None),
        "now" => return Ok(Some(Time::Now)),
        _ => {}
    }
    let parsed = jiff::fmt::strtime::parse(format, text).and_then(|time| time.to_datetime());
    let time = parsed.map_err(|error| {
        Diagnostic::new(format!("`{text}` is not a time in the format `{format}`: {error}"))
    })?;
    let ask = Command::script(TO_SECONDS).arg(time.strftime("%Y-%m-%d %H:%M:%S").to_string());
    let seconds = succeed(task, ask, "the host cannot read the time").await?;
    let seconds =
        seconds.trim().parse().map_err(|_| Diagnostic::new("the host's `date` gave no number of seconds"))?;
    Ok(Some(Time::At(seconds)))
}
