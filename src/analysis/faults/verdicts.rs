//! Turns the reads that look on the wrong machine into findings, and into what is needed to mend them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::symbols::{Symbols, is_rooted};
use super::trace::{Proof, Read, Side, Trace, Visit};
use super::{Home, Linter, Rule, WrongRead, home};
use crate::diagnostic::Diagnostic;
use crate::modules::footprint::{remedy, remedy_on_host};

/// One lookup, test or parameter in the playbook's text, through whichever link its file was reached.
type Spot<'a> = Option<(Option<&'a std::ffi::OsStr>, u32, u32, &'a str)>;

/// Every time that the walk came to one spot, and whether it was wrong then.
type Uses<'a> = Vec<(&'a Read, bool)>;

pub fn report(trace: &Trace, linter: &Linter) {
    let judged: Vec<_> = trace.reads.iter().map(|read| (read, trace.judge(read, linter))).collect();
    let mut uses: HashMap<Spot, Uses> = HashMap::new();
    for (read, proof) in &judged {
        uses.entry(spot(read)).or_default().push((read, proof.is_some()));
    }
    let mut is_mixed = HashMap::new();
    for (read, proof) in &judged {
        let Some(proof) = proof else { continue };
        let task = &read.visit.task;
        let fault = match read.side {
            Side::Controller => on_controller(read, proof, &linter.symbols),
            Side::Host => on_host(read, proof, &linter.symbols),
        };
        let origin = read.origin.as_ref().or(task.origin.as_ref());
        linter.findings.add(Rule::WrongMachine, fault.at(origin), task.origin.as_ref());

        let (Some(origin), Some(task_origin)) = (origin, &task.origin) else { continue };
        let mut home = home_of(read, proof);
        let all_uses = uses.get(&spot(read)).map_or(&[] as &[_], Vec::as_slice);
        let stays_put = home == Ok(Home::Own);
        if *is_mixed
            .entry((spot(read), stays_put))
            .or_insert_with(|| has_right_use(all_uses, stays_put, trace, linter))
        {
            home = Err("for other items, values or plays it may be right as it is");
        }
        linter.findings.add_read(WrongRead {
            task: Arc::clone(task),
            task_origin: task_origin.clone(),
            module: read.visit.module,
            reader: read.reader.clone(),
            expression: read.expression.clone(),
            origin: origin.clone(),
            home,
            privileges: match proof {
                Proof::Sign(sign) => home::privileges(task, &sign.visit.task),
                _ => Vec::new(),
            },
        });
    }
}

fn spot(read: &Read) -> Spot<'_> {
    let origin = read.origin.as_ref().or(read.visit.task.origin.as_ref())?;
    Some((origin.source.path.file_name(), origin.line, origin.column, &read.reader))
}

fn home_of(read: &Read, proof: &Proof) -> Result<Home, &'static str> {
    match (read.side, proof) {
        (Side::Host, Proof::Shipped) if is_rooted(&read.path) => Ok(Home::Controller),
        (Side::Host, _) => Err("the playbook may rather have meant to send the file to the host"),
        (Side::Controller, Proof::Sign(sign)) => home::of(&read.visit, sign.visit),
        (Side::Controller, _) => Ok(Home::Own),
    }
}

/// Whether a rewrite could break a use that works. On the controller itself, one that `stays_put` changes nothing.
fn has_right_use(uses: &[(&Read, bool)], stays_put: bool, trace: &Trace, linter: &Linter) -> bool {
    let wrong = || uses.iter().filter(|(_, is_wrong)| *is_wrong).map(|(read, _)| read);
    let visits: HashSet<_> = wrong().map(|read| read.visit.order).collect();
    let paths: HashSet<_> = wrong().map(|read| &read.path).collect();
    uses.iter().any(|(read, is_wrong)| {
        if *is_wrong || (stays_put && read.visit.side == Side::Controller) {
            return false;
        }
        // Beside a wrong path, a variable's unknown other value is not taken as a right one.
        let is_other_choice = visits.contains(&read.visit.order) && !read.path.starts_with(['/', '~']);
        !(is_other_choice || paths.contains(&read.path))
            || !is_rooted(&read.path)
            || linter.symbols.starts_on_controller(&read.path)
            || trace.is_touched_on_controller(read)
    })
}

fn title(visit: &Visit) -> String {
    visit.task.title(visit.task.name().as_deref())
}

fn on_controller(read: &Read, proof: &Proof, symbols: &Symbols) -> Diagnostic {
    let (path, hosts) = (symbols.spell(&read.path), &read.visit.hosts);
    let fault =
        Diagnostic::new(format!("`{}` looks on the controller for {path}, which is on a host", read.reader));
    let fault = match proof {
        Proof::Sign(sign) => {
            let subject =
                sign.folder.map_or_else(|| "it".into(), |it| format!("its folder {}", symbols.spell(it)));
            let (verb, visit) = (sign.touch.verb(), sign.visit);
            fault.note(
                format!("{subject} is {verb} on `{}` by \"{}\"", visit.hosts, title(visit)),
                visit.task.origin.as_ref(),
            )
        }
        Proof::Delegated => fault.note(format!("`delegate_to` does not move the read to `{hosts}`"), None),
        _ => fault.note(format!("each machine has its own, and this task is for `{hosts}`"), None),
    };
    fault.hint(remedy(&read.reader, &path))
}

fn on_host(read: &Read, proof: &Proof, symbols: &Symbols) -> Diagnostic {
    let (path, hosts) = (symbols.spell(&read.path), &read.visit.hosts);
    let fault = Diagnostic::new(format!(
        "`{}` looks on `{hosts}` for {path}, which is on the controller",
        read.reader
    ));
    let fault = match proof {
        Proof::Sign(sign) => fault
            .note(format!("it is made there by \"{}\"", title(sign.visit)), sign.visit.task.origin.as_ref()),
        Proof::Environment(twin) => fault.note(
            format!("the path is from the controller's environment, and \"{}\" reads it there", title(twin)),
            twin.task.origin.as_ref(),
        ),
        _ => fault.note("it is one of the project's own files", None),
    };
    fault.hint(remedy_on_host(&read.reader))
}
