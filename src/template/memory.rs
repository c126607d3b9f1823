//! What a run remembers from one template to the next.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Mutex, RwLock};

use super::signature::{self, Parameter};
use super::syntax::{Place, Span};
use crate::value::{List, Map, Text, Value};

/// The addresses of a template and of its file, its line, and a part of it.
type Spot = (usize, Option<(usize, u32)>, Span);

/// What is known of a value beside the value itself, and so would be missing from a copy. A tuple's field
/// names are not among these, since no tuple outlasts its template.
#[derive(Clone, Copy, PartialEq)]
pub enum Annotation {
    Omitted,
    Invocation,
    ExplicitText,
    Vault,
    Deprecation,
}

#[derive(Default)]
pub struct Memory {
    signatures: RwLock<foldhash::HashMap<&'static str, Arc<[Parameter]>>>,
    warned: Mutex<HashSet<Spot>>,
    omitted: Mutex<Notes<Map, Vec<Value>>>,
    invocations: Mutex<Notes<Map, Value>>,
    field_names: Mutex<Notes<List, &'static [&'static str]>>,
    explicit_text: Mutex<Notes<str, ()>>,
    /// With the vault that it came from.
    decrypted: Mutex<Notes<str, Text>>,
    /// By the key that the value has in a module's result. Most runs have none, and take no lock.
    deprecations: OnceLock<Mutex<Notes<str, Value>>>,
}

impl Memory {
    pub fn signature(&self, declaration: &'static str) -> Arc<[Parameter]> {
        let known = self.signatures.read().get(declaration).cloned();
        let read = || signature::read(declaration);
        known.unwrap_or_else(|| Arc::clone(self.signatures.write().entry(declaration).or_insert_with(read)))
    }

    /// Whether nothing has been said about this place yet. Placing a warning takes too long to repeat for every host.
    pub fn is_unremarked(&self, place: &Place) -> bool {
        !self.warned.lock().contains(&spot(place))
    }

    pub fn note_remark(&self, place: &Place) {
        self.warned.lock().insert(spot(place));
    }

    /// Records the keys that `omit` took out of a map.
    pub fn note_omitted(&self, map: &Arc<Map>, keys: Vec<Value>) {
        self.omitted.lock().insert(map, keys);
    }

    pub fn was_omitted(&self, map: &Arc<Map>, key: &Value) -> bool {
        self.omitted.lock().get(map).is_some_and(|keys| keys.contains(key))
    }

    pub fn note_invocation(&self, result: &Arc<Map>, invocation: Value) {
        self.invocations.lock().insert(result, invocation);
    }

    pub fn invocation_of(&self, result: &Arc<Map>) -> Option<Value> {
        self.invocations.lock().get(result).cloned()
    }

    /// Records that a tuple is one of Python's named ones.
    pub fn note_field_names(&self, tuple: &Arc<List>, names: &'static [&'static str]) {
        self.field_names.lock().insert(tuple, names);
    }

    pub fn field(&self, tuple: &Arc<List>, name: &str) -> Option<Value> {
        let position = self.field_names.lock().get(tuple)?.iter().position(|known| *known == name)?;
        tuple.get(position).cloned()
    }

    /// Records text that a filter such as `to_json` made on purpose.
    pub fn note_explicit_text(&self, text: &Text) {
        self.explicit_text.lock().insert(text.shared(), ());
    }

    pub fn note_decrypted(&self, text: &Text, vault: &Text) {
        self.decrypted.lock().insert(text.shared(), vault.clone());
    }

    pub fn vault_of(&self, text: &Text) -> Option<Text> {
        self.decrypted.lock().get(text.shared()).cloned()
    }

    pub fn note_deprecation(&self, key: &Text, entry: Value) {
        self.deprecations.get_or_init(Mutex::default).lock().insert(key.shared(), entry);
    }

    /// `key` gives the key itself, as its map has it.
    pub fn deprecation_of(&self, key: impl FnOnce() -> Option<Text>) -> Option<Value> {
        let known = self.deprecations.get()?;
        let key = key()?;
        known.lock().get(key.shared()).cloned()
    }

    pub fn is_explicit_text(&self, text: &Text) -> bool {
        self.explicit_text.lock().get(text.shared()).is_some()
    }

    pub fn annotations(&self, value: &Value) -> Vec<(Annotation, Value)> {
        let all: &[_] = match value {
            Value::Map(map) => &[
                (Annotation::Omitted, self.omitted.lock().get(map).map(Value::list)),
                (Annotation::Invocation, self.invocation_of(map)),
            ],
            Value::Text(text) => &[
                (Annotation::ExplicitText, self.is_explicit_text(text).then_some(Value::Null)),
                (Annotation::Vault, self.vault_of(text).map(Value::Text)),
                (Annotation::Deprecation, self.deprecation_of(|| Some(text.clone()))),
            ],
            _ => &[],
        };
        all.iter().filter_map(|(kind, detail)| Some((*kind, detail.clone()?))).collect()
    }

    pub fn annotate(&self, value: &Value, kind: Annotation, detail: Value) {
        match (value, kind) {
            (Value::Map(map), Annotation::Omitted) => self.note_omitted(map, detail.one_or_many().into()),
            (Value::Map(map), Annotation::Invocation) => self.note_invocation(map, detail),
            (Value::Text(text), Annotation::ExplicitText) => self.note_explicit_text(text),
            (Value::Text(text), Annotation::Vault) => self.note_decrypted(text, &detail.to_text()),
            (Value::Text(text), Annotation::Deprecation) => self.note_deprecation(text, detail),
            _ => {}
        }
    }
}

fn spot(place: &Place) -> Spot {
    let origin = place.unit.origin.as_ref().map(|origin| (Arc::as_ptr(&origin.source).addr(), origin.line));
    (Arc::as_ptr(&place.unit.template).addr(), origin, place.span)
}

/// Notes on shared values, by address. Each lasts as long as its value.
struct Notes<T: ?Sized, N> {
    entries: HashMap<usize, (Weak<T>, N)>,
    /// The size at which notes on dead values are next thrown away.
    sweep_at: usize,
}

impl<T: ?Sized, N> Default for Notes<T, N> {
    fn default() -> Self {
        Self { entries: HashMap::new(), sweep_at: 0 }
    }
}

impl<T: ?Sized, N> Notes<T, N> {
    fn insert(&mut self, subject: &Arc<T>, note: N) {
        if self.entries.len() >= self.sweep_at {
            self.entries.retain(|_, (subject, _)| subject.strong_count() > 0);
            self.sweep_at = self.entries.len() * 2 + 16;
        }
        self.entries.insert(Arc::as_ptr(subject).addr(), (Arc::downgrade(subject), note));
    }

    fn get(&self, subject: &Arc<T>) -> Option<&N> {
        self.entries.get(&Arc::as_ptr(subject).addr()).map(|(_, note)| note)
    }
}
