//! What `gather.sh` printed, taken apart.

use indexmap::IndexMap;

use crate::value::Value;

#[derive(Default)]
pub struct Survey<'a> {
    sections: Vec<(&'a str, &'a str)>,
    files: IndexMap<&'a str, Vec<&'a str>>,
}

impl<'a> Survey<'a> {
    pub fn parse(output: &'a str, marker: &str) -> Self {
        let mut survey = Self::default();
        for section in output.split(&format!("\n{marker} ")).skip(1) {
            survey.sections.push(section.split_once('\n').unwrap_or((section, "")));
        }
        for (path, line) in survey.section("files").lines().filter_map(|line| line.split_once(':')) {
            survey.files.entry(path).or_default().push(line);
        }
        survey
    }

    /// Whether the script ran to its end.
    pub fn is_complete(&self) -> bool {
        self.sections.last().is_some_and(|(name, _)| *name == "end")
    }

    pub fn sections(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.sections.iter().copied()
    }

    /// What a command printed; nothing if it is missing or was not run.
    pub fn section(&self, name: &str) -> &'a str {
        self.sections().find(|(title, _)| *title == name).map_or("", |(_, text)| text)
    }

    fn listed(&self, kind: &'static str) -> impl Iterator<Item = &'a str> {
        self.sections().filter(move |(name, _)| *name == kind).flat_map(|(_, text)| text.lines())
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.listed("programs").any(|program| program == name)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.listed("present").any(|present| present == path)
    }

    /// Whether both paths lead to one file.
    pub fn is_same(&self, one: &str, other: &str) -> bool {
        self.listed("same").any(|pair| pair.split_once(' ') == Some((one, other)))
    }

    /// The names in a folder whose entries the script listed.
    pub fn entries(&self, folder: &str) -> Vec<&'a str> {
        self.listed("present").filter_map(|path| path.strip_prefix(folder)?.strip_prefix('/')).collect()
    }

    /// The paths of the files that had any content.
    pub fn paths(&self) -> impl Iterator<Item = &'a str> {
        self.files.keys().copied()
    }

    pub fn lines(&self, path: &str) -> &[&'a str] {
        self.files.get(path).map_or(&[], Vec::as_slice)
    }

    /// A file's first line, unless that is blank.
    pub fn line(&self, path: &str) -> Option<&'a str> {
        self.lines(path).first().map(|line| line.trim()).filter(|line| !line.is_empty())
    }

    /// The value in a file of `name=value` or `name: value` lines, without quotes.
    pub fn setting(&self, path: &str, name: &str) -> Option<&'a str> {
        setting(self.lines(path).iter().copied(), name)
    }

    /// `Linux`, `Darwin` and so on.
    pub fn system(&self) -> &'a str {
        self.section("uname").split(' ').next().unwrap_or_default()
    }

    pub fn machine(&self) -> &'a str {
        self.section("uname").split_whitespace().last().unwrap_or_default()
    }

    pub fn kernel(&self) -> &'a str {
        self.section("uname").split(' ').nth(2).unwrap_or_default()
    }
}

pub fn setting<'a>(lines: impl IntoIterator<Item = &'a str>, name: &str) -> Option<&'a str> {
    lines.into_iter().find_map(|line| {
        let value = line.strip_prefix(name)?.trim_start().strip_prefix(['=', ':'])?;
        Some(value.trim().trim_matches(['"', '\'']))
    })
}

/// The word that follows `keyword`.
pub fn word_after<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    text.split_whitespace().skip_while(|word| *word != keyword).nth(1)
}

pub fn number(text: &str) -> Option<i128> {
    text.trim().parse::<i64>().ok().map(i128::from)
}

/// The number that the text spells, or else the text.
pub fn number_or_text(text: &str) -> Value {
    number(text).map_or_else(|| text.into(), Value::from)
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// The output of a script that found these sections. A name that starts with `/` is a file.
    pub fn output(parts: &[(&str, &str)]) -> String {
        let (files, sections): (Vec<_>, Vec<_>) = parts.iter().partition(|(name, _)| name.starts_with('/'));
        let mut text: String = sections.iter().map(|(name, text)| format!("\n@ {name}\n{text}\n")).collect();
        text.push_str("\n@ files\n");
        for (path, content) in files {
            text.extend(content.lines().map(|line| format!("{path}:{line}\n")));
        }
        text + "\n@ end\n"
    }

    #[test]
    fn finds_sections_and_files() {
        let text = output(&[("uname", "Linux a 6.1 #1 SMP x86_64"), ("/etc/x", "ID_LIKE=b\nID=\"a:b\"")]);
        let survey = Survey::parse(&text, "@");
        assert!(survey.is_complete());
        assert_eq!((survey.system(), survey.kernel(), survey.machine()), ("Linux", "6.1", "x86_64"));
        assert_eq!(survey.setting("/etc/x", "ID"), Some("a:b"));
        assert!(!Survey::parse("\n@ uname\nLinux", "@").is_complete());
    }
}
