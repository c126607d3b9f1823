//! Finds the prompts in what a program prints, and picks their answers.

use std::collections::VecDeque;

use crate::modules::prelude::*;
use crate::pycompat::{PythonRegex, RegexFlags};
use crate::value::{to_bytes, to_text};

enum Answers {
    Always(Value),
    InTurn(VecDeque<Value>),
}

pub struct Dialogue {
    prompts: Vec<(PythonRegex, Answers)>,
    printed: Vec<u8>,
    /// Where the last prompt ended.
    answered: usize,
}

impl Dialogue {
    pub fn new(responses: &Map) -> Result<Self> {
        let mut prompts = Vec::new();
        for (pattern, given) in responses.iter() {
            let flags = RegexFlags { dot_all: true, ..RegexFlags::default() };
            let answers = match given.as_list() {
                Some(list) => Answers::InTurn(list.iter().cloned().collect()),
                None => Answers::Always(given.clone()),
            };
            prompts.push((PythonRegex::with_flags(&pattern.to_text(), flags)?, answers));
        }
        Ok(Self { prompts, printed: Vec::new(), answered: 0 })
    }

    pub fn output(&self) -> String {
        to_text(&self.printed).into_owned()
    }

    /// Takes more output, and gives what to type. The prompt that starts first wins, then the one listed first.
    pub fn hear(&mut self, more: &[u8]) -> Result<Vec<u8>> {
        self.printed.extend(more);
        let mut typed = Vec::new();
        loop {
            let unanswered = to_text(self.printed.get(self.answered..).unwrap_or_default());
            let mut found = Vec::new();
            for (pattern, answers) in &mut self.prompts {
                let range = pattern.search(&unanswered)?.map(|found| found.range());
                found.extend(range.map(|range| (range, &*pattern, answers)));
            }
            // A prompt that is no text would be answered for ever.
            found.retain(|(range, ..)| range.end > 0);
            let Some((range, pattern, answers)) = found.into_iter().min_by_key(|(range, ..)| range.start)
            else {
                return Ok(typed);
            };
            let heard = unanswered.get(..range.end).unwrap_or_default();
            let answer = match answers {
                Answers::Always(answer) => answer.clone(),
                Answers::InTurn(answers) => answers.pop_front().ok_or_else(|| {
                    Diagnostic::new(format!(
                        "No remaining responses for '{}', output was '{heard}'",
                        pattern.as_str()
                    ))
                })?,
            };
            typed.extend(to_bytes(answer.to_string().trim_end_matches('\n')).iter().chain(b"\n"));
            self.answered += to_bytes(heard).len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_may_arrive_in_pieces() {
        let mut dialogue = Dialogue::new(&Map::new().with("Größe.*:", 3).with("x*", "never")).unwrap();
        let prompt = "Größe\r\nin cm:".as_bytes();
        assert_eq!(dialogue.hear(&prompt[..3]).unwrap(), b"");
        assert_eq!(dialogue.hear(&prompt[3..]).unwrap(), b"3\n");
        assert_eq!(dialogue.hear(b" ").unwrap(), b"");
    }
}
