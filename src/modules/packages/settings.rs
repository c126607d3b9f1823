//! Parameters that go straight into a repository's file.

use crate::value::Value;

/// Declares optional parameters, and `given()`, which lists those that the task has set.
macro_rules! settings {
    ($(#[$($about:tt)*])* struct $name:ident { $($(#[$($note:tt)*])* $field:ident: $type:ty,)* }) => {
        $crate::modules::parameters::parameters! {
            $(#[$($about)*])*
            struct $name { $($(#[$($note)*])* $field: Option<$type>,)* }
        }

        impl $name {
            fn given(&self) -> impl Iterator<Item = (&'static str, $crate::value::Value)> {
                use $crate::modules::packages::settings::Setting;
                let all = [$((stringify!($field), self.$field.as_ref().map(Setting::value))),*];
                all.into_iter().filter_map(|(name, value)| Some((name.trim_start_matches("r#"), value?)))
            }
        }
    };
}

pub(super) use settings;

pub trait Setting {
    fn value(&self) -> Value;
}

impl Setting for bool {
    fn value(&self) -> Value {
        (*self).into()
    }
}

impl Setting for String {
    fn value(&self) -> Value {
        self.into()
    }
}

impl Setting for Vec<String> {
    fn value(&self) -> Value {
        Value::list(self)
    }
}

/// A setting's text, given the file's words for false and true and its separator for lists.
pub fn spell(value: &Value, [no, yes]: [&str; 2], separator: &str) -> String {
    match value {
        Value::Bool(is_on) => if *is_on { yes } else { no }.into(),
        other => other.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join(separator),
    }
}
