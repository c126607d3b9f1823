//! Each package manager's order of versions.

use std::cmp::Ordering;

/// Takes the leading characters that pass the test off the text.
fn take<'a>(text: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let (run, rest) = text.split_at(text.find(|letter| !test(letter)).unwrap_or(text.len()));
    *text = rest;
    run
}

/// Takes the leading digits, as a key that orders numbers of any length.
fn take_number<'a>(text: &mut &'a str) -> (usize, &'a str) {
    let digits = take(text, |letter| letter.is_ascii_digit()).trim_start_matches('0');
    (digits.len(), digits)
}

/// Compares `[epoch:]version[-release]` part by part.
fn by_parts(one: &str, other: &str, compare: fn(&str, &str) -> Ordering) -> Ordering {
    fn parts(full: &str) -> [&str; 3] {
        let (epoch, rest) = full.split_once(':').unwrap_or(("0", full));
        let (version, release) = rest.rsplit_once('-').unwrap_or((rest, ""));
        [epoch, version, release]
    }
    parts(one).into_iter().zip(parts(other)).fold(Ordering::Equal, |order, (a, b)| order.then(compare(a, b)))
}

pub fn debian(one: &str, other: &str) -> Ordering {
    by_parts(one, other, |mut one, mut other| {
        // A tilde sorts before the end of the text, and letters before other signs.
        let weight = |letter: char| match letter {
            '~' => -1,
            _ if letter.is_ascii_alphabetic() => letter as i32,
            _ => letter as i32 + 256,
        };
        let words = |text: &mut &str| {
            take(text, |it| !it.is_ascii_digit()).chars().map(weight).chain([0]).collect::<Vec<_>>()
        };
        let mut order = Ordering::Equal;
        while order.is_eq() && !(one.is_empty() && other.is_empty()) {
            order = words(&mut one)
                .cmp(&words(&mut other))
                .then(take_number(&mut one).cmp(&take_number(&mut other)));
        }
        order
    })
}

pub fn rpm(one: &str, other: &str) -> Ordering {
    /// Each run of digits or letters, ranked by kind: tilde, the end, caret, letters, digits.
    fn segments(mut text: &str) -> Vec<(u8, (usize, &str))> {
        let mut segments = Vec::new();
        while let Some(first) = text.chars().next() {
            if first.is_ascii_digit() {
                segments.push((4, take_number(&mut text)));
            } else if first.is_ascii_alphabetic() {
                segments.push((3, (0, take(&mut text, |letter| letter.is_ascii_alphabetic()))));
            } else {
                segments.extend("~ ^".find(first).filter(|_| first != ' ').map(|rank| (rank as u8, (0, ""))));
                text = text.get(first.len_utf8()..).unwrap_or_default();
            }
        }
        segments.push((1, (0, "")));
        segments
    }
    by_parts(one, other, |one, other| segments(one).cmp(&segments(other)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending(compare: fn(&str, &str) -> Ordering, versions: &[&str]) {
        for (index, lower) in versions.iter().enumerate() {
            for higher in &versions[index + 1..] {
                assert!(
                    compare(lower, higher).is_lt() && compare(higher, lower).is_gt(),
                    "{lower} < {higher}"
                );
            }
        }
    }

    #[test]
    fn orders_as_dpkg_does() {
        assert_ascending(debian, &["1.0~rc1", "1.0", "1.0-1", "1.0a", "1.0+b1", "1.2-1", "1.10-1", "1:0.1"]);
        assert!(debian("0:1.01", "1.1-0").is_eq());
    }

    #[test]
    fn orders_as_rpm_does() {
        assert_ascending(
            rpm,
            &["1.0~rc1-1", "1.0-1", "1.0-2.el9", "1.0^git1-1", "1.0a-1", "1.0.1-1", "1.10-1", "1:0-1"],
        );
        assert!(rpm("1_0-1", "0:1.00-1").is_eq());
    }
}
