//! Runs `tests/fixtures`. `RPLAY_FIXTURES=copy,user` picks some modules.

use std::path::Path;
use std::time::Duration;

use futures_util::StreamExt;

use super::fixture::{Case, Fixtures};
use super::playbook::block_on;
use crate::modules::BUILTINS;

/// Some cases sleep, so more run at once than there are processors.
const AT_ONCE: usize = 16;
const TIME_LIMIT: Duration = Duration::from_secs(30);
/// Without its `timeout`, a module may wait for minutes.
const TIME_LIMIT_WITHOUT_A_PARAMETER: Duration = Duration::from_secs(3);

fn is_picked(module: &str) -> bool {
    std::env::var("RPLAY_FIXTURES").ok().is_none_or(|names| names.split(',').any(|name| name == module))
}

#[test]
fn every_module_passes_its_fixtures() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let (mut problems, mut checks) = (Vec::new(), Vec::new());
    for module in BUILTINS.iter().filter(|module| is_picked(module.name())) {
        let Fixtures { cases, without_effect } =
            match Fixtures::read(module, &folder.join(module.name()).with_extension("yml")) {
                Ok(fixtures) => fixtures,
                Err(problem) => {
                    problems.push(problem);
                    continue;
                }
            };
        for parameter in &module.spec().parameters {
            checks.push(Check::Parameter {
                title: format!("{}: `{}`", module.name(), parameter.name),
                cases: cases.iter().filter_map(|case| case.without(parameter.name)).collect(),
                has_effect: !without_effect.iter().any(|name| name == parameter.name),
            });
        }
        if cases.is_empty() {
            problems.push(format!("{} has no cases", module.name()));
        }
        checks.extend(cases.into_iter().map(Check::Case));
    }
    for file in std::fs::read_dir(&folder).unwrap() {
        let path = file.unwrap().path();
        if !BUILTINS.iter().any(|module| path.ends_with(format!("{}.yml", module.name()))) {
            problems.push(format!("{} is for no module", path.display()));
        }
    }
    let count = checks.len();
    assert!(count > 0, "there is nothing to check: {problems:?}");
    problems.extend(block_on(run_all(checks)));
    assert!(problems.is_empty(), "{} of {count} checks failed:\n{}", problems.len(), problems.join("\n"));
}

async fn run_all(checks: Vec<Check>) -> Vec<String> {
    let running = futures_util::stream::iter(checks).map(|check: Check| tokio::spawn(check.problem()));
    let finished: Vec<_> = running.buffer_unordered(AT_ONCE).collect().await;
    let mut problems: Vec<_> =
        finished.into_iter().filter_map(|it| it.unwrap_or_else(|panic| Some(panic.to_string()))).collect();
    problems.sort();
    problems
}

enum Check {
    /// It passes with and without the optimisations.
    Case(Case),
    /// One of the cases that give the parameter fails once it is taken away, as it is from these.
    Parameter { title: String, cases: Vec<Case>, has_effect: bool },
}

impl Check {
    async fn problem(self) -> Option<String> {
        match self {
            Self::Case(case) => {
                let (plain, optimized) =
                    tokio::join!(case.problems(false, TIME_LIMIT), case.problems(true, TIME_LIMIT));
                let (how, problems) = if plain.is_empty() { (", optimised", optimized) } else { ("", plain) };
                (!problems.is_empty())
                    .then(|| format!("{}{how}\n    {}", case.title, problems.join("\n    ")))
            }
            Self::Parameter { title, cases, .. } if cases.is_empty() => {
                Some(format!("{title} is in no case"))
            }
            Self::Parameter { has_effect: false, .. } => None,
            Self::Parameter { title, cases, .. } => {
                // On a busy machine, a case may take its second without the `delay` that it asserts.
                for case in [&cases[..]; 3].concat() {
                    if !case.problems(false, TIME_LIMIT_WITHOUT_A_PARAMETER).await.is_empty() {
                        return None;
                    }
                }
                Some(format!("{title} can be left out of every case"))
            }
        }
    }
}
