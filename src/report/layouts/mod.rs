//! What standard output carries: one file for each of Ansible's stdout callbacks.

mod adhoc;
mod default;
mod json;
mod path;
mod recap;
mod runner;

use super::observer::{Observer, Options};
use crate::config::Layout;
use crate::diagnostic::Result;

pub fn choose(options: &Options) -> Result<Vec<Box<dyn Observer>>> {
    let mut observers: Vec<Box<dyn Observer>> = vec![match options.display.layout {
        Layout::Default => Box::new(default::DefaultLayout::new(options)),
        Layout::Minimal | Layout::OneLine => Box::new(adhoc::Adhoc::new(options)),
        Layout::Json => Box::new(json::Document::new(options)),
        Layout::Runner => Box::new(runner::Runner::new(options)?),
    }];
    if let Some(folder) = &options.display.tree {
        observers.push(Box::new(adhoc::Tree::create(folder)?));
    }
    Ok(observers)
}
