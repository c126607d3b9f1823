//! Which host has a file, seen from the task that reads it on the controller.

use super::Home;
use super::trace::{Side, Visit};
use crate::playbook::{Keyword, Task};
use crate::value::Value;

const PRIVILEGES: [Keyword; 3] = [Keyword::Become, Keyword::BecomeUser, Keyword::BecomeMethod];

fn setting(task: &Task, keyword: Keyword) -> Option<&Value> {
    task.level.settings(keyword).next().map(|setting| &setting.value)
}

pub fn of(reader: &Visit, maker: &Visit) -> Result<Home, &'static str> {
    let runs_once = |visit: &Visit| {
        setting(&visit.task, Keyword::RunOnce).is_some_and(|it| it.to_switch() != Some(false))
    };
    let is_everywhere = !runs_once(maker) || runs_once(reader) || maker.address.is_some();
    let covers =
        |hosts: &str| is_everywhere && (maker.hosts == hosts || maker.hosts == crate::inventory::ALL);
    if reader.side == Side::Host && covers(&reader.hosts) {
        return Ok(Home::Own);
    }
    let mut outer_levels = reader.task.level.innermost_first().skip(1);
    if reader.side == Side::Controller
        && outer_levels.any(|level| level.keywords.get(Keyword::Connection).is_some())
    {
        return Err("the task inherits a `connection` that would keep a new task on the controller too");
    }
    if reader.play_side == Side::Host && covers(&reader.play_hosts) {
        return Ok(Home::PlayHost);
    }
    maker.address.clone().map(Home::Other).ok_or("it is not known which one host has the file")
}

/// The maker's `become` settings, where the reader's may not reach the file.
pub fn privileges(reader: &Task, maker: &Task) -> Vec<(Keyword, Value)> {
    let becomes = |task| setting(task, Keyword::Become).and_then(Value::to_switch) == Some(true);
    let user = |task| setting(task, Keyword::BecomeUser);
    let is_enough = becomes(reader) && (user(reader).is_none() || user(reader) == user(maker));
    // A template may need variables that only the maker has.
    let has_template = PRIVILEGES.iter().any(|keyword| {
        setting(maker, *keyword).and_then(Value::as_text).is_some_and(|text| text.is_template())
    });
    if !becomes(maker) || is_enough || has_template {
        return Vec::new();
    }
    let mut settings: Vec<_> =
        PRIVILEGES.iter().filter_map(|keyword| Some((*keyword, setting(maker, *keyword)?.clone()))).collect();
    if user(maker).is_none() && user(reader).is_some() {
        settings.push((Keyword::BecomeUser, "root".into()));
    }
    settings
}
