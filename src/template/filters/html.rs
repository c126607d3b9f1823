//! Writing and removing markup.

use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::PythonRegex;
use crate::pycompat::markup::escape_html;
use crate::template::function::{Call, Function};
use crate::value::Value;

pub const FILTERS: &[Function] = &[
    Function::new("striptags", "", "Removes tags and comments, and evens out white space", strip_tags),
    Function::new(
        "urlize",
        "trim_url_limit=None, nofollow=False, target=None, rel=None, extra_schemes=None",
        "Turns URLs and mail addresses into links",
        urlize,
    ),
    Function::new("xmlattr", "autospace=True", "A dictionary as the attributes of a tag", attributes),
];

fn strip_tags(call: &Call) -> Result<Value> {
    let text = PythonRegex::new(r"(?s)<!--.*?-->|<[^>]*>")?.replace(&call.text(), "", 0)?.0;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    Ok(htmlize::unescape(text).as_ref().into())
}

fn attributes(call: &Call) -> Result<Value> {
    let mut text = String::new();
    for (name, value) in call.input_map()?.iter().filter(|(_, value)| !value.is_null()) {
        if name.to_text().contains(|letter: char| letter.is_ascii_whitespace() || "/>=".contains(letter)) {
            return Err(Diagnostic::new(format!("{name:?} cannot be the name of an attribute")));
        }
        let space = if call.flag("autospace") || !text.is_empty() { " " } else { "" };
        text.push_str(&format!(
            "{space}{}=\"{}\"",
            escape_html(&name.to_text()),
            escape_html(&value.to_text())
        ));
    }
    Ok(text.into())
}

fn urlize(call: &Call) -> Result<Value> {
    let text = escape_html(&call.text());
    let words = PythonRegex::new(r"((?:\(|&lt;)*)(\S+?)((?:[).,]|&gt;)*)(?!\S)|\s+")?.find_all(&text)?;
    let mut linked = String::new();
    for word in words {
        let [whole, head, middle, tail] = [0, 1, 2, 3].map(|group| word.group(group).unwrap_or_default());
        // A bracket that the address opens is closed as part of it.
        let unclosed = middle.matches('(').count().saturating_sub(middle.matches(')').count());
        let (closers, tail) =
            tail.split_at(tail.match_indices(')').take(unclosed).last().map_or(0, |(index, _)| index + 1));
        match link(call, &format!("{middle}{closers}"))? {
            Some(link) => linked.extend([head, &link, tail]),
            None => linked.push_str(whole),
        }
    }
    Ok(linked.into())
}

fn link(call: &Call, word: &str) -> Result<Option<String>> {
    let web = PythonRegex::new(
        r"(?ix)^(?: (?:https?://|www\.) (?:[\w%-]+\.)* (?:[a-z]{2,63}|xn--[\w%]{2,59})
                  | (?:[\w%-]{2,63}\.)+ (?:com|net|int|edu|gov|org|info|mil)
                  | https?:// (?:\d{1,3}(?:\.\d{1,3}){3} | \[[\da-f:]+\]) ) (?::\d{1,5})? (?:[/?\#]\S*)? $",
    )?;
    let has_scheme =
        |scheme: &Value| word.strip_prefix(scheme.to_text().as_str()).is_some_and(|rest| !rest.is_empty());
    if web.is_found(word)? {
        let scheme =
            if word.starts_with("http://") || word.starts_with("https://") { "" } else { "https://" };
        let limit =
            if call.given("trim_url_limit").is_some() { call.size("trim_url_limit")? } else { usize::MAX };
        let shown: String = word.chars().take(limit).collect();
        let dots = if shown == word { "" } else { "..." };
        return Ok(Some(format!("<a href=\"{scheme}{word}\"{}>{shown}{dots}</a>", link_attributes(call)?)));
    }
    let mail = PythonRegex::new(r"^(?:mailto:|(?!www\.))([^\s:@]+@\w[\w.-]*\.\w+)$")?.search(word)?;
    Ok(match mail.and_then(|mail| mail.group(1)) {
        Some(address) => Some(format!("<a href=\"mailto:{address}\">{address}</a>")),
        None if call.get("extra_schemes").one_or_many().iter().any(has_scheme) => {
            Some(format!("<a href=\"{word}\"{}>{word}</a>", link_attributes(call)?))
        }
        None => None,
    })
}

fn link_attributes(call: &Call) -> Result<String> {
    let given = call.optional_str("rel")?.unwrap_or_default().split_whitespace();
    let relations: std::collections::BTreeSet<_> =
        given.chain(["noopener"]).chain(call.flag("nofollow").then_some("nofollow")).collect();
    let target = call.optional_str("target")?.map(|target| format!(" target=\"{}\"", escape_html(target)));
    Ok(format!(
        " rel=\"{}\"{}",
        escape_html(&Vec::from_iter(relations).join(" ")),
        target.unwrap_or_default()
    ))
}
