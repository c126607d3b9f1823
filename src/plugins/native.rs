//! Strategies, which run only if they are built in.

use super::PluginLoader;
use super::builtins::{MITOGEN, Row, STRATEGIES, Strategy};
use super::resolve::Place;
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::names::{PluginKind, Resolver};

impl PluginLoader {
    pub fn strategy(&self, name: &str) -> Result<Strategy> {
        let strategy = self.require_builtin(PluginKind::Strategy, name, STRATEGIES).map_err(|error| {
            error.hint("rplay cannot run a strategy plugin; use `linear`, `free`, `host_pinned` or `debug`")
        })?;
        let builtin = self.builtin(PluginKind::Strategy, name);
        if STRATEGIES.iter().any(|(row, homes, _)| Some(*row) == builtin && *homes == MITOGEN)
            && let Some((plain, ..)) = STRATEGIES.iter().find(|(.., meaning)| *meaning == strategy)
        {
            let note = format!("the strategy `{name}` runs as `{plain}`, without Mitogen");
            self.events.warn(Diagnostic::of(Kind::Note, note));
        }
        Ok(strategy)
    }

    fn require_builtin<T: Copy>(&self, kind: PluginKind, name: &str, rows: &[Row<T>]) -> Result<T> {
        match self.resolve(kind, name, &[]).place {
            Place::Builtin(builtin) => {
                let row = rows.iter().find(|(found, ..)| *found == builtin);
                row.map(|(.., meaning)| *meaning).ok_or_else(|| unsupported(kind, name))
            }
            Place::File(path) => {
                Err(unsupported(kind, name).note(format!("it is the Python plugin {}", path.display()), None))
            }
            Place::Removed(why) => Err(unsupported(kind, name).note(why, None)),
            Place::Python | Place::Nowhere => Err(unsupported(kind, name)),
        }
    }
}

fn unsupported(kind: PluginKind, name: &str) -> Diagnostic {
    Diagnostic::new(format!("the {kind} `{name}` is not supported"))
}
