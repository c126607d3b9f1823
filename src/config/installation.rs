//! The user's ansible-core, if there is one.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::value::{PathText, to_text};

/// Prints where `ansible` is, then where packages are looked for.
const PROBE: &str = "import importlib.util as u, sys; \
                     print(u.find_spec('ansible').submodule_search_locations[0], *sys.path, sep='\\n')";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installation {
    pub python: PathBuf,
    /// The folder of the `ansible` package.
    pub package: PathBuf,
    /// Where this Python looks for packages, and so for collections.
    pub sites: Vec<PathBuf>,
}

impl Installation {
    /// `RPLAY_PYTHON`, else the project's `private` one, else that of the real `ansible-playbook`, else `python3`.
    pub fn interpreter(private: Option<PathBuf>) -> Option<PathBuf> {
        match env::var_os("RPLAY_PYTHON").filter(|python| !python.is_empty()) {
            Some(python) => Some(on_path(Path::new(&python)).next().unwrap_or_else(|| python.clone().into())),
            None if private.is_some() => private,
            None => on_path(Path::new("ansible-playbook"))
                .find_map(|script| interpreter_of(&script))
                .or_else(|| on_path(Path::new("python3")).next()),
        }
    }

    /// Looks in the usual places around the interpreter, without starting it.
    pub fn beside(python: &Path) -> Option<Self> {
        let sites = usual_sites(python);
        let package = sites
            .iter()
            .map(|site| site.join("ansible"))
            .find(|package| package.join("release.py").exists())?;
        Some(Self { python: python.to_owned(), package, sites })
    }

    /// Asks the interpreter, which also finds Ansible behind a shim or in an editable install.
    pub fn ask(python: &Path) -> Option<Self> {
        // In a project's folder, a subfolder named `ansible` would pass for the package.
        let output =
            Command::new(python).args(["-c", PROBE]).current_dir("/").stdin(Stdio::null()).output().ok()?;
        let text = String::from_utf8(output.stdout).ok()?;
        let mut folders = text.lines().filter(|line| !line.is_empty()).map(PathBuf::from);
        let package = folders.next().filter(|package| package.join("release.py").exists())?;
        Some(Self { python: python.to_owned(), package, sites: folders.collect() })
    }

    /// The release, such as `2.21.5`.
    pub fn version(&self) -> Option<String> {
        let release = fs::read_to_string(self.package.join("release.py")).ok()?;
        let line = release.lines().find(|line| line.starts_with("__version__"))?;
        line.split(['\'', '"']).nth(1).map(str::to_owned)
    }
}

/// Every program of this name on `PATH`, in order. A name with a slash stands for itself.
pub fn on_path(name: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let folders: Vec<_> = match name.components().count() {
        1 => env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect(),
        _ => vec![PathBuf::new()],
    };
    let name = name.to_owned();
    folders
        .into_iter()
        .filter_map(move |folder| std::path::absolute(folder.join(&name)).ok())
        .filter(|program| program.is_file())
}

/// The Python behind a launcher script. rplay under Ansible's name is no script, so it has none.
fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut head = Vec::new();
    File::open(script).ok()?.take(1024).read_to_end(&mut head).ok()?;
    let head = to_text(head.strip_prefix(b"#!")?).into_owned();
    // pip and uv put a long path on the second line, after `#!/bin/sh`.
    let named = head
        .lines()
        .take(2)
        .flat_map(|line| line.split([' ', '\t']).chain(line.split(['"', '\''])))
        .map(Path::new)
        .filter(|word| word.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python")))
        .find_map(|word| on_path(word).next());
    // A version manager's shim names no interpreter, but has one beside it.
    named.or_else(|| {
        Some(fs::canonicalize(script).ok()?.with_file_name("python3")).filter(|path| path.exists())
    })
}

fn usual_sites(python: &Path) -> Vec<PathBuf> {
    let real = fs::canonicalize(python).unwrap_or_else(|_| python.to_owned());
    let prefix_of = |program: &Path| program.ancestors().nth(2).map(Path::to_owned);
    let venv = prefix_of(python).filter(|prefix| prefix.join("pyvenv.cfg").exists());
    let name = real.file_name().map(|name| name.to_text());
    let version = name.as_ref().and_then(|name| name.strip_prefix("python3.")).unwrap_or("*");
    let user = env::home_dir().filter(|_| venv.is_none());
    let prefix = venv.or_else(|| prefix_of(&real));
    let patterns = [
        (&user, format!(".local/lib/python3.{version}/site-packages")),
        (&user, format!("Library/Python/3.{version}/lib/python/site-packages")),
        (&prefix, format!("local/lib/python3.{version}/*-packages")),
        (&prefix, format!("lib*/python3.{version}/site-packages")),
        (&prefix, "lib/python3/dist-packages".to_owned()),
    ];
    let found = patterns.iter().filter_map(|(base, pattern)| {
        let base = glob::Pattern::escape(base.as_ref()?.to_str()?);
        glob::glob(&format!("{base}/{pattern}")).ok()
    });
    let listed = env::var_os("PYTHONPATH").unwrap_or_default();
    env::split_paths(&listed).filter(|site| site.is_dir()).chain(found.flatten().flatten()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path, text: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[test]
    fn reads_the_interpreter_from_each_kind_of_launcher() {
        let folder = tempfile::tempdir().unwrap();
        let root = fs::canonicalize(folder.path()).unwrap();
        let (python, spaced, shim) =
            (root.join("bin/python3.12"), root.join("my env/python"), root.join("bin/python3"));
        let script = root.join("bin/ansible-playbook");
        for program in [&python, &spaced, &shim] {
            write(program, "");
        }
        let launchers = [
            (format!("#!{} -sP\nimport sys\n", python.display()), Some(&python)),
            (format!("#!/bin/sh\n'''exec' \"{}\" \"$0\" \"$@\"\n", spaced.display()), Some(&spaced)),
            ("#!/usr/bin/env bash\nexec pyenv exec \"$@\"\n".to_owned(), Some(&shim)),
            ("\x7fELF".to_owned(), None),
        ];
        for (text, expected) in launchers {
            write(&script, &text);
            assert_eq!(interpreter_of(&script).as_ref(), expected, "{text}");
        }
    }

    #[test]
    fn finds_ansible_in_a_virtual_environment() {
        let venv = tempfile::tempdir().unwrap();
        let python = venv.path().join("bin/python");
        write(&python, "");
        write(&venv.path().join("pyvenv.cfg"), "");
        write(
            &venv.path().join("lib/python3.13/site-packages/ansible/release.py"),
            "__version__ = '2.20.1'\n",
        );
        assert_eq!(Installation::beside(&python).unwrap().version().as_deref(), Some("2.20.1"));
    }
}
