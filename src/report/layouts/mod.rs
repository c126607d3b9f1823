//! What standard output carries: one file for each of Ansible's stdout callbacks.

mod adhoc;
mod default;
mod json;
mod json_lines;
mod path;
mod recap;

pub use self::adhoc::Tree;
pub use self::path::path_of;
pub use self::recap::WHOLE_RUN;
use super::observer::{Observer, Options};
use crate::config::Layout;

pub fn choose(options: &Options) -> Box<dyn Observer> {
    match options.display.layout {
        Layout::Default | Layout::Debug | Layout::Plugin => Box::new(default::DefaultLayout::new(options)),
        Layout::Minimal | Layout::OneLine => Box::new(adhoc::Adhoc::new(options)),
        Layout::Json => Box::new(json::Document::new(options)),
        Layout::JsonLines => Box::new(json_lines::Lines::new(options)),
    }
}
