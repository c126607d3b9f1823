//! Strings that know where they came from and whether they may be evaluated.

use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use super::Origin;

/// Whether text may be evaluated as a template or an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Written by the playbook's author or user.
    Trusted,
    /// From a host, a command, a lookup or `!unsafe`, or made by a template.
    Data,
}

/// A shared string. Every conversion gives data: trust has to be asked for by name.
#[derive(Clone)]
pub struct Text {
    text: Arc<str>,
    origin: Option<Origin>,
    trust: Trust,
    /// Safe HTML, as Jinja's `safe` and `escape` mark it.
    is_markup: bool,
}

impl Text {
    pub fn trusted(text: impl Into<Arc<str>>) -> Self {
        Self::from(text.into()).with_trust(Trust::Trusted)
    }

    pub fn with_trust(self, trust: Trust) -> Self {
        Self { trust, ..self }
    }

    pub fn into_markup(self) -> Self {
        Self { is_markup: true, ..self }
    }

    pub fn is_markup(&self) -> bool {
        self.is_markup
    }

    /// A part of this text, which is markup if the whole is.
    pub fn part(&self, text: String) -> Self {
        Self { is_markup: self.is_markup, ..text.into() }
    }

    pub fn at(self, origin: impl Into<Option<Origin>>) -> Self {
        Self { origin: origin.into(), ..self }
    }

    /// A part or a respelling of this text, with the same trust and origin.
    pub fn derive(&self, text: impl Into<Arc<str>>) -> Self {
        Self { text: text.into(), origin: self.origin.clone(), trust: self.trust, is_markup: false }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn shared(&self) -> &Arc<str> {
        &self.text
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }

    pub fn is_trusted(&self) -> bool {
        self.trust == Trust::Trusted
    }

    /// Whether rendering could change this text.
    pub fn is_template(&self) -> bool {
        self.is_trusted()
            && (["{{", "{%", "{#"].iter().any(|opener| self.contains(opener)) || self.starts_with("#jinja2:"))
    }
}

impl From<Arc<str>> for Text {
    fn from(text: Arc<str>) -> Self {
        Self { text, origin: None, trust: Trust::Data, is_markup: false }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Arc::<str>::from(text).into()
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Arc::<str>::from(text).into()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        &self.text
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(out)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), out)
    }
}
