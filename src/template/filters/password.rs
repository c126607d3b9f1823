//! `crypt(3)` hashes, as Ansible makes them on a controller with libxcrypt.

use md5::{Digest, Md5};

use super::random::Random;
use crate::diagnostic::{Diagnostic, Result};
use crate::scope::TaskScope;
use crate::template::function::{Call, Function};
use crate::value::Value;

pub const FILTERS: &[Function] = &[Function::new(
    "password_hash",
    "hashtype='sha512', salt=None, salt_size=None, rounds=None, ident=None",
    "A hash for `/etc/shadow`, by `sha512`, `sha256`, `bcrypt` or `md5`",
    password_hash,
)];

const ALPHABET: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Md5,
    Sha256,
    Sha512,
    Bcrypt,
}

impl Scheme {
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "md5" | "md5_crypt" => Ok(Self::Md5),
            "sha256" | "sha256_crypt" => Ok(Self::Sha256),
            "sha512" | "sha512_crypt" => Ok(Self::Sha512),
            "bcrypt" | "blowfish" => Ok(Self::Bcrypt),
            _ => Err(Diagnostic::new(format!("the hash `{name}` is not supported"))
                .hint("use `sha512`, `sha256`, `bcrypt` or `md5`")),
        }
    }

    /// The longest salt, which is also the length of a random one.
    pub fn salt_size(self) -> usize {
        match self {
            Self::Md5 => 8,
            Self::Sha256 | Self::Sha512 => 16,
            Self::Bcrypt => 22,
        }
    }
}

fn password_hash(call: &Call) -> Result<Value> {
    let scheme = Scheme::named(call.str("hashtype")?)?;
    let rounds = call.optional_int("rounds")?.filter(|rounds| *rounds != 0);
    let rounds = rounds
        .map(|rounds| u32::try_from(rounds).map_err(|_| Diagnostic::new("`rounds` is out of range")))
        .transpose()?;
    let (secret, ident) = (call.input.encoded(), call.optional_str("ident")?);
    if let Some(salt) = call.optional_str("salt")?.filter(|salt| !salt.is_empty()) {
        return hash(&secret, scheme, salt, rounds, ident).map(Value::from);
    }
    let size = if call.flag("salt_size") {
        call.size("salt_size")?.min(scheme.salt_size())
    } else {
        scheme.salt_size()
    };
    // Every three bytes become four characters of the salt, and the last byte is not used.
    let size = if scheme == Scheme::Bcrypt { 22 } else { size.div_ceil(4) * 3 + 1 };
    hash(&secret, scheme, &random_salt(size, call.caller.scope)?, rounds, ident).map(Value::from)
}

pub fn random_salt(size: usize, scope: &TaskScope) -> Result<String> {
    let mut random = Random::unseeded(scope)?;
    Ok((0..size).map(|_| digit(random.below(64) as u32)).collect())
}

/// libxcrypt takes `salt` as random bytes and encodes them, so the hash shows another salt.
pub fn hash(
    secret: &[u8],
    scheme: Scheme,
    salt: &str,
    rounds: Option<u32>,
    ident: Option<&str>,
) -> Result<String> {
    let least = if scheme == Scheme::Bcrypt { 22 } else { 3 };
    if !(least..=scheme.salt_size()).contains(&salt.len())
        || !salt.bytes().all(|byte| ALPHABET.contains(&byte))
    {
        let most = scheme.salt_size();
        return Err(Diagnostic::new(format!(
            "the salt must be {least} to {most} letters, digits, dots or slashes"
        )));
    }
    let groups = salt.as_bytes().chunks_exact(3).take(((salt.len() - 1) / 3).min(4));
    let encoded: String = groups.map(|group| encode(group.iter().rev().copied())).collect();
    match scheme {
        Scheme::Md5 if rounds.is_some() => Err(Diagnostic::new("`md5` takes no `rounds`")),
        Scheme::Md5 => Ok(format!("$1${encoded}${}", md5_crypt(secret, encoded.as_bytes()))),
        Scheme::Sha256 => sha_crypt(secret, &encoded, rounds.unwrap_or(535_000), scheme),
        Scheme::Sha512 => sha_crypt(secret, &encoded, rounds.unwrap_or(656_000), scheme),
        Scheme::Bcrypt => bcrypt(secret, salt, rounds.unwrap_or(12), ident.unwrap_or("2b")),
    }
}

fn digit(bits: u32) -> char {
    ALPHABET[bits as usize % 64].into()
}

/// Up to three bytes, most significant first, as `crypt`'s base64 digits, least significant first.
fn encode(bytes: impl ExactSizeIterator<Item = u8>) -> String {
    let count = bytes.len() + 1;
    let bits = bytes.fold(0, |bits, byte| bits << 8 | u32::from(byte));
    (0..count).map(|place| digit(bits >> (6 * place))).collect()
}

/// A digest in the order of its bytes that the scheme prescribes.
fn encode_shuffled(digest: &[u8], order: &[usize]) -> String {
    order.chunks(3).map(|group| encode(group.iter().map(|index| digest[*index]))).collect()
}

fn sha_crypt(secret: &[u8], salt: &str, rounds: u32, scheme: Scheme) -> Result<String> {
    let rounds = rounds.clamp(1000, 999_999_999);
    let params = sha_crypt::Params::new(rounds).map_err(|_| Diagnostic::new("`rounds` is out of range"))?;
    // The bytes are taken a third of the digest apart, each group turned one step further.
    let groups = |count: usize, turn: usize| {
        (0..count)
            .flat_map(move |first| (0..3).map(move |place| first + count * ((place + first * turn) % 3)))
    };
    let (id, hash) = if scheme == Scheme::Sha256 {
        let order: Vec<_> = groups(10, 2).chain([31, 30]).collect();
        (5, encode_shuffled(&sha_crypt::sha256_crypt(secret, salt.as_bytes(), params), &order))
    } else {
        let order: Vec<_> = groups(21, 1).chain([63]).collect();
        (6, encode_shuffled(&sha_crypt::sha512_crypt(secret, salt.as_bytes(), params), &order))
    };
    let cost = if rounds == 5000 { String::new() } else { format!("rounds={rounds}$") };
    Ok(format!("${id}${cost}{salt}${hash}"))
}

fn md5_crypt(secret: &[u8], salt: &[u8]) -> String {
    let mut start = [secret, b"$1$", salt].concat();
    start.extend(Md5::digest([secret, salt, secret].concat()).iter().cycle().take(secret.len()));
    let bits = std::iter::successors(Some(secret.len()), |length| Some(length >> 1))
        .take_while(|length| *length > 0);
    start.extend(bits.map(|length| secret.first().copied().filter(|_| length & 1 == 0).unwrap_or(0)));
    let digest = (0..1000).fold(Md5::digest(start), |last, round| {
        let (first, end) = if round % 2 == 1 { (secret, last.as_slice()) } else { (last.as_slice(), secret) };
        let unless_every = |period: i32, bytes| if round % period == 0 { &[][..] } else { bytes };
        Md5::digest([first, unless_every(3, salt), unless_every(7, secret), end].concat())
    });
    encode_shuffled(&digest, &[0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 4, 10, 5, 11])
}

fn bcrypt(secret: &[u8], salt: &str, cost: u32, ident: &str) -> Result<String> {
    let version = match ident {
        "2a" => bcrypt::Version::TwoA,
        "2b" => bcrypt::Version::TwoB,
        "2y" => bcrypt::Version::TwoY,
        _ => return Err(Diagnostic::new("`ident` is `2a`, `2b` or `2y`")),
    };
    let salt = salt.as_bytes().first_chunk().copied().unwrap_or_default();
    let parts =
        bcrypt::hash_with_salt(secret, cost, salt).map_err(|error| Diagnostic::new(error.to_string()))?;
    Ok(parts.format_for_version(version))
}
