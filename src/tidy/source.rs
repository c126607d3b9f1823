//! Reads the crate's source as tokens, leaving out comments and tests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A module's place in the crate, such as `["executor", "task"]`.
pub type ModulePath = Vec<String>;

pub struct File {
    /// From `src`.
    pub name: String,
    /// Each identifier, literal, bracket and punctuation mark, with a space on both sides.
    pub words: String,
    /// What it names through `crate`, `super`, `self` or a child module.
    paths: BTreeSet<ModulePath>,
}

pub struct Crate {
    pub files: BTreeMap<ModulePath, File>,
}

impl Crate {
    pub fn read(src: &Path) -> Self {
        let mut files = BTreeMap::new();
        let mut pending = vec![ModulePath::new()];
        while let Some(module) = pending.pop() {
            let stem = module.join("/");
            let candidates = [format!("{stem}.rs"), format!("{stem}/mod.rs")];
            let name = match candidates.into_iter().find(|name| src.join(name).is_file()) {
                Some(name) if !module.is_empty() => name,
                _ => "lib.rs".into(),
            };
            let (file, children) =
                File::parse(&name, &module, &std::fs::read_to_string(src.join(&name)).unwrap());
            pending.extend(children.into_iter().map(|child| [module.clone(), vec![child]].concat()));
            files.insert(module, file);
        }
        Self { files }
    }

    /// The other files that this one names.
    pub fn imports(&self, module: &ModulePath) -> BTreeSet<&ModulePath> {
        let file_of = |path: &ModulePath| {
            (0..=path.len()).rev().find_map(|length| Some(self.files.get_key_value(&path[..length])?.0))
        };
        self.files[module].paths.iter().filter_map(file_of).filter(|found| *found != module).collect()
    }
}

impl File {
    /// Also gives the modules that it declares in other files.
    pub fn parse(name: &str, module: &[String], text: &str) -> (Self, Vec<String>) {
        let mut words = Vec::new();
        flatten(text.parse().unwrap(), &mut words);
        let declarations = words.windows(3).filter(|words| words[0] == "mod" && words[2] == ";");
        let children: Vec<_> = declarations.map(|words| words[1].clone()).collect();
        let paths = paths_in(&words, module, &children);
        (Self { name: name.into(), words: format!(" {} ", words.join(" ")), paths }, children)
    }
}

fn flatten(stream: TokenStream, words: &mut Vec<String>) {
    let mut tokens = stream.into_iter();
    while let Some(token) = tokens.next() {
        let TokenTree::Group(group) = token else {
            words.push(token.to_string());
            continue;
        };
        let is_attribute =
            group.delimiter() == Delimiter::Bracket && words.last().is_some_and(|it| it == "#" || it == "!");
        let content = if is_attribute { group.stream().to_string().replace(' ', "") } else { String::new() };
        if content == "cfg(test)" {
            tokens.by_ref().find(ends_an_item);
        } else if !content.starts_with("doc=") {
            let (open, close) = match group.delimiter() {
                Delimiter::Brace => ("{", "}"),
                Delimiter::Bracket => ("[", "]"),
                Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
            };
            words.push(open.into());
            flatten(group.stream(), words);
            words.push(close.into());
        }
    }
}

fn ends_an_item(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        TokenTree::Punct(mark) => [';', ','].contains(&mark.as_char()),
        _ => false,
    }
}

fn paths_in(words: &[String], module: &[String], children: &[String]) -> BTreeSet<ModulePath> {
    let (mut paths, mut here, mut index) = (BTreeSet::new(), module.to_vec(), 0);
    // For each open brace, whether it is that of `mod name {`.
    let mut braces = Vec::new();
    while let Some(word) = words.get(index) {
        let is_start = ["crate", "super", "self"].contains(&word.as_str()) || children.contains(word);
        if is_start && is_separator(words, index + 1) && !is_separator(words, index.wrapping_sub(2)) {
            index = read_path(words, index, here.clone(), &mut paths);
            continue;
        }
        if word == "{" {
            let is_module = index >= 2 && words[index - 2] == "mod";
            here.extend(is_module.then(|| words[index - 1].clone()));
            braces.push(is_module);
        } else if word == "}" && braces.pop() == Some(true) {
            here.pop();
        }
        index += 1;
    }
    paths
}

fn is_separator(words: &[String], index: usize) -> bool {
    words.iter().skip(index).take(2).filter(|word| *word == ":").count() == 2
}

/// Reads `a::b::{c, d::e}`, and gives the index of the word after it.
fn read_path(
    words: &[String],
    mut index: usize,
    mut path: ModulePath,
    paths: &mut BTreeSet<ModulePath>,
) -> usize {
    loop {
        match words[index].as_str() {
            "crate" => path.clear(),
            "super" => _ = path.pop(),
            "self" => {}
            "{" => {
                while words[index] != "}" {
                    index = match words[index].as_str() {
                        "{" | "," if words[index + 1] != "}" => {
                            read_path(words, index + 1, path.clone(), paths)
                        }
                        _ => index + 1,
                    };
                }
                return index + 1;
            }
            name => path.push(name.into()),
        }
        if !is_separator(words, index + 1) {
            paths.insert(path);
            return index + 1;
        }
        index += 3;
    }
}

#[test]
fn finds_paths_in_imports_and_in_code_but_not_in_comments_or_tests() {
    let text = "/// crate::doc\nmod child;\nuse super::{a, b::{c, d as e},};\n\
                fn f() { crate::g::h(); child::i(); std::child::j() }\n\
                mod inner { use super::k; }\n#[cfg(test)] mod tests { use crate::l; }";
    let (file, children) = File::parse("x/y.rs", &["x".into(), "y".into()], text);
    let paths: Vec<_> = file.paths.iter().map(|path| path.join("::")).collect();
    assert_eq!(paths, ["g::h", "x::a", "x::b::c", "x::b::d", "x::y::child::i", "x::y::k"]);
    assert_eq!(children, ["child"]);
}
