//! The two macros that modules are declared with.

/// Declares a module's parameters as a struct.
///
/// A field is required unless it has a default, or is an `Option` or a `Vec`. A field whose type was
/// also made by this macro brings in that type's parameters. Doc comments become the book's reference.
///
/// | On the struct | On a field |
/// |---|---|
/// | `#[needs = "tar"]` | `#[name = "type"]` |
/// | `#[unsupported("a", "b")]`, `#[removed("warn")]` | `#[aliases("dest")]`, `#[formerly("thirsty")]` |
/// | `#[exclusive("a", "b")]`, `#[one_of(..)]`, `#[together(..)]` | `#[free_form]`, `#[rest]` |
/// | `#[controller]`, `#[no_check_mode]`, `#[starts_jobs]` | `#[secret]`, `#[expression]` |
/// | `#[takes_text]`, `#[bypass_host_loop]`, `#[sets_no_variables]`, `#[runs("stat")]` | `#[unlisted]` |
/// | `#[unsupported_if_true("local")]`, `#[unsupported_prefix("repo", "ppa:")]`, `#[starts_on_controller]` | |
/// | `#[files(Writes("path"))]` (see `FileUse`), `#[sets(Arguments)]` (see `Sets`) | |
macro_rules! parameters {
    (
        $(#[$($about:tt)*])*
        $visibility:vis struct $name:ident {
            $($(#[$($option:tt)*])* $field_visibility:vis $field:ident: $type:ty $(= $default:expr)?),* $(,)?
        }
    ) => {
        $visibility struct $name {
            $($field_visibility $field: $type),*
        }

        const _: () = {
            use $crate::modules::parameters::{Arguments, ModuleSpec, Field, Parameters, ParameterSpec};

            impl Parameters for $name {
                fn declare(_declaration: &mut ModuleSpec) {
                    $({
                        let spec = &mut ParameterSpec::default();
                        spec.name = stringify!($field).trim_start_matches("r#");
                        $(spec.default = Some($default.into());)?
                        $($crate::modules::parameters::attribute!(spec, $($option)*);)*
                        <$type as Field>::declare_field(std::mem::take(spec), _declaration);
                    })*
                    // A struct that this one takes in has left its own summary.
                    _declaration.summary.clear();
                    $($crate::modules::parameters::attribute!(_declaration, $($about)*);)*
                }

                fn read(_arguments: &mut Arguments<'_>) -> $crate::diagnostic::Result<Self> {
                    Ok(Self { $($field: Field::read_field(_arguments)?),* })
                }

                fn spec() -> &'static ModuleSpec {
                    static DECLARATION: std::sync::LazyLock<ModuleSpec> = std::sync::LazyLock::new(|| {
                        let mut declaration = ModuleSpec::default();
                        <$name as Parameters>::declare(&mut declaration);
                        declaration
                    });
                    &DECLARATION
                }
            }

            impl Field for $name {
                fn declare_field(_: ParameterSpec, declaration: &mut ModuleSpec) {
                    <Self as Parameters>::declare(declaration);
                }

                fn read_field(arguments: &mut Arguments<'_>) -> $crate::diagnostic::Result<Self> {
                    <Self as Parameters>::read(arguments)
                }
            }
        };
    };
}

/// Applies one attribute of `parameters!` to a `ModuleSpec` or a `ParameterSpec`.
macro_rules! attribute {
    ($to:ident, doc = $line:literal) => { $to.summary.push_str($line) };
    ($to:ident, free_form) => { $to.name = $crate::names::FREE_FORM };
    ($to:ident, files($($use:ident $(($($name:literal),+))?),+ $(,)?)) => {
        $to.files.extend([$($crate::modules::parameters::FileUse::$use $(($($name),+))?),+])
    };
    ($to:ident, sets($which:ident)) => { $to.sets = Some($crate::modules::parameters::Sets::$which) };
    ($to:ident, aliases($($name:literal),+ $(,)?)) => { $to.aliases = &[$($name),+] };
    ($to:ident, formerly($($name:literal),+ $(,)?)) => { $to.formerly = &[$($name),+] };
    ($to:ident, unsupported($($name:literal),+ $(,)?)) => { $to.unsupported.extend([$($name),+]) };
    ($to:ident, removed($($name:literal),+ $(,)?)) => { $to.removed.extend([$($name),+]) };
    ($to:ident, $rule:ident($($name:literal),+ $(,)?)) => { $to.$rule.push(&[$($name),+]) };
    ($to:ident, $key:ident = $text:literal) => { $to.$key = $text };
    ($to:ident, $flag:ident) => { $to.$flag = true };
}

/// Declares a parameter's type as a choice of words: `enum State { Present = "present" | "installed" }`.
macro_rules! choices {
    (
        $(#[$about:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$note:meta])* $variant:ident = $word:literal $(| $synonym:literal)*),+ $(,)?
        }
    ) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name {
            $($(#[$note])* $variant),+
        }

        impl $crate::modules::parameters::Parameter for $name {
            fn kind() -> String {
                "str".into()
            }

            fn choices() -> Vec<&'static str> {
                vec![$($word, $($synonym,)*)+]
            }

            fn parse(value: &$crate::value::Value) -> $crate::diagnostic::Result<Self> {
                let table = [$(($word, Self::$variant), $(($synonym, Self::$variant),)*)+];
                $crate::modules::parameters::choose(value, &table)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str(match self {
                    $(Self::$variant => $word),+
                })
            }
        }

        impl From<$name> for $crate::value::Value {
            fn from(choice: $name) -> Self {
                choice.to_string().into()
            }
        }
    };
}

pub(crate) use {attribute, choices, parameters};
