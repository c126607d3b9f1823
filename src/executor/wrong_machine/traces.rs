//! What a module's call shows of where files are.

use super::path_log::key;
use crate::modules::ModuleContext;
use crate::modules::footprint::{Footprint, Touch, Trace, paths};
use crate::value::{Map, Value};

/// For a call that succeeded.
pub fn of(footprint: &Footprint, task: &ModuleContext, result: &Map) -> Vec<(Trace, String)> {
    let (is_local, mut traces) = (task.host.is_local(), Vec::new());
    for (touch, path) in footprint.touches.iter().filter(|_| is_local).chain(&footprint.fetches) {
        let Some(path) = key(path) else { continue };
        // A download is often kept in /tmp on both machines, with a `stat` to see if a host needs it.
        if *touch == Touch::Writes && paths::ancestors(&path).next().is_some_and(|it| !paths::is_common(it)) {
            traces.push((Trace::MadeOnController, path.clone()));
        }
        traces.push((Trace::OnController(*touch), path));
    }
    let temporary = temporary_path(footprint, result).and_then(key);
    let maker = if is_local { Trace::MadeOnController } else { Trace::NamedByHost };
    traces.extend(temporary.clone().map(|path| (maker, path)));
    if is_local {
        return traces;
    }
    let temporary = temporary.map(|path| (Touch::MakesFolder, path));
    for (touch, path) in
        footprint.touches.iter().cloned().chain(temporary).chain(found_files(footprint, result))
    {
        if !footprint.fetches.iter().any(|(_, fetched)| paths::clean(fetched) == paths::clean(&path)) {
            let touch = if task.check_mode { touch.min(Touch::Inspects) } else { touch };
            traces.extend(key(&path).map(|path| (Trace::OnHost(touch), path)));
        }
    }
    traces
}

fn temporary_path<'a>(footprint: &Footprint, result: &'a Map) -> Option<&'a str> {
    result.get(footprint.temporary?)?.as_str().map(str::trim)
}

/// What `find` listed, as far as it lies where the task asked to look.
fn found_files(footprint: &Footprint, result: &Map) -> Vec<(Touch, String)> {
    let files = result.get("files").and_then(Value::as_list).unwrap_or_default();
    let was_asked = |folder: &str| footprint.listed.iter().any(|asked| paths::clean(asked) == folder);
    let found = files.iter().filter_map(|file| key(file.get("path")?.as_str()?));
    found.filter(|path| paths::ancestors(path).any(was_asked)).map(|path| (Touch::Inspects, path)).collect()
}
