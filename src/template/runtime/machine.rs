//! Runs a rewritten template in minijinja, which calls back for every step.
//!
//! Printed values never become minijinja's text. Each is kept here and only its number is written,
//! so that the output of a template, a macro or a block can keep its type and its trust.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use minijinja::{AutoEscape, Environment, ErrorKind, State};
use parking_lot::Mutex;

use super::arguments;
use super::evaluate::{Evaluator, Purpose, Run};
use super::item::{Item, Loop, Missing, Object, Sequence};
use super::output::{Piece, first_undefined, join};
use crate::diagnostic::{Diagnostic, Kind, Result};
use crate::template::limits::{self, MAX_PIECES};
use crate::template::syntax::{Action, Expr, PREFIXES, Step, Target, Template, Unit};
use crate::value::Text;

type Foreign = minijinja::Value;

/// minijinja, with every program that has run so far.
pub struct Machine {
    environment: Environment<'static>,
    templates: Arc<Mutex<HashMap<String, Arc<Template>>>>,
}

/// The `step` function of one run.
struct Stepper {
    run: Run,
    /// The templates that take part, by their names in minijinja.
    units: Mutex<HashMap<String, Unit>>,
    pieces: Mutex<Vec<Piece>>,
    /// The error that minijinja is unwinding for.
    failure: Mutex<Option<Diagnostic>>,
}

struct Wrapped(Item);

pub fn wrap(item: Item) -> Foreign {
    Foreign::from_object(Wrapped(item))
}

impl Default for Machine {
    fn default() -> Self {
        let templates: Arc<Mutex<HashMap<String, Arc<Template>>>> = Arc::default();
        let known = Arc::clone(&templates);
        let mut environment = Environment::empty();
        environment.set_debug(false);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.add_test("undefined", minijinja::tests::is_undefined);
        environment
            .set_loader(move |name| Ok(known.lock().get(name).and_then(|template| template.program.clone())));
        Self { environment, templates }
    }
}

impl Machine {
    pub(super) fn run(&self, run: Run, unit: &Unit) -> Result<Vec<Piece>> {
        let stepper = Arc::new(Stepper {
            run,
            units: Mutex::default(),
            pieces: Mutex::default(),
            failure: Mutex::default(),
        });
        let name = stepper.enrol(unit.clone());
        let root: Foreign = [("step", Foreign::from_dyn_object(Arc::clone(&stepper)))]
            .into_iter()
            .collect::<HashMap<_, _>>()
            .into();
        match self.environment.get_template(&name).and_then(|program| program.render(root)) {
            Ok(output) => Ok(stepper.decode(&output)),
            Err(error) => {
                let error = first_undefined(&stepper.pieces.lock(), stepper.explain(&error));
                Err(error.at(unit.origin.as_ref()))
            }
        }
    }
}

impl Stepper {
    /// Makes a template known to minijinja, and gives its name there.
    fn enrol(&self, unit: Unit) -> String {
        let name = format!("{:p}", Arc::as_ptr(&unit.template));
        let machine = self.run.context.templar().machine();
        machine.templates.lock().entry(name.clone()).or_insert_with(|| Arc::clone(&unit.template));
        self.units.lock().insert(name.clone(), unit);
        name
    }

    fn explain(&self, error: &minijinja::Error) -> Diagnostic {
        self.failure.lock().take().unwrap_or_else(|| {
            let causes =
                std::iter::successors(Some(error), |error| std::error::Error::source(*error)?.downcast_ref());
            match causes
                .last()
                .and_then(minijinja::Error::detail)
                .unwrap_or("the template cannot be rendered")
            {
                detail if detail.starts_with("recursion limit") => {
                    limits::runaway("macros or includes call one another too deeply")
                }
                detail if detail.starts_with("cycle in") => Diagnostic::new("a template extends itself"),
                detail => Diagnostic::new(detail),
            }
        })
    }

    fn decode(&self, output: &str) -> Vec<Piece> {
        let pieces = self.pieces.lock();
        output.split(',').filter_map(|number| pieces.get(number.parse::<usize>().ok()?).cloned()).collect()
    }

    /// `None` for a name that the template has not set.
    fn unwrap(&self, value: &Foreign) -> Result<Option<Item>> {
        Ok(Some(match (value.downcast_object_ref::<Wrapped>(), value.as_str(), value.as_i64()) {
            _ if value.is_undefined() => return Ok(None),
            (Some(Wrapped(item)), ..) => item.clone(),
            (_, Some(output), _) => {
                let context = &self.run.context;
                Missing::defer(
                    join(self.decode(output), context)
                        .and_then(|output| context.convert_capture_as_older(output, &self.run.purpose)),
                )?
            }
            (.., Some(number)) => Item::data(number),
            _ => Object::Foreign(value.clone()).into(),
        }))
    }

    fn step(&self, state: &mut State<'_, '_>, arguments: &[Foreign]) -> Result<Foreign> {
        let lost = || Diagnostic::new("the template's program names a step that it does not have");
        let unit = self.units.lock().get(state.name()).cloned().ok_or_else(lost)?;
        let (number, values) = arguments.split_first().ok_or_else(lost)?;
        let step = number.as_usize().and_then(|number| unit.template.steps.get(number)).ok_or_else(lost)?;
        let mut locals = Vec::new();
        for (name, value) in step.names.iter().zip(values) {
            locals.extend(self.unwrap(value)?.map(|item| (name.clone(), item)));
        }
        let mut call_macro = |function: &Foreign, arguments: &[Foreign]| match function.call(state, arguments)
        {
            Ok(output) => Ok(self.unwrap(&output)?.unwrap_or(Item::NONE)),
            Err(error) => Err(self.explain(&error)),
        };
        let mut evaluator = Evaluator { run: &self.run, unit: &unit, locals, macros: Some(&mut call_macro) };
        self.perform(&mut evaluator, step).map_err(|error| unit.place(step.expr.span).locate(error))
    }

    fn perform(&self, evaluator: &mut Evaluator<'_>, step: &Step) -> Result<Foreign> {
        match &step.action {
            Action::Text | Action::Emit => self.print(evaluator.piece(step)?),
            Action::Test => evaluator.test(&step.expr).map(Foreign::from),
            Action::Bind(target) => {
                let (item, mut bound) = (evaluator.evaluate(&step.expr)?, Vec::new());
                evaluator.bind(target, item, &mut bound)?;
                let mut values: Vec<_> = bound.into_iter().map(|(_, item)| wrap(item)).collect();
                Ok(if values.len() == 1 { values.remove(0) } else { values.into() })
            }
            Action::Iterate { target, filter, recursion } => {
                let whole = Arc::new(evaluator.start_loop(
                    &step.expr,
                    target,
                    filter.as_deref(),
                    recursion.as_deref(),
                )?);
                Ok(Foreign::make_iterable(move || {
                    let whole = Arc::clone(&whole);
                    let items = Arc::clone(&whole.items);
                    (0..)
                        .take_while(move |index| *index < items.len())
                        .map(move |index| wrap(Object::Pass(Arc::clone(&whole), index).into()))
                }))
            }
            Action::Define(signature) => {
                Ok(wrap(Object::Macro(Arc::clone(signature), evaluator.foreign(&step.expr)?).into()))
            }
            Action::Load { optional, isolated } => match self.load(evaluator, &step.expr, *isolated) {
                // minijinja includes the first of a list of names, and nothing for an empty one.
                Err(error) if *optional && error.kind == Kind::FileNotFound => {
                    Ok(Vec::<Foreign>::new().into())
                }
                loaded => loaded.map(Foreign::from),
            },
            Action::Import => self.exports(&evaluator.foreign(&step.expr)?).map(wrap),
        }
    }

    fn print(&self, piece: Piece) -> Result<Foreign> {
        let mut pieces = self.pieces.lock();
        if pieces.len() >= MAX_PIECES {
            return Err(Diagnostic::new(format!("the template prints more than {MAX_PIECES} pieces")));
        }
        pieces.push(piece);
        Ok(format!("{},", pieces.len() - 1).into())
    }

    fn load(&self, evaluator: &mut Evaluator<'_>, file: &Expr, isolated: bool) -> Result<String> {
        let names = match evaluator.evaluate(file)? {
            Item::List(choices) => {
                choices.items()?.into_iter().filter(|choice| !choice.is_undefined()).collect()
            }
            single => vec![single],
        };
        let names = names
            .iter()
            .map(|name| arguments::text(name, "a template's name"))
            .collect::<Result<Vec<_>>>()?;
        let folder =
            if let Purpose::File(folder) = &self.run.purpose { Some(folder.as_path()) } else { None };
        let unit = self.run.context.included_file(&names, folder, isolated, evaluator.unit)?;
        self.run.admit(&unit)?;
        Ok(self.enrol(unit))
    }

    fn exports(&self, module: &Foreign) -> Result<Item> {
        let mut fields = indexmap::IndexMap::new();
        for key in module.try_iter().into_iter().flatten() {
            let name =
                key.as_str().and_then(|key| PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix)));
            if let (Some(name), Ok(value)) =
                (name.filter(|name| !name.starts_with('_')), module.get_item(&key))
            {
                fields.extend(self.unwrap(&value)?.map(|item| (Text::from(name), item)));
            }
        }
        Ok(Object::Namespace(Mutex::new(fields)).into())
    }
}

impl Evaluator<'_> {
    fn foreign(&mut self, expr: &Expr) -> Result<Foreign> {
        Ok(match self.evaluate(expr)?.as_object() {
            Some(Object::Foreign(value)) => value.clone(),
            _ => Foreign::UNDEFINED,
        })
    }

    /// Assigns to a target. Variables are added to `bound`; a namespace is changed at once.
    fn bind(&mut self, target: &Target, item: Item, bound: &mut Vec<(Text, Item)>) -> Result<()> {
        match target {
            Target::Name(name) => bound.push((name.clone(), item)),
            Target::Field(owner, name) => match self.evaluate(owner)?.as_object() {
                Some(Object::Namespace(fields)) => _ = fields.lock().insert(name.clone(), item),
                _ => {
                    return Err(Diagnostic::new("only a namespace's attributes can be assigned to")
                        .hint("change a dictionary with `.update()`"));
                }
            },
            Target::Tuple(targets) => {
                let items = item.elements()?;
                if items.len() != targets.len() {
                    return Err(Diagnostic::new(format!(
                        "cannot unpack {} values into {} names",
                        items.len(),
                        targets.len()
                    )));
                }
                targets.iter().zip(items).try_for_each(|(target, item)| self.bind(target, item, bound))?;
            }
        }
        Ok(())
    }

    fn start_loop(
        &mut self,
        items: &Expr,
        target: &Target,
        filter: Option<&Expr>,
        recursion: Option<&[Expr; 2]>,
    ) -> Result<Loop> {
        let (again, depth) = match recursion {
            Some([again, depth]) => (
                Some(self.foreign(again)?),
                usize::try_from(arguments::integer(&self.evaluate(depth)?)?).unwrap_or(0),
            ),
            None => (None, 0),
        };
        let source = self.evaluate(items)?;
        let mut items = source.elements()?;
        if let Some(filter) = filter {
            let outer = self.locals.clone();
            for item in std::mem::take(&mut items) {
                let mut locals = outer.clone();
                self.bind(target, item.clone(), &mut locals)?;
                self.locals = locals;
                items.extend(self.test(filter)?.then_some(item));
            }
        }
        let items = match source {
            Item::List(list) if filter.is_none() => list,
            _ => Sequence::own(items, false, false)?,
        };
        Ok(Loop { items, depth, again, last_seen: Mutex::default() })
    }
}

impl minijinja::value::Object for Stepper {
    fn call(
        self: &Arc<Self>,
        state: &mut State<'_, '_>,
        arguments: &[Foreign],
    ) -> Result<Foreign, minijinja::Error> {
        self.step(state, arguments).map_err(|error| {
            *self.failure.lock() = Some(error);
            ErrorKind::InvalidOperation.into()
        })
    }
}

impl minijinja::value::Object for Wrapped {}

impl fmt::Debug for Stepper {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("step")
    }
}

impl fmt::Debug for Wrapped {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.0.type_name())
    }
}
