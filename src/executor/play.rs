//! A play's own keywords: its hosts, their order and batches, and its strategy.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::batch::{PlaySettings, SerialBatch};
use super::run::Run;
use super::state::{StateChange, Stop};
use super::{Flow, HostName, describe, prompts, walk};
use crate::config::Gathering;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::event::Event;
use crate::names::{PluginKind, Resolver};
use crate::playbook::{Keyword, Play};
use crate::plugins::Strategy;
use crate::project::{Keywords, to_number};
use crate::value::{Map, Value};
use crate::vars::{Layer, Precedence};

/// Breaks when the rest of the playbook must not run.
pub async fn run(run: &Arc<Run>, play: &Play) -> Flow<ControlFlow<()>> {
    run.journal.start_play();
    let answers = vec![Layer::new(Precedence::Prompt, prompts::ask_for_variables(run, play).await?)];
    let (settings, batches) = plan(run, play, answers).map_err(|mut error| {
        if error.kind == Kind::Undefined {
            error.kind = Kind::Syntax;
        }
        error
    })?;
    let settings = Arc::new(settings);
    if batches.is_empty() {
        announce(&SerialBatch::start(run, play, &settings, &[]), play);
        run.project.events.emit(Event::NoHostsMatched);
    }
    for hosts in batches {
        let batch = SerialBatch::start(run, play, &settings, &hosts);
        announce(&batch, play);
        walk::play(&batch, play).await?;
        let were_all_in_play = !hosts.iter().any(|host| run.state.read().was_lost_earlier(host));
        run.state.apply(StateChange::BatchEnded);
        let state = run.state.read();
        match state.batch.stop {
            Some(Stop::TooManyFailures) => return Ok(ControlFlow::Break(())),
            _ if were_all_in_play && hosts.iter().all(|host| state.was_lost_earlier(host)) => {
                return Ok(ControlFlow::Break(()));
            }
            Some(Stop::Play) => break,
            Some(Stop::Batch) | None => {}
        }
    }
    Ok(ControlFlow::Continue(()))
}

fn announce(batch: &SerialBatch, play: &Play) {
    let SerialBatch { run, settings, .. } = batch;
    let mut layers = batch.play_layers().to_vec();
    if batch.hosts().is_empty() {
        // Ansible has not narrowed its inventory to a batch then, and its callbacks see that.
        let all = Value::list(run.project.hosts_of("all").unwrap_or_default());
        layers.push(Layer::new(Precedence::Magic, Map::new().with("ansible_play_batch", all)));
    }
    run.project.events.emit(Event::PlayStarted {
        id: play.gather_facts.id,
        name: settings.name.clone(),
        pattern: settings.pattern.clone(),
        origin: play.origin.clone(),
        hosts: batch.hosts(),
        check_mode: settings.check_mode,
        lockstep: settings.strategy == Strategy::Linear,
        detail: describe::play(&run.project, play, &layers),
    });
}

fn plan(run: &Run, play: &Play, answers: Vec<Layer>) -> Result<(PlaySettings, Vec<Vec<HostName>>)> {
    let (project, defaults) = (&run.project, &run.project.settings);
    let context = project.play_context(play, &answers)?;
    let keywords = Keywords { level: &play.level, context: &context };
    let pattern = project.play_pattern(play, &answers)?;
    let hosts = project.hosts_of(&pattern).map_err(|error| error.at(play.origin.as_ref()))?;
    let ordered = in_order(run, hosts.clone(), keywords.text(Keyword::Order)?.as_deref())
        .map_err(|error| error.at(play.origin.as_ref()))?;
    let sizes = keywords.typed(Keyword::Serial, "int or percent", |sizes| {
        sizes.one_or_many().iter().map(|size| batch_size(size, hosts.len())).collect::<Option<Vec<_>>>()
    })?;
    let percentage = |value: &Value| to_number(&value.to_string().trim_end_matches('%').into());
    let strategy = keywords.text(Keyword::Strategy)?.unwrap_or_else(|| defaults.strategy.clone());
    let settings = PlaySettings {
        name: project.play_name(play, &answers)?,
        strategy: project.plugins.strategy(&strategy)?,
        is_debugged: project.plugins.builtin(PluginKind::Strategy, &strategy) == Some("debug"),
        gathers_facts: keywords
            .flag(Keyword::GatherFacts)?
            .unwrap_or(defaults.gathering != Gathering::Explicit),
        force_handlers: keywords.flag(Keyword::ForceHandlers)?.unwrap_or(defaults.force_handlers),
        max_fail_percentage: keywords.typed(Keyword::MaxFailPercentage, "percent", percentage)?,
        // A host's own variable may decide this, and then each task does.
        check_mode: keywords.flag(Keyword::CheckMode).ok().flatten().unwrap_or(defaults.check),
        pattern,
        hosts,
        answers,
    };
    Ok((settings, batches(&ordered, &sizes.unwrap_or_default())))
}

fn in_order(run: &Run, mut hosts: Vec<HostName>, order: Option<&str>) -> Result<Vec<HostName>> {
    match order.unwrap_or("inventory") {
        "inventory" => {}
        "reverse_inventory" => hosts.reverse(),
        "sorted" => hosts.sort(),
        "reverse_sorted" => hosts.sort_by(|a, b| b.cmp(a)),
        "shuffle" => hosts.sort_by_cached_key(|host| run.journal.lot(host)),
        other => {
            return Err(Diagnostic::of(Kind::Usage, format!("`{other}` is not an order of hosts"))
                .hint("use inventory, reverse_inventory, sorted, reverse_sorted or shuffle"));
        }
    }
    Ok(hosts)
}

/// Zero or less means all the hosts that are left.
fn batch_size(size: &Value, hosts: usize) -> Option<usize> {
    let size = match size.as_str().and_then(|size| size.strip_suffix('%')) {
        Some(percentage) => (to_number(&percentage.into())? / 100.0 * hosts as f64).max(1.0),
        None => to_number(size)?,
    };
    Some(if size < 1.0 { hosts } else { size as usize })
}

/// The last size repeats.
fn batches(mut hosts: &[HostName], sizes: &[usize]) -> Vec<Vec<HostName>> {
    let mut batches = Vec::new();
    while !hosts.is_empty() {
        let size = sizes
            .get(batches.len())
            .or(sizes.last())
            .map_or(hosts.len(), |size| (*size).clamp(1, hosts.len()));
        let (batch, rest) = hosts.split_at(size);
        batches.push(batch.to_vec());
        hosts = rest;
    }
    batches
}
