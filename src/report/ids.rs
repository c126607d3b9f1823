//! The UUIDs by which programs know a run's plays and tasks.

use uuid::Uuid;

pub struct Ids(Uuid);

impl Ids {
    pub fn new() -> Self {
        Self(Uuid::new_v4())
    }

    pub fn of_play(&self, id: u64) -> String {
        Uuid::new_v5(&self.0, format!("play {id}").as_bytes()).to_string()
    }

    pub fn of_task(&self, id: u64) -> String {
        Uuid::new_v5(&self.0, format!("task {id}").as_bytes()).to_string()
    }
}
