//! Chance. A seed gives what it gives in Python, since roles derive lasting values from one.

use rand_mt::Mt;
use sha2::{Digest, Sha512};

use super::numbers::too_large;
use crate::diagnostic::{Diagnostic, Result};
use crate::scope::TaskScope;
use crate::template::function::{Call, Function, mismatch};
use crate::value::Value;

pub const FILTERS: &[Function] = &[
    Function::new(
        "random",
        "start=None, step=None, seed=None",
        "An item of a list, or a number below the input",
        random,
    )
    .lenient()
    .returning_parts(),
    Function::new("shuffle", "seed=None", "The items in a random order", shuffle).lenient().returning_parts(),
];

pub enum Random {
    /// Python's Mersenne Twister.
    Seeded(Box<Mt>),
    /// A digest of a secret key and a counter, which is fit for passwords.
    Unpredictable([u8; 32], u64),
}

impl Random {
    pub fn unseeded(scope: &TaskScope) -> Result<Self> {
        let mut key = [0; 32];
        scope.permit()?.fill_randomly(&mut key)?;
        Ok(Self::Unpredictable(key, 0))
    }

    /// Python's `Random(seed)`. Null gives an unseeded one.
    pub fn seeded(seed: &Value, scope: &TaskScope) -> Result<Self> {
        let big_endian = match seed {
            Value::Null => return Self::unseeded(scope),
            Value::Text(_) | Value::Bytes(_) => {
                [seed.encoded(), Sha512::digest(seed.encoded()).to_vec()].concat()
            }
            Value::Float(number) => float_hash(*number).to_be_bytes().into(),
            other => other
                .as_int()
                .ok_or_else(|| mismatch("`seed`", "text or a number", other))?
                .unsigned_abs()
                .to_be_bytes()
                .into(),
        };
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte));
        let mut key: Vec<_> = big_endian.rchunks(4).map(word).collect();
        while key.len() > 1 && key.pop_if(|word| *word == 0).is_some() {}
        Ok(Self::Seeded(Box::new(Mt::new_with_key(key))))
    }

    fn word(&mut self) -> u32 {
        match self {
            Self::Seeded(twister) => twister.next_u32(),
            Self::Unpredictable(key, counter) => {
                *counter += 1;
                let digest = Sha512::new().chain_update(key).chain_update(counter.to_le_bytes()).finalize();
                u32::from_le_bytes(digest.first_chunk().copied().unwrap_or_default())
            }
        }
    }

    /// A number from 0 up to but not including `limit`; 0 if there is none.
    pub fn below(&mut self, limit: u128) -> u128 {
        let bits = u128::BITS - limit.leading_zeros();
        loop {
            let words = (0..bits)
                .step_by(32)
                .map(|low| u128::from(self.word() >> 32_u32.saturating_sub(bits - low)) << low);
            let number: u128 = words.sum();
            if number < limit.max(1) {
                return number;
            }
        }
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u128 + 1) as usize);
        }
    }

    pub fn choose<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len() as u128) as usize)
    }
}

/// Python's `hash` of a float: its exact value modulo the prime 2^61 - 1.
fn float_hash(number: f64) -> u64 {
    let exponent = ((number.to_bits() >> 52) & 0x7ff) as i32;
    let mantissa = (number.to_bits() & ((1 << 52) - 1)) | (u64::from(exponent > 0) << 52);
    let shift = (exponent.max(1) - 1075).rem_euclid(61);
    let hash = ((u128::from(mantissa) << shift) % ((1 << 61) - 1)) as u64;
    if number < 0.0 { (hash + u64::from(hash == 1)).wrapping_neg() } else { hash }
}

fn random(call: &Call) -> Result<Value> {
    let mut random = Random::seeded(call.get("seed"), call.caller.scope)?;
    let nothing = || Diagnostic::new("there is nothing to choose from");
    let Some(end) = call.input.as_int() else {
        if call.flag("start") || call.flag("step") {
            return Err(Diagnostic::new("`start` and `step` need a number as input")
                .hint("convert text with `| int`"));
        }
        let Value::Map(_) = call.input else {
            return random.choose(&call.items()?).cloned().ok_or_else(nothing);
        };
        return Err(mismatch("the input", "a list or an integer", &call.input));
    };
    let start = call.optional_int("start")?.unwrap_or(0);
    let step = call.optional_int("step")?.filter(|step| *step != 0).unwrap_or(1);
    if end.cmp(&start) != step.cmp(&0) {
        return Err(nothing());
    }
    let steps = i128::try_from(random.below(end.abs_diff(start).div_ceil(step.unsigned_abs()))).ok();
    steps.and_then(|steps| start.checked_add(steps.checked_mul(step)?)).map(Value::Int).ok_or_else(too_large)
}

fn shuffle(call: &Call) -> Result<Value> {
    if !matches!(call.input, Value::List(_) | Value::Map(_) | Value::Text(_)) {
        return Ok(call.input.clone());
    }
    let mut items = call.items()?;
    let mut random = if call.flag("seed") {
        Random::seeded(call.get("seed"), call.caller.scope)
    } else {
        Random::unseeded(call.caller.scope)
    }?;
    random.shuffle(&mut items);
    Ok(items.into())
}
