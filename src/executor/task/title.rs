//! The name in a task's banner, which is shown even when it cannot be templated.

use crate::template::Context;
use crate::value::{Text, Value};

pub fn render_name(name: &Text, context: &Context) -> String {
    let render = |text: &str| context.render(&name.derive(text).into());
    match render(name) {
        Ok(Value::Null | Value::Omit) => return String::new(),
        Ok(rendered) => return rendered.to_string(),
        Err(_) if context.task_scope().is_legacy() => return name.to_string(),
        Err(_) => {}
    }
    // Ansible marks each expression that fails, and keeps the rest.
    let mut failures = 0;
    let pieces = if name.contains("{%") { vec![name.as_str()] } else { name.split_inclusive("}}").collect() };
    let shown = pieces.into_iter().map(|piece| match render(piece) {
        Ok(rendered) => rendered.to_string(),
        Err(error) => {
            failures += 1;
            let before = piece.split("{{").next().unwrap_or_default().split("{%").next().unwrap_or_default();
            format!("{before}<< error {failures} - {} >>", error.message)
        }
    });
    shown.collect()
}
