use std::time::{Duration, Instant};

use crate::event::{Question, Waited};
use crate::modules::prelude::*;

parameters! {
    /// Waits for a time, or for a line of input.
    #[controller]
    #[exclusive("minutes", "seconds")]
    #[bypass_host_loop]
    pub struct Pause {
        /// How many minutes to wait.
        minutes: Option<f64>,
        /// How many seconds to wait.
        seconds: Option<f64>,
        /// What to ask. Without a time, the answer is returned as `user_input`.
        prompt: Option<String>,
        /// Show the answer as it is typed.
        echo: bool = true,
    }
}

impl Module for Pause {
    async fn run(self, task: &ModuleContext) -> ModuleResult<TaskResult> {
        let (start, started) = (clock(), Instant::now());
        // Ansible drops fractions, and waits for a second at least.
        let seconds = self
            .minutes
            .map(|minutes| (minutes as u64).saturating_mul(60))
            .or(self.seconds.map(|it| it as u64));
        let answer = match seconds {
            Some(seconds) => self.wait(seconds.max(1), task).await.map(|()| String::new())?,
            None => self.ask(task).await,
        };
        let elapsed = started.elapsed();
        let (unit, length) = if self.seconds.is_some() { ("seconds", 1.0) } else { ("minutes", 60.0) };
        let amount = Value::from((elapsed.as_secs_f64() / length * 100.0).round() / 100.0);
        Ok(TaskResult::ok()
            .with("rc", 0)
            .with("stderr", "")
            .with("stdout", format!("Paused for {amount} {unit}"))
            .with("start", start)
            .with("stop", clock())
            .with("delta", elapsed.as_secs())
            .with("echo", self.echo)
            .with("user_input", answer))
    }
}

impl Pause {
    fn echo_note(&self) -> &'static str {
        if self.echo { "" } else { " (output is hidden)" }
    }

    async fn wait(&self, seconds: u64, task: &ModuleContext) -> Result<()> {
        task.scope.terminal().say(0, format!("Pausing for {seconds} seconds{}", self.echo_note()));
        if self.prompt.is_some() {
            task.scope.terminal().say(0, "(ctrl+C then 'C' = continue early, ctrl+C then 'A' = abort)");
        }
        match task.scope.terminal().wait(Duration::from_secs(seconds)).await {
            Waited::Continue => Ok(()),
            Waited::Abort => Err(Diagnostic::new("user requested abort!")),
        }
    }

    async fn ask(&self, task: &ModuleContext) -> String {
        let text = self.prompt.as_deref().unwrap_or("Press enter to continue, Ctrl+C to interrupt");
        let prompt = format!("[{}]\n{text}{}:\n", task.info.title, self.echo_note());
        task.scope.terminal().ask(Question { prompt, echo: self.echo }).await.unwrap_or_else(|| {
            task.warn("Not waiting for response to prompt as stdin is not interactive");
            String::new()
        })
    }
}

fn clock() -> String {
    jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S%.6f").to_string()
}
