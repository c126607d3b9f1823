//! The advice that goes with an error.

use std::fmt;
use std::sync::{Arc, LazyLock};

type Search = Box<dyn FnOnce() -> Option<String> + Send>;

/// Most errors in templates are forgiven, as by `default`. So a hint that takes a search is found only when it is read.
#[derive(Clone, Default)]
pub struct Hint(Option<Arc<LazyLock<Option<String>, Search>>>);

impl Hint {
    pub fn found_by(search: impl FnOnce() -> Option<String> + Send + 'static) -> Self {
        Self(Some(Arc::new(LazyLock::new(Box::new(search)))))
    }

    pub fn text(&self) -> Option<&str> {
        self.0.as_ref()?.as_deref()
    }

    /// Searches now, and so lets go of all that the search holds.
    pub fn settle(&self) {
        self.text();
    }
}

impl From<Option<String>> for Hint {
    fn from(text: Option<String>) -> Self {
        text.map_or_else(Self::default, |text| Self::found_by(|| Some(text)))
    }
}

impl PartialEq for Hint {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl fmt::Debug for Hint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(out)
    }
}
