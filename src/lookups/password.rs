//! The `password` lookup.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use indexmap::IndexSet;

use super::{Lookup, Request};
use crate::config::ControllerPath;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::filters::password::{Scheme, hash, random_salt};
use crate::template::filters::random::Random;
use crate::template::limits;
use crate::value::{PathText, Value, to_bytes, to_path, to_text};

pub const PASSWORD: Lookup = Lookup {
    name: "password",
    terms: "paths, each perhaps followed by options",
    options: &[
        ("length", "20"),
        ("chars", "['ascii_letters', 'digits', '.,:-_']"),
        ("encrypt", "None"),
        ("ident", "None"),
        ("seed", "None"),
    ],
    summary: "A random password, kept in a file on the controller. With `/dev/null` it is not kept.",
    run: |request| request.texts()?.into_iter().map(|term| password(request, term)).collect(),
};

#[derive(Clone, PartialEq)]
struct Stored {
    password: String,
    salt: Option<String>,
    ident: Option<String>,
}

fn password(request: &Request, term: &str) -> Result<Value> {
    let (name, options) = term.split_once(' ').unwrap_or((term, ""));
    let (more, request) = request.split_term(&options.into())?;
    let name = more.map_or_else(|| name.to_owned(), |more| format!("{name} {more}"));
    if !term.starts_with(&name) {
        return Err(Diagnostic::new(
            "Unrecognized value after key=value parameters given to password lookup",
        ));
    }
    let scheme = request.optional_text("encrypt")?.filter(|name| !name.is_empty());
    let scheme = scheme.map(|name| Scheme::named(&name)).transpose()?;
    let base =
        if name.starts_with('~') { Path::new("") } else { &request.context.site().search.playbook_dir };
    let path = ControllerPath::new(base.join(to_path(&name)));
    // Another run may hold the file's lock.
    let Stored { password, salt, ident } =
        request.context.task_scope().permit()?.wait(|| settle(&request, &path, scheme))?;
    match scheme {
        Some(scheme) => hash(&to_bytes(&password), scheme, &salt.unwrap_or_default(), None, ident.as_deref())
            .map(Value::from),
        None => Ok(password.into()),
    }
}

/// Reads the file, makes up what it lacks, and writes it back if that changed it.
fn settle(request: &Request, path: &Path, scheme: Option<Scheme>) -> Result<Stored> {
    if path == Path::new("/dev/null") {
        return complete(request, None, scheme);
    }
    let before = read(request, path)?;
    let stored = complete(request, before.clone(), scheme)?;
    // A file that lacks nothing may be in a folder that is read-only.
    if before.as_ref() == Some(&stored) {
        return Ok(stored);
    }
    let failed = |error| Diagnostic::io("write", path, &error);
    // A link stays a link. A path that cannot be resolved is a new file's.
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = real.parent().unwrap_or(&real);
    // Another host, or another run, may have got there first.
    let _lock = make_and_lock(folder).map_err(failed)?;
    let before = read(request, path)?;
    let stored = complete(request, before.clone(), scheme)?;
    if before.as_ref() != Some(&stored) {
        write(folder, &real, &stored).map_err(failed)?;
    }
    Ok(stored)
}

/// The lock is on the folder, because the file is replaced. It ends when the handle is dropped.
fn make_and_lock(folder: &Path) -> std::io::Result<File> {
    if let Some(above) = folder.parent() {
        std::fs::create_dir_all(above)?;
    }
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let handle = File::open(folder)?;
    handle.lock()?;
    Ok(handle)
}

fn complete(request: &Request, before: Option<Stored>, scheme: Option<Scheme>) -> Result<Stored> {
    let mut stored = match before {
        Some(stored) => stored,
        None => Stored { password: generate(request)?, salt: None, ident: None },
    };
    if let Some(scheme) = scheme.filter(|_| stored.salt.is_none()) {
        stored.salt = Some(random_salt(scheme.salt_size(), request.context.task_scope())?);
    }
    match (&stored.ident, request.optional_text("ident")?) {
        (Some(kept), Some(wanted)) if kept != wanted.as_str() => {
            return Err(Diagnostic::new(format!(
                "the ident `{wanted}` differs from the stored one, `{kept}`"
            )));
        }
        (None, wanted) if scheme == Some(Scheme::Bcrypt) => {
            stored.ident = Some(wanted.as_deref().unwrap_or("2b").to_owned())
        }
        _ => {}
    }
    Ok(stored)
}

fn read(request: &Request, path: &Path) -> Result<Option<Stored>> {
    if !path.exists() {
        return Ok(None);
    }
    let contents = request.context.read_file(&request.file("files", &path.to_text()))?;
    let text = to_text(&contents.bytes);
    let split = |text: &str, mark| {
        text.rsplit_once(mark).map(|(before, after)| (before.to_owned(), after.to_owned()))
    };
    Ok(Some(match split(text.trim_end(), " salt=") {
        None => Stored { password: text.trim_end().to_owned(), salt: None, ident: None },
        Some((password, salt)) => match split(&salt, " ident=") {
            None => Stored { password, salt: Some(salt), ident: None },
            Some((salt, ident)) => Stored { password, salt: Some(salt), ident: Some(ident) },
        },
    }))
}

/// Only the owner can read the file, and it appears whole or not at all.
fn write(folder: &Path, path: &Path, stored: &Stored) -> std::io::Result<()> {
    let labelled = |label, value: &Option<String>| {
        value.as_ref().map(|value| format!(" {label}={value}")).unwrap_or_default()
    };
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(
        file,
        "{}{}{}",
        stored.password,
        labelled("salt", &stored.salt),
        labelled("ident", &stored.ident)
    )?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

fn generate(request: &Request) -> Result<String> {
    let sets: IndexSet<String> = match request.option("chars") {
        // Two commas stand for a comma.
        Value::Text(text) => {
            text.contains(",,").then_some(",").into_iter().chain(text.split(',')).map(str::to_owned).collect()
        }
        list => list.one_or_many().iter().map(Value::to_string).collect(),
    };
    let allowed: Vec<_> =
        sets.iter().flat_map(|set| characters(set)).filter(|letter| !['"', '\''].contains(letter)).collect();
    let length = usize::try_from(request.integer("length")?).unwrap_or(0);
    limits::check_items(length)?;
    let mut random = Random::seeded(&request.optional_text("seed")?.into(), request.context.task_scope())?;
    (0..length)
        .map(|_| random.choose(&allowed).ok_or_else(|| Diagnostic::new("`chars` allows no character")))
        .collect()
}

/// The characters of one of Python's named sets, or else those of the text itself.
pub(super) fn characters(set: &str) -> Vec<char> {
    let joined = |sets: &[&str]| sets.iter().flat_map(|set| characters(set)).collect();
    match set {
        "ascii_lowercase" => ('a'..='z').collect(),
        "ascii_uppercase" => ('A'..='Z').collect(),
        "digits" => ('0'..='9').collect(),
        "octdigits" => ('0'..='7').collect(),
        "punctuation" => ('!'..='~').filter(char::is_ascii_punctuation).collect(),
        "whitespace" => characters(" \t\n\r\x0b\x0c"),
        "ascii_letters" => joined(&["ascii_lowercase", "ascii_uppercase"]),
        "hexdigits" => joined(&["digits", "abcdefABCDEF"]),
        "printable" => joined(&["digits", "ascii_letters", "punctuation", "whitespace"]),
        literal => literal.chars().collect(),
    }
}
