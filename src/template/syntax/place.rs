//! Finds a part of a template in the file that it was written in.

use std::sync::Arc;

use super::{Span, Template};
use crate::diagnostic::Diagnostic;
use crate::value::Origin;

/// A template and where this copy of it was written. Equal texts share one `Template`.
#[derive(Clone)]
pub struct Unit {
    pub template: Arc<Template>,
    pub origin: Option<Origin>,
}

/// A part of a template. Its line and column are worked out only when they are needed.
#[derive(Clone)]
pub struct Place {
    pub unit: Unit,
    pub span: Span,
}

impl Unit {
    pub fn place(&self, span: Span) -> Place {
        Place { unit: self.clone(), span }
    }
}

impl Place {
    pub fn written(&self) -> &str {
        self.unit.template.source.get(self.span.start..self.span.end).unwrap_or_default()
    }

    pub fn origin(&self) -> Option<Origin> {
        let origin = self.unit.origin.as_ref()?;
        Some(
            find(&self.unit.template.source, origin, self.span)
                .map_or_else(|| origin.clone(), |(found, _)| found),
        )
    }

    /// Points an error here, unless it already has a place.
    pub fn locate(&self, error: Diagnostic) -> Diagnostic {
        locate(error, &self.unit.template.source, self.unit.origin.as_ref(), self.span)
    }
}

pub(super) fn locate(error: Diagnostic, source: &str, origin: Option<&Origin>, span: Span) -> Diagnostic {
    match origin.filter(|_| error.origin.is_none()).map(|origin| (origin, find(source, origin, span))) {
        Some((_, Some((found, width)))) => error.at(&found).spanning(width),
        Some((origin, None)) => error.at(origin),
        None => error,
    }
}

/// Quotes, indentation and folding shift a YAML string against its file, so the part is searched for:
/// its nth occurrence in the template is its nth occurrence in the file after the string's start.
fn find(template: &str, origin: &Origin, span: Span) -> Option<(Origin, usize)> {
    let file = origin.source.text.as_str();
    let line_start: usize =
        file.split_inclusive('\n').take((origin.line as usize).saturating_sub(1)).map(str::len).sum();
    let column = file.get(line_start..)?.char_indices().nth((origin.column as usize).saturating_sub(1))?.0;
    let start = line_start + column;

    let written =
        template.get(span.start..span.end).or_else(|| template.get(span.start..))?.lines().next()?;
    let first_word = written.split([' ', '\'', '"', '\\']).next()?;
    let (offset, part) =
        [written, first_word].into_iter().filter(|part| !part.is_empty()).find_map(|part| {
            let earlier = template.get(..span.start)?.matches(part).count();
            let (offset, _) = file.get(start..)?.match_indices(part).nth(earlier)?;
            // Anything much further on belongs to another value.
            (offset <= span.start * 4 + 200).then_some((start + offset, part))
        })?;
    let before = file.get(..offset)?;
    let column = before.rsplit('\n').next()?.chars().count() + 1;
    Some((Origin::new(&origin.source, before.matches('\n').count() + 1, column), part.chars().count()))
}
