//! Fixes that need no new task: `remote_src` for a source, and `delegate_to` for one of the project's files.

use super::Refusal;
use super::document::{Document, Edit};
use crate::analysis::faults::{Home, WrongRead};
use crate::modules::footprint::FileUse;
use crate::playbook::Keyword;
use crate::yaml::Outline;

const UNUSUAL: Refusal = "the task's arguments are written in an unusual way";

/// For a read by the task's own module.
pub fn fix(document: Document, task: &Outline, read: &WrongRead, home: &Home) -> Result<Vec<Edit>, Refusal> {
    let uses = read.module.map_or(&[] as &[_], |module| &module.spec().files);
    let has = |wanted: fn(&FileUse) -> bool| uses.iter().any(wanted);
    let only_looks = uses.len() == 1 && has(|it| matches!(it, FileUse::ReadsHost(_)));
    match home {
        Home::Controller if only_looks => delegate(document, task, read),
        Home::Controller => Err("the playbook may rather have meant to send the file to the host"),
        _ if !has(|it| {
            matches!(it, FileUse::ReadsControllerByDefault(_) | FileUse::ReadsHostByDefault(_))
        }) =>
        {
            Err(
                "what this reads is run or evaluated, and whether a host may supply that is for you to decide",
            )
        }
        _ if ["remote_src", "copy"].iter().any(|name| read.task.arguments.contains_key(*name)) => {
            Err("the task says itself where its source is")
        }
        Home::Own => remote_source(document, task, read),
        Home::PlayHost | Home::Other(_) => Err("the file is on another host than the task's"),
    }
}

fn remote_source(document: Document, task: &Outline, read: &WrongRead) -> Result<Vec<Edit>, Refusal> {
    let arguments = task.get(&read.task.action).or(task.get("action")).ok_or(UNUSUAL)?;
    match arguments.text().map(str::trim_end) {
        Some(line) if !line.is_empty() => {
            document.edit_scalar(arguments, &[Edit::insert(line.len(), " remote_src=true")]).ok_or(UNUSUAL)
        }
        Some(_) => Ok(vec![
            task.get("args").and_then(|it| document.add_entry(it, "remote_src: true")).ok_or(UNUSUAL)?,
        ]),
        None => Ok(vec![document.add_entry(arguments, "remote_src: true").ok_or(UNUSUAL)?]),
    }
}

fn delegate(document: Document, task: &Outline, read: &WrongRead) -> Result<Vec<Edit>, Refusal> {
    if [Keyword::DelegateTo, Keyword::Become, Keyword::Connection]
        .iter()
        .any(|it| read.task.own(*it).is_some())
    {
        return Err("the task says itself where or as whom it runs");
    }
    let entries = ["delegate_to: localhost", "become: false"];
    entries.iter().map(|entry| document.add_entry(task, entry).ok_or(UNUSUAL)).collect()
}
