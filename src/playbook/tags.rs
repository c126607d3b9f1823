//! Which tasks `--tags` and `--skip-tags` select.

use crate::value::Text;

pub struct TagSelection<'a> {
    /// Empty means `all`.
    pub only: &'a [String],
    pub skip: &'a [String],
}

impl TagSelection<'_> {
    pub fn selects(&self, tags: &[Text]) -> bool {
        let has = |name: &str| {
            tags.iter().any(|tag| tag.as_str() == name) || (tags.is_empty() && name == "untagged")
        };
        let names = |list: &[String], name: &str| list.iter().any(|tag| tag == name);
        let is_tagged = !tags.is_empty();

        let wanted = has("always")
            || self.only.iter().any(|tag| has(tag))
            || (!has("never")
                && (self.only.is_empty()
                    || names(self.only, "all")
                    || (is_tagged && names(self.only, "tagged"))));
        let skipped = if names(self.skip, "all") {
            !has("always") || names(self.skip, "always")
        } else {
            self.skip.iter().any(|tag| has(tag)) || (is_tagged && names(self.skip, "tagged"))
        };
        wanted && !skipped
    }
}
