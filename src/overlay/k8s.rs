//! Hands the `k8s` module its manifests as a patched `definition`, since it would read files past the overlays.

use super::TaskOverlay;
use super::documents;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::{Context, FileOptions, FileRead};
use crate::value::{Map, Value, to_text};

const DEFINITION: [&str; 3] = ["definition", "resource_definition", "inline"];

impl TaskOverlay {
    /// `is_local` says whether `src` is a file of the controller.
    pub fn patch_k8s_arguments(&self, arguments: &mut Map, is_local: bool, context: &Context) -> Result<()> {
        let given = |name: &str| arguments.get(name).filter(|value| value.is_truthy()).cloned();
        let is_removal = arguments.get("state").and_then(Value::as_str) == Some("absent");
        let patches = if is_removal { Vec::new() } else { self.object_patches(None) };
        let definition = DEFINITION.into_iter().find_map(given);
        // The objects as the module would get them, if that is known, and as the patches to files leave them.
        let (theirs, objects) = match (definition, given("template"), given("src").map(|src| src.to_text())) {
            (definition, None, None) => {
                let definition = definition.unwrap_or_else(|| Map::new().into());
                (Some(definition.clone()), definition)
            }
            (None, Some(templates), None) => (None, rendered(&templates, context)?),
            (None, None, Some(url))
                if ["http://", "https://", "ftp://"].iter().any(|it| url.starts_with(it)) =>
            {
                for patch in patches {
                    context
                        .task_scope()
                        .warn(patch.error("does not see the objects that `k8s` gets from a URL"));
                }
                return Ok(());
            }
            (None, None, Some(name)) if is_local => {
                let request = FileRead {
                    reader: "k8s",
                    folder: "files",
                    name: &name,
                    origin: name.origin(),
                    optional: false,
                };
                let contents = context.read_file(&request)?;
                let theirs = std::fs::read(&*contents.path).ok().map(|bytes| to_text(&bytes).into());
                (theirs, to_text(&contents.bytes).into())
            }
            (None, None, Some(path)) if !patches.is_empty() => {
                let text = Value::from(to_text(&context.read_on_host(None, &path)?));
                (Some(text.clone()), text)
            }
            // The file is a host's, or the module will refuse these arguments.
            _ => return Ok(()),
        };
        let defaults = ["kind", "name"].map(|name| arguments.get(name).and_then(Value::as_str));
        let objects = self.patched_objects(&patches, objects, defaults, context)?;
        if theirs.as_ref() == Some(&objects) {
            return Ok(());
        }
        DEFINITION.iter().chain(&["template", "src"]).for_each(|name| _ = arguments.take(name));
        // For an empty `definition`, the module would make an object of its other arguments.
        if is_empty(&objects) {
            arguments.set("src", "/dev/null")
        } else {
            arguments.set("definition", objects)
        }
        Ok(())
    }
}

fn rendered(templates: &Value, context: &Context) -> Result<Value> {
    let render = |template: &Value| {
        let name = template.get("path").unwrap_or(template).as_text().ok_or_else(|| {
            Diagnostic::new("`template` must be a path, a mapping with `path`, or a list of those")
        })?;
        let request = FileRead {
            reader: "template",
            folder: "templates",
            name,
            origin: name.origin(),
            optional: false,
        };
        context.file_value(&request, &template.as_map().map(template_options).unwrap_or_default())
    };
    let outputs = templates.one_or_many().iter().map(render).collect::<Result<Vec<_>>>()?;
    Ok(Value::list(outputs.iter().flat_map(Value::one_or_many)))
}

/// From arguments that are named as those of the `template` module.
pub fn template_options(arguments: &Map) -> FileOptions {
    let mut options = FileOptions::default();
    for (name, value) in arguments.iter().filter(|(_, value)| !value.is_null()) {
        match name.to_text().as_str() {
            "trim_blocks" => options.trim_blocks = value.to_switch().unwrap_or_default(),
            "lstrip_blocks" => options.lstrip_blocks = value.to_switch().unwrap_or_default(),
            name => options.delimiters.by_option(name).into_iter().for_each(|it| *it = value.to_string()),
        }
    }
    options
}

fn is_empty(objects: &Value) -> bool {
    objects.one_or_many().iter().all(|object| match object.as_str() {
        Some(text) => documents::split(text).iter().all(|document| document.body().is_empty()),
        None => !object.is_truthy(),
    })
}
