//! As much of XML as a JUnit report needs.

use crate::report::printable::without_stray_bytes;

pub struct Element {
    name: &'static str,
    attributes: Vec<(&'static str, String)>,
    text: String,
    children: Vec<Element>,
}

impl Element {
    pub fn new(name: &'static str) -> Self {
        Self { name, attributes: Vec::new(), text: String::new(), children: Vec::new() }
    }

    pub fn with(mut self, attribute: &'static str, value: impl ToString) -> Self {
        self.attributes.push((attribute, value.to_string()));
        self
    }

    pub fn text(self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..self }
    }

    pub fn children(self, children: impl IntoIterator<Item = Self>) -> Self {
        Self { children: children.into_iter().collect(), ..self }
    }

    pub fn document(&self) -> String {
        let mut out = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        self.write(0, &mut out);
        out
    }

    fn write(&self, depth: usize, out: &mut String) {
        let (name, margin) = (self.name, "\t".repeat(depth));
        out.push_str(&format!("{margin}<{name}"));
        for (attribute, value) in &self.attributes {
            // A reader turns these into spaces in an attribute.
            let value = escaped(value).replace('\n', "&#10;").replace('\t', "&#9;");
            out.push_str(&format!(" {attribute}=\"{value}\""));
        }
        out.push_str(&format!(">{}", escaped(&self.text)));
        if !self.children.is_empty() {
            out.push('\n');
            self.children.iter().for_each(|child| child.write(depth + 1, out));
            out.push_str(&margin);
        }
        out.push_str(&format!("</{name}>\n"));
    }
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in without_stray_bytes(text).chars() {
        match letter {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\r' => escaped.push_str("&#13;"),
            '\n' | '\t' => escaped.push(letter),
            // XML 1.0 has no way to write these.
            '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(letter),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_a_well_formed_document() {
        let document = Element::new("a").with("b", "\"<\n").text("]]>&\x1b\n").document();
        assert!(document.ends_with("<a b=\"&quot;&lt;&#10;\">]]&gt;&amp;\u{fffd}\n</a>\n"), "{document}");
    }
}
