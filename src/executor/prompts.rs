//! Questions to the user: `vars_prompt` and `--step`.

use super::run::Run;
use super::state::StateChange;
use crate::diagnostic::{Diagnostic, Result};
use crate::event::{Event, Question};
use crate::playbook::{Keyword, Play};
use crate::template::Context;
use crate::value::{Map, Text, Trust, Value};
use crate::vars::{Layer, Precedence};

const OPTIONS: [&str; 9] =
    ["confirm", "default", "encrypt", "name", "private", "prompt", "salt", "salt_size", "unsafe"];

pub async fn ask_for_variables(run: &Run, play: &Play) -> Result<Map> {
    let mut answers = Map::new();
    let Some(prompts) = play.setting(Keyword::VarsPrompt) else { return Ok(answers) };
    for prompt in prompts.value.one_or_many() {
        let name =
            checked_name(prompt).map_err(|error| error.at(prompt.origin().or(prompts.origin.as_ref())))?;
        if run.project.variables.is_extra(&name) {
            continue;
        }
        if let Some(earlier) = run.journal.earlier_answer(&name) {
            answers.set(&name, earlier);
            continue;
        }
        let context = run.project.play_context(play, &[Layer::new(Precedence::Prompt, answers.clone())])?;
        let options = context.render(prompt)?;
        run.emit(Event::Prompting { options: options.clone() });
        let answer = answer(run, &name, &options, &context).await?;
        run.journal.answered(&name, &answer);
        answers.set(&name, answer);
    }
    Ok(answers)
}

async fn answer(run: &Run, name: &Text, options: &Value, context: &Context) -> Result<Value> {
    let switch = |option| options.get(option).and_then(Value::to_switch);
    let default = options.get("default").filter(|default| !default.is_null());
    let question = options.get("prompt").map_or_else(|| name.to_string(), Value::to_string);
    let prompt =
        default.map_or_else(|| format!("{question}: "), |default| format!("{question} [{default}]: "));
    let typed = ask_until_confirmed(
        run,
        &prompt,
        !switch("private").unwrap_or(true),
        switch("confirm") == Some(true),
    )
    .await;
    if typed.is_none() {
        let message = format!("there is no terminal to ask for `{name}`, so it takes its default");
        run.project
            .events
            .warn(Diagnostic::new(message).at(name.origin()).hint(format!("pass `-e {name}=VALUE`")));
    }
    let answer = match (typed, default) {
        (Some(typed), _) if !typed.is_empty() || default.is_none() => typed,
        (_, default) => default.unwrap_or(&Value::Null).to_string(),
    };
    if let Some(scheme) = options.get("encrypt").filter(|scheme| scheme.is_truthy()) {
        let inputs = ["salt", "salt_size"].into_iter().map(|option| (option, options.get(option)));
        let inputs = inputs.collect::<Map>().with("answer", answer).with("scheme", scheme);
        let hashing = Text::trusted("answer | password_hash(scheme, salt=salt, salt_size=salt_size)");
        return context.with_variables(inputs).expression(&hashing.at(name.origin().cloned()));
    }
    let trust = if switch("unsafe") == Some(true) { Trust::Data } else { Trust::Trusted };
    Ok(Text::from(answer).with_trust(trust).into())
}

async fn ask_until_confirmed(run: &Run, prompt: &str, echo: bool, confirm: bool) -> Option<String> {
    let events = &run.project.events;
    loop {
        let answer = events.ask(Question { prompt: prompt.into(), echo }).await?;
        if !confirm || answer == events.ask(Question { prompt: format!("confirm {prompt}"), echo }).await? {
            return Some(answer);
        }
        events.say(0, "***** VALUES ENTERED DO NOT MATCH ****");
    }
}

/// Whether to run the task. Always yes without `--step`.
pub async fn confirm_step(run: &Run, title: &str) -> Result<bool> {
    if !run.state.read().stepping {
        return Ok(true);
    }
    let prompt = format!("Perform task: TASK: {title} (N)o/(y)es/(c)ontinue: ");
    let answer = run.project.events.read_answer(prompt).await;
    let answer = answer
        .ok_or_else(|| Diagnostic::new("`--step` has no answer: standard input has ended"))?
        .trim()
        .to_lowercase();
    let carries_on = matches!(answer.as_str(), "c" | "continue");
    if carries_on {
        run.state.apply(StateChange::SteppingEnded);
    }
    Ok(carries_on || matches!(answer.as_str(), "y" | "yes"))
}

fn checked_name(prompt: &Value) -> Result<Text> {
    let keys = prompt.as_map().into_iter().flat_map(|options| options.keys());
    if let Some(key) = keys.into_iter().find(|key| !OPTIONS.contains(&key.as_str().unwrap_or_default())) {
        let error = Diagnostic::syntax(format!("`{key}` is not an option of `vars_prompt`"));
        return Err(error.at(key.origin()).suggest(&key.to_string(), OPTIONS));
    }
    prompt
        .get("name")
        .map(Value::to_text)
        .ok_or_else(|| Diagnostic::syntax("an entry of `vars_prompt` needs a `name`"))
}
