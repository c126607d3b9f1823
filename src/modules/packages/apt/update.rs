//! Fetches the lists of packages.

use std::time::Duration;

use crate::modules::packages::lock;
use crate::modules::prelude::*;
use crate::modules::tools::{complaint, refuse, script, tool};

parameters! {
    /// How hard to try to fetch the lists.
    pub struct Refresh {
        /// How often to try to fetch the lists.
        update_cache_retries: u32 = 5,
        /// The most seconds between those tries.
        update_cache_retry_max_delay: u32 = 12,
    }
}

/// Prints the present time, and when the lists last changed: in seconds, and exactly.
pub const AGE: &str = r#"need apt-get; date +%s
stamp=/var/lib/apt/periodic/update-success-stamp
[ -e $stamp ] || stamp=/var/lib/apt/lists
stat -c '%Y %y' $stamp 2>/dev/null || echo 0"#;

pub struct Age {
    now: i64,
    updated: i64,
    exactly: String,
}

impl Age {
    pub async fn read(task: &ModuleContext) -> ModuleResult<Self> {
        Ok(Self::parse(&task.query(script(AGE)).await?))
    }

    pub fn parse(text: &str) -> Self {
        let mut words = text.splitn(3, ['\n', ' ']);
        let mut number = || words.next().and_then(|word| word.parse().ok()).unwrap_or_default();
        Self { now: number(), updated: number(), exactly: words.collect() }
    }

    pub fn is_over(&self, seconds: u32) -> bool {
        seconds == 0 || self.now.saturating_sub(self.updated) >= seconds.into()
    }
}

impl Refresh {
    /// Updates the lists if they are stale, and gives the result's fields about them.
    pub(super) async fn if_stale(
        &self,
        task: &ModuleContext,
        mut age: Age,
        is_stale: bool,
        lock_timeout: u32,
    ) -> ModuleResult<Map> {
        let mut updated = is_stale;
        if updated && !task.check_mode {
            self.update(task, lock_timeout).await?;
            let before = std::mem::replace(&mut age, Age::read(task).await?);
            updated = before.exactly != age.exactly;
        }
        Ok(Map::new().with("cache_updated", updated).with("cache_update_time", age.updated))
    }

    pub async fn update(&self, task: &ModuleContext, lock_timeout: u32) -> ModuleResult<()> {
        let mut tries = 0;
        loop {
            let output =
                lock::run_when_free(task, tool(["apt-get", "-q", "update"]), lock_timeout, lock::stopped_apt)
                    .await?;
            // A source that cannot be reached is only a warning to `apt-get`.
            if output.succeeded() && !output.stderr_text().contains("Failed to fetch") {
                return Ok(());
            }
            let problem = complaint(&output);
            let delay = 2_u32.saturating_pow(tries).min(self.update_cache_retry_max_delay);
            tries += 1;
            if tries >= self.update_cache_retries
                || lock::stopped_apt(&output)
                || problem.contains("Permission denied")
                || problem.contains("E: Malformed")
            {
                return refuse(format!("Failed to update apt cache: {}", problem.trim()));
            }
            task.warn(format!("Failed to update the apt cache, so trying again: {}", problem.trim()));
            tokio::time::sleep(Duration::from_secs(delay.into())).await;
        }
    }
}
