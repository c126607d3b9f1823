//! The `random_string` lookup. A seed gives what it gives in Ansible.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::password::characters;
use super::{Lookup, Request};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::filters::random::Random;
use crate::template::limits;
use crate::value::{Value, to_bytes};

pub const RANDOM_STRING: Lookup = Lookup {
    name: "random_string",
    terms: "",
    options: &[
        ("length", "8"),
        ("upper", "True"),
        ("lower", "True"),
        ("numbers", "True"),
        ("special", "True"),
        ("min_upper", "0"),
        ("min_lower", "0"),
        ("min_numeric", "0"),
        ("min_special", "0"),
        ("override_special", "None"),
        ("override_all", "None"),
        ("ignore_similar_chars", "False"),
        ("similar_chars", "'il1LoO0'"),
        ("base64", "False"),
        ("seed", "None"),
    ],
    summary: "Random text, new each time.",
    run: random_string,
};

fn random_string(request: &Request) -> Result<Vec<Value>> {
    if !request.terms.is_empty() {
        return Err(Diagnostic::new("it does not accept positional arguments").hint("write `length=16`"));
    }
    let seed = request.optional_text("seed")?;
    let mut random = Random::seeded(&seed.clone().into(), request.context.task_scope())?;
    let mut text = Vec::new();
    let mut allowed: Vec<_> = request.text("override_all")?.chars().collect();
    if allowed.is_empty() {
        let [upper, lower, numbers, special] = classes(request)?;
        for (switch, class) in
            [("upper", &upper), ("lower", &lower), ("numbers", &numbers), ("special", &special)]
        {
            if request.flag(switch)? {
                allowed.extend(class);
            }
        }
        for (least, class) in [
            ("min_numeric", &numbers),
            ("min_lower", &lower),
            ("min_upper", &upper),
            ("min_special", &special),
        ] {
            let count = count(request, least)?;
            if count > 0 {
                text.extend(draw(&mut random, class, count)?);
            }
        }
    }
    text.extend(draw(&mut random, &allowed, count(request, "length")?.saturating_sub(text.len()))?);
    if seed.is_none() {
        random.shuffle(&mut text);
    }
    let text = String::from_iter(text);
    Ok(vec![if request.flag("base64")? { STANDARD.encode(to_bytes(&text)) } else { text }.into()])
}

/// The capitals, the small letters, the digits and the special characters.
fn classes(request: &Request) -> Result<[Vec<char>; 4]> {
    let similar =
        if request.flag("ignore_similar_chars")? { request.text("similar_chars")? } else { "".into() };
    let mut classes = ["ascii_uppercase", "ascii_lowercase", "digits", "punctuation"].map(characters);
    classes.iter_mut().for_each(|class| class.retain(|letter| !similar.contains(*letter)));
    let special = request.text("override_special")?;
    if !special.is_empty() {
        classes[3] = special.chars().collect();
    }
    Ok(classes)
}

fn count(request: &Request, option: &str) -> Result<usize> {
    let count = usize::try_from(request.integer(option)?).unwrap_or(0);
    limits::check_items(count).map(|()| count)
}

fn draw(random: &mut Random, allowed: &[char], count: usize) -> Result<Vec<char>> {
    if allowed.is_empty() {
        return Err(Diagnostic::new("the options allow no character"));
    }
    Ok((0..count).filter_map(|_| random.choose(allowed).copied()).collect())
}
