use super::programs::run_in_turn;
use crate::host::{Command, FileKind, Inspect};
use crate::modules::files::FileAttributes;
use crate::modules::prelude::*;
use crate::modules::tools::{not_built_in, refuse, script, spelled, tool};

choices! {
    enum Clock { Local = "local", Utc = "UTC" }
}

parameters! {
    /// Sets the time zone of a Linux host, and which time its hardware clock keeps.
    #[needs = "`timedatectl`, or a Debian or Red Hat system"]
    #[one_of("hwclock", "name")]
    #[sets_no_variables]
    pub struct Timezone {
        /// The zone, such as `Europe/Paris`.
        name: Option<String>,
        /// What the hardware clock keeps. Built in only for hosts with systemd.
        #[aliases("rtc")]
        hwclock: Option<Clock>,
    }
}

const ZONES: &str = "/usr/share/zoneinfo";

/// Prints the way to set the zone. For systemd, the program's path and its report follow.
const DETECT: &str = r#"[ "$(uname -s)" = Linux ] || exit 0
if report=$(timedatectl status 2>/dev/null); then printf 'systemd\n%s\n%s\n' "$(command -v timedatectl)" "$report"
elif has dpkg-reconfigure; then echo debian
elif [ -e /etc/redhat-release ] && ! has tzdata-update; then echo redhat; fi"#;

/// The settings that the task names, and what was done about them.
struct Outcome {
    before: Map,
    messages: Vec<String>,
}

impl Module for Timezone {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let detected = task.query(script(DETECT)).await?;
        let Outcome { before, messages } =
            match (&detected.splitn(3, '\n').collect::<Vec<_>>()[..], &self.name, self.hwclock) {
                (["systemd", program, report], ..) => self.through_systemd(task, program, report).await?,
                (["debian", ..], Some(name), None) => through_files(task, name, Layout::Debian).await?,
                (["redhat", ..], Some(name), None) => through_files(task, name, Layout::RedHat).await?,
                _ => return Err(not_built_in("this use of `timezone` on a host without systemd").into()),
            };
        let after = self.wanted();
        let changed = before != after;
        Ok(TaskResult::changed(changed)
            .with_some("msg", (changed && !task.check_mode).then(|| messages.join("\n")))
            .with_comparison(task, before, after))
    }
}

impl Timezone {
    fn wanted(&self) -> Map {
        let settings =
            [("hwclock", self.hwclock.map(|clock| clock.to_string())), ("name", self.name.clone())];
        settings.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// The same settings as `timedatectl status` reports them.
    fn reported(&self, report: &str) -> Result<Map> {
        let field = |labels: &[&str]| {
            let value = report
                .lines()
                .filter_map(|line| line.trim().split_once(':'))
                .find(|(label, _)| labels.contains(label));
            let word = value.and_then(|(_, value)| value.split_whitespace().next());
            word.ok_or_else(|| {
                Diagnostic::new(format!("`timedatectl status` does not show {}", labels.join(" or ")))
            })
        };
        let mut settings = Map::new();
        if self.hwclock.is_some() {
            settings.set(
                "hwclock",
                if field(&["RTC in local TZ"])? == "yes" { Clock::Local } else { Clock::Utc },
            );
        }
        if self.name.is_some() {
            settings.set("name", field(&["Time zone", "Timezone"])?);
        }
        Ok(settings)
    }

    async fn through_systemd(
        &self,
        task: &ModuleContext,
        program: &str,
        report: &str,
    ) -> ModuleResult<Outcome> {
        let (before, wanted) = (self.reported(report)?, self.wanted());
        let differs = |key: &str| before.get(key) != wanted.get(key);
        let mut commands = Vec::new();
        if differs("hwclock") {
            commands.push(tool([
                program,
                "set-local-rtc",
                if self.hwclock == Some(Clock::Local) { "yes" } else { "no" },
            ]));
        }
        if let Some(name) = &self.name
            && differs("name")
        {
            zone_file(task, name).await?;
            commands.push(tool([program, "set-timezone", name]));
        }
        let messages: Vec<_> =
            commands.iter().map(|command| format!("executed `{}`", spelled(command))).collect();
        run_in_turn(task, commands).await?;
        if !messages.is_empty() && !task.check_mode {
            let after = self.reported(&task.query(tool([program, "status"])).await?)?;
            if after != wanted {
                return refuse(format!("the host still has {} after the change", Value::from(after).repr()));
            }
        }
        Ok(Outcome { before, messages })
    }
}

async fn zone_file(task: &ModuleContext, name: &str) -> ModuleResult<HostPath> {
    let path = HostPath::new(format!("{ZONES}/{name}"));
    let found = task.host.request(Inspect::new(&path).following()).await?;
    if found.is_none_or(|file| file.kind != FileKind::File) {
        return refuse(format!("Error message:\ngiven timezone \"{name}\" is not available"));
    }
    Ok(path)
}

/// Where a system without systemd records the zone's name, beside `/etc/localtime`.
#[derive(Clone, Copy)]
enum Layout {
    Debian,
    RedHat,
}

impl Layout {
    fn file(self) -> &'static str {
        match self {
            Self::Debian => "/etc/timezone",
            Self::RedHat => "/etc/sysconfig/clock",
        }
    }

    fn name_in(self, line: &str) -> Option<&str> {
        match self {
            Self::Debian => line.split_whitespace().next(),
            Self::RedHat => {
                Some(line.strip_prefix("ZONE")?.trim_start().strip_prefix('=')?.trim().trim_matches('"'))
            }
        }
    }

    /// The text with one line for the zone, where the first was, and how many it had.
    fn edit(self, text: &str, name: &str) -> (String, usize) {
        let line = match self {
            Self::Debian => name.into(),
            Self::RedHat => format!("ZONE=\"{name}\""),
        };
        let place = text.lines().position(|line| self.name_in(line).is_some()).unwrap_or(0);
        let (old, mut lines): (Vec<_>, Vec<_>) = text.lines().partition(|line| self.name_in(line).is_some());
        lines.insert(place, &line);
        (lines.join("\n") + "\n", old.len())
    }

    fn activation(self, zone: &HostPath) -> Command {
        let text = match self {
            Self::Debian => {
                r#"ln -sf "$1" /etc/localtime && dpkg-reconfigure --frontend noninteractive tzdata"#
            }
            Self::RedHat => {
                r#"if [ -L /etc/localtime ]; then ln -sf "$1" /etc/localtime
                else cp --remove-destination "$1" /etc/localtime; fi"#
            }
        };
        script(text).arg(zone.as_str())
    }
}

/// Prints the zone's file that `/etc/localtime` links to, or `$1` if it is a copy of that.
const IN_EFFECT: &str = r#"if [ -L /etc/localtime ]; then [ ! -e /etc/localtime ] || readlink /etc/localtime
elif [ "$(cksum </etc/localtime)" = "$(cksum <"$1")" ]; then echo "$1"; fi"#;

async fn through_files(task: &ModuleContext, name: &str, layout: Layout) -> ModuleResult<Outcome> {
    let zone = zone_file(task, name).await?;
    let _lock = task.lock_edits().await?;
    let file = task.read_text(&HostPath::new(layout.file())).await?;
    let text = file.text.as_deref().unwrap_or_default();
    let mut current = text.lines().find_map(|line| layout.name_in(line)).map(String::from);
    if current.as_deref() == Some(name) {
        let in_effect = task.query(script(IN_EFFECT).arg(zone.as_str())).await?;
        current = in_effect.trim_end().split_once("/zoneinfo/").map(|(_, name)| name.into());
    }
    let mut messages = Vec::new();
    if current.as_deref() != Some(name) {
        let (edited, replaced) = layout.edit(text, name);
        task.save(&file, &edited, &FileAttributes::none().into()).await?;
        task.apply(vec![layout.activation(&zone)]).await?;
        messages.push(format!("Added 1 line and deleted {replaced} line(s) on {}", layout.file()));
    }
    Ok(Outcome { before: Map::new().with("name", current.unwrap_or_else(|| "n/a".into())), messages })
}
