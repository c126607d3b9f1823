//! Turns requests into shell code.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::sync::{Arc, LazyLock};

use super::handshake::Startup;
use super::writer::Payload;
use crate::diagnostic::{Diagnostic, Result};
use crate::host::operation::{Operation, Step, Stop};
use crate::host::{
    Algorithm, Attributes, Command, Content, Expect, HostPath, Time, Walk, Write, blocking, quote,
    random_name,
};
use crate::value::to_text;

/// Content up to this size travels with its request. Larger content waits until the host asks for it.
const INLINE_LIMIT: u64 = 48 << 10;
/// Text up to this size is compared without starting a process.
const SHORT_TEXT: usize = 2048;

static FUNCTIONS: LazyLock<String> = LazyLock::new(|| {
    let files = [
        include_str!("session.sh"),
        include_str!("command.sh"),
        include_str!("../locale.sh"),
        include_str!("inspect.sh"),
        include_str!("login.sh"),
        include_str!("change.sh"),
        include_str!("write.sh"),
    ];
    without_comments(&files)
});

fn without_comments(files: &[&str]) -> String {
    let lines = files.iter().copied().flat_map(str::lines).map(str::trim_start);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).flat_map(|line| [line, "\n"]).collect()
}

/// What a new shell reads first.
pub fn prelude(nonce: &str, startup: &Startup) -> String {
    let (terminal, has_become) = (flag(startup.terminal), flag(startup.become_.is_some()));
    let start = if startup.can_be_kept() { "_note_login\n" } else { "" };
    format!("_nonce={} _terminal={terminal} _has_become={has_become}\n{}{start}", quote(nonce), *FUNCTIONS)
}

/// The same for a shell that gets all of its input at the start.
pub fn script_prelude(nonce: &str, has_become: bool, brings_content: bool) -> String {
    let flags =
        format!("_terminal= _has_become={} _brings_content={}", flag(has_become), flag(brings_content));
    format!(
        "_nonce={} {flags}\n{}{}",
        quote(nonce),
        *FUNCTIONS,
        without_comments(&[include_str!("script.sh")])
    )
}

/// How a shell makes sure, before a task's first step, that a new shell would be no different.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Check {
    /// It is new, or has already served this task.
    Nothing,
    /// The times of the files that a login reads, which takes no process.
    Times,
    Everything,
}

/// What the controller keeps of a step while the shell works on it.
#[derive(Default)]
pub struct Pending {
    pub serial: u64,
    pub payload: Option<Payload>,
    pub checksum: Option<String>,
    /// Why the step could not be put into words.
    pub error: Option<Diagnostic>,
}

/// One compound command, so that the shell has read it all before it runs any of it.
pub async fn batch(steps: &[Step], first_serial: u64, check: Check, is_kept: bool) -> (String, Vec<Pending>) {
    let mut code = String::from("for _once in 1; do :\n");
    code += match check {
        Check::Nothing => "",
        Check::Times => "_may_go_on || break\n",
        Check::Everything => "_must_stat=1; _may_go_on || break\n",
    };
    // Each item of a loop is a task of its own.
    let mut later_items = steps.iter().filter(|step| step.is_last).count().saturating_sub(1);
    if later_items > 0 {
        code += "_note_login\n";
    }
    let mut all_pending = Vec::new();
    for (step, serial) in steps.iter().zip(first_serial..) {
        let mut pending = Pending { serial, ..Pending::default() };
        match operation(&step.operation, &mut pending).await.and_then(without_nul) {
            Ok(line) => code += &line,
            Err(error) => {
                pending.error = Some(error);
                code += "false";
            }
        }
        code += match step.stop {
            Stop::Never => "; _end $? 0\n",
            Stop::OnError => "; _end $? 1 || break\n",
            Stop::OnFailure => "; _end $? 255 || break\n",
        };
        if step.is_last && later_items > 0 {
            later_items -= 1;
            code += "_may_take_next || break\n";
        }
        all_pending.push(pending);
    }
    let may_change = |step: &Step| match &step.operation {
        Operation::Inspect(_) | Operation::Walk(_) | Operation::Download(_) => false,
        Operation::Command(command) => !command.is_probe,
        _ => true,
    };
    (code + "done; _idle " + flag(is_kept && steps.iter().any(may_change)) + "\n", all_pending)
}

fn without_nul(code: String) -> Result<String> {
    if code.contains('\0') { Err(Diagnostic::new("embedded null byte")) } else { Ok(code) }
}

async fn operation(operation: &Operation, pending: &mut Pending) -> Result<String> {
    let algorithm = |algorithm: Option<Algorithm>| algorithm.map_or("", Algorithm::name);
    Ok(match operation {
        Operation::Inspect(it) => {
            let limit = number(it.content_up_to.map(|limit| limit.min(i64::MAX.unsigned_abs())));
            let resolve = flag(it.resolve);
            let (checksum, unseen) = (algorithm(it.checksum), flag(it.keeps_access_time));
            call("_inspect", &[&path(&it.path), follow(it.follow), resolve, checksum, &limit, unseen])
        }
        Operation::Walk(Walk { path: root, checksum, only: Some(names), .. }) => {
            let start = call("_walk _list_named", &[&path(root), algorithm(*checksum)]);
            names.iter().fold(start, |code, name| code + " ./" + &quote(name))
        }
        Operation::Walk(it) => call(
            "_walk _list_tree",
            &[&path(&it.path), follow(it.follow), &number(it.depth), algorithm(it.checksum)],
        ),
        Operation::Write(it) => write(it, pending).await?,
        Operation::MakeFolder(it) => want(&it.attributes) + &call("_make_folder", &[&path(&it.path)]),
        Operation::MakeLink(it) => {
            let leads_to = path(&it.path.parent().join(&it.target));
            call("_make_link", &[&path(&it.path), &it.target, &leads_to, flag(it.force)])
        }
        Operation::SetAttributes(it) => {
            want(&it.attributes)
                + &call("_set_attributes", &[&path(&it.path), follow(it.follow), flag(it.unless_link)])
        }
        Operation::Touch(it) => {
            call("_touch", &[&path(&it.path), flag(it.create), &time(it.accessed)?, &time(it.modified)?])
        }
        Operation::Remove(it) => call("_remove", &[&path(&it.path)]),
        Operation::Download(it) => {
            pending.checksum.clone_from(&it.unless_checksum);
            let known = it.unless_checksum.as_deref().unwrap_or_default();
            call("_download", &[&path(&it.path), known, flag(it.checksum)])
        }
        Operation::MakeTemporary(it) => {
            let within = it.within.as_ref().map(path).unwrap_or_default();
            call("_make_temporary", &[&within, &it.new_name()?, flag(it.folder)])
        }
        Operation::Command(it) => command(it, pending.serial, |word| quote(word).into_owned()),
    })
}

fn call(function: &str, arguments: &[&str]) -> String {
    arguments.iter().fold(function.to_owned(), |code, argument| code + " " + &quote(argument))
}

fn flag(set: bool) -> &'static str {
    if set { "1" } else { "" }
}

fn follow(set: bool) -> &'static str {
    if set { "-L" } else { "" }
}

fn number(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

/// Spelt so that no program takes it for an option.
fn path(path: &HostPath) -> String {
    if path.is_empty() || path.starts_with('/') { path.to_string() } else { format!("./{path}") }
}

fn time(time: Option<Time>) -> Result<String> {
    match time {
        None => Ok(String::new()),
        Some(Time::Now) => Ok("now".into()),
        Some(Time::At(seconds)) => jiff::Timestamp::from_second(seconds)
            .map(|time| time.strftime("%Y%m%d%H%M.%S").to_string())
            .map_err(|error| Diagnostic::new(format!("cannot set that time: {error}"))),
    }
}

fn want(attributes: &Attributes) -> String {
    let mode = attributes.mode.map(|mode| format!("{:05o}", mode & 0o7777));
    let words = [&attributes.owner, &attributes.group, &mode].map(|word| word.as_deref().unwrap_or_default());
    call("_want", &words) + "; "
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    match to_text(bytes) {
        Cow::Borrowed(text) if !text.contains('\0') => Some(text),
        _ => None,
    }
}

/// A format and an argument with which the builtin `printf` writes these bytes.
fn printable(bytes: &[u8]) -> (&'static str, String) {
    if let Some(text) = as_text(bytes) {
        return ("%s", text.to_owned());
    }
    let mut escaped = String::new();
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'\\' => escaped.push(byte.into()),
            _ => _ = write!(escaped, "\\0{byte:03o}"),
        }
    }
    ("%b", escaped)
}

fn command(command: &Command, serial: u64, spell: impl Fn(&str) -> String) -> String {
    let is_name = |name: &str| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let mut setup = command.umask.map(|umask| format!("umask {umask:o};")).unwrap_or_default();
    // A shell cannot export a name such as `a.b`.
    let mut odd_variables = Vec::new();
    for (name, value) in &command.environment {
        if is_name(name) {
            _ = write!(setup, "export {name}={};", quote(value));
        } else {
            odd_variables.push(quote(&format!("{name}={value}")).into_owned());
        }
    }
    if command.path_to_widen().is_some() {
        setup += "_widen_path;";
    }
    if command.chooses_locale {
        setup += "_choose_locale;";
    }
    if let (true, [_, _, script, _, arguments @ ..]) = (command.is_probe, &command.words[..]) {
        return arguments
            .iter()
            .fold(call("_probe", &[&setup, script]), |code, word| code + " " + &spell(word));
    }
    if !odd_variables.is_empty() {
        odd_variables.insert(0, "/usr/bin/env --".into());
    }
    let folder = command.folder.as_ref().map(path).unwrap_or_default();
    let glob = |pattern: &Option<String>| pattern.clone().unwrap_or_default();
    let (format, input) = command.stdin.as_deref().map(printable).unwrap_or_default();
    let (creates, removes, dry_run) = (glob(&command.creates), glob(&command.removes), flag(command.dry_run));
    let (serial, spared) = (serial.to_string(), flag(command.is_transaction));
    // The session's own shell can remember the answer, which a command's cannot.
    let run = if command.chooses_locale { r#"_learn_locale "${_login_locale#unset}"; _run"# } else { "_run" };
    let start = call(run, &[&serial, &folder, &creates, &removes, dry_run, spared, &setup, format, &input]);
    let words = odd_variables.into_iter().chain(command.full_words().map(spell));
    words.fold(start, |code, word| code + " " + &word)
}

async fn write(write: &Write, pending: &mut Pending) -> Result<String> {
    let content = content(&write.content, pending).await?;
    let expectation = match &write.expect {
        Expect::Anything => call("_expect", &["anything"]),
        Expect::Nothing => call("_expect", &["nothing"]),
        Expect::Content(old) => {
            let text = as_text(old).filter(|text| text.len() <= SHORT_TEXT).unwrap_or_default();
            call("_expect", &["content", &old.len().to_string(), &Algorithm::Sha1.of(old), text])
        }
    };
    let spell = |word: &str| word.split("%s").map(quote).collect::<Vec<_>>().join("\"$_temporary\"");
    let validate = write.validation().map(|it| command(&it, pending.serial, spell)).unwrap_or_default();
    let backup = write.backup.as_ref().map(path).unwrap_or_default();
    let (scratch, name) = (format!(".rplay-{}", random_name()?), write.temporary_name());
    let follow = flag(write.follow);
    let unsafe_writes = write.allows_unsafe_writes().map_or("environment", flag);
    let action =
        call("_write", &[&path(&write.path), follow, &backup, unsafe_writes, &validate, &scratch, &name]);
    Ok(format!("{}{content}; {expectation}; {action}", want(&write.attributes)))
}

async fn content(content: &Content, pending: &mut Pending) -> Result<String> {
    let (payload, checksum) = match content {
        Content::Copy(source) => return Ok(call("_content", &["copy", "", "", "", &path(source)])),
        Content::Bytes(bytes) => (Payload::Bytes(bytes.clone()), Algorithm::Sha1.of(bytes)),
        Content::Upload(source) => {
            let failed = |error| Diagnostic::io("read", source, &error);
            let size = std::fs::metadata(source).map_err(failed)?.len();
            if size <= INLINE_LIMIT {
                let bytes: Arc<[u8]> = std::fs::read(source).map_err(failed)?.into();
                (Payload::Bytes(bytes.clone()), Algorithm::Sha1.of(&bytes))
            } else {
                let mut file = std::fs::File::open(source).map_err(failed)?;
                let checksum =
                    blocking(move || Algorithm::Sha1.of_stream(&mut file)).await?.map_err(failed)?;
                (Payload::File { path: source.clone(), size }, checksum)
            }
        }
    };
    let size = payload.size().to_string();
    let checksum = pending.checksum.insert(checksum);
    Ok(match payload {
        Payload::Bytes(bytes) if payload_is_small(&bytes) => {
            let (format, text) = printable(&bytes);
            call("_content", &["inline", &size, checksum, format, &text])
        }
        large => {
            pending.payload = Some(large);
            call("_content", &["upload", &size, checksum])
        }
    })
}

fn payload_is_small(bytes: &[u8]) -> bool {
    bytes.len() as u64 <= INLINE_LIMIT
}
