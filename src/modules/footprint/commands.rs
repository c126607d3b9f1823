//! The files that a command line plainly writes or names.

use super::Touch;
use super::paths::{base_name, join};

/// Options whose value is by convention a file to write.
const OUTPUT_OPTIONS: [&str; 8] = ["-out", "-keyout", "-o", "-O", "--out", "--output", "--outfile", ">"];
/// Stands between two commands.
const END: &str = ";";

/// Splits loosely: quotes join, `>` is a word, and each operator between commands is `;`.
pub fn words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    for c in line.replace("\\\n", " ").replace(">>", ">").chars() {
        match (quote, c) {
            (Some(open), _) if open == c => quote = None,
            (None, '\'' | '"') => quote = Some(c),
            (None, ' ' | '\t' | '<') => words.push(std::mem::take(&mut word)),
            (None, '>') => words.extend([std::mem::take(&mut word), ">".into()]),
            (None, ';' | '&' | '|' | '(' | ')' | '\n') => {
                words.extend([std::mem::take(&mut word), END.into()])
            }
            _ => word.push(c),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

/// `folder` is where the line starts; empty if that is unknown.
pub fn touches(words: &[String], folder: &str) -> Vec<(Touch, String)> {
    let (mut touches, mut folder) = (Vec::new(), folder.to_owned());
    for command in words.split(|word| word == END) {
        let Some((program, arguments)) = command.split_first() else { continue };
        if let ("cd", [destination]) = (program.as_str(), arguments) {
            folder = join(&folder, destination);
            continue;
        }
        let mut previous = "";
        for (index, word) in arguments.iter().enumerate() {
            let (option, path) = word.split_once('=').unwrap_or((previous, word));
            previous = word;
            if !path.starts_with(['-', '>']) && !path.starts_with("/dev/") && !path.contains("://") {
                let touch = effect(base_name(program), option, index + 1 == arguments.len());
                touches.push((touch, locate(&folder, path)));
            }
        }
    }
    touches.extend(Some(folder).filter(|folder| !folder.is_empty()).map(|folder| (Touch::Mentions, folder)));
    touches.retain(|(touch, path)| *touch != Touch::Mentions || path.contains('/') || !path.is_ascii());
    touches
}

/// A path that starts with one of lint's placeholders, which are not ASCII, may well be absolute.
fn locate(folder: &str, path: &str) -> String {
    if path.starts_with(|c: char| !c.is_ascii() && !c.is_alphanumeric()) {
        path.into()
    } else {
        join(folder, path)
    }
}

fn effect(program: &str, option: &str, is_last: bool) -> Touch {
    match (program, option) {
        ("ssh" | "scp" | "mount" | "grep" | "kubectl" | "oc" | "ps", "-o") | (_, "-m") => Touch::Mentions,
        ("tar", "-C") | ("unzip", "-d") => Touch::Fills,
        ("ssh-keygen", "-f") | ("dd", "of") | ("tee" | "touch", _) => Touch::Writes,
        ("tar", _) if option.len() <= 6 && option.contains('c') && option.ends_with('f') => Touch::Writes,
        ("cp" | "mv" | "install" | "ln", _) if is_last => Touch::Writes,
        ("mkdir", _) => Touch::MakesFolder,
        _ if OUTPUT_OPTIONS.contains(&option) => Touch::Writes,
        _ => Touch::Mentions,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(line: &str) -> Vec<String> {
        let touches = touches(&words(line), "/srv").into_iter();
        touches.filter(|(touch, _)| *touch == Touch::Writes).map(|(_, path)| path).collect()
    }

    #[test]
    fn outputs_are_told_from_inputs() {
        assert_eq!(
            written("openssl req -in /a.csr -keyout '/b c.key' -out d.pem 2>/dev/null"),
            ["/b c.key", "/srv/d.pem"]
        );
        assert_eq!(written("cd /x && cat /in>>log; cp a /b | tee -a c"), ["/x/log", "/b", "/x/c"]);
        assert!(written("kubectl get pods -o json 2>&1").is_empty());
    }
}
