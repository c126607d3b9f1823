//! Base64, digests, UUIDs and vaults.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig, general_purpose};
use sha2::Digest;
use uuid::Uuid;

use crate::diagnostic::{Diagnostic, Result};
use crate::template::function::{Call, Function};
use crate::value::Value;
use crate::vault::{self, Secret, Vault};

pub const FILTERS: &[Function] = &[
    Function::new("b64decode", "encoding='utf-8', urlsafe=False", "Decodes base64", decode_base64),
    Function::new("b64encode", "encoding='utf-8', urlsafe=False", "Encodes as base64", encode_base64)
        .taking_bytes(),
    Function::new(
        "hash",
        "hashtype='sha1'",
        "The MD5, SHA-1, SHA-2, SHA-3 or BLAKE2 digest, in hexadecimal",
        |call| digest(call, call.str("hashtype")?),
    )
    .taking_bytes(),
    Function::new("md5", "", "The MD5 digest", |call| digest(call, "md5")).taking_bytes(),
    Function::new("sha1", "", "The SHA-1 digest", |call| digest(call, "sha1"))
        .taking_bytes()
        .alias(&["checksum"]),
    Function::new(
        "to_uuid",
        "namespace='361E6D51-FAEC-444A-9079-341386DA8E2E'",
        "The version 5 UUID of a name",
        to_uuid,
    )
    .taking_bytes(),
    Function::new("unvault", "secret, vault_id='filter_default'", "Decrypts a vault", decrypt),
    Function::new(
        "vault",
        "secret, salt=None, vault_id='filter_default', wrap_object=False",
        "Encrypts as a vault",
        encrypt,
    ),
];

/// Bytes as they are, and anything else as UTF-8 text.
pub fn bytes_of(value: &Value) -> Vec<u8> {
    match value {
        Value::Bytes(bytes) => bytes.to_vec(),
        other => other.to_string().into_bytes(),
    }
}

fn text_or_bytes(bytes: Vec<u8>) -> Value {
    String::from_utf8(bytes).map_or_else(|error| Value::Bytes(error.into_bytes().into()), Value::from)
}

enum Encoding {
    Utf8,
    /// One byte for each character up to this one.
    Narrow(char),
    Utf16 {
        is_big_endian: bool,
        has_mark: bool,
    },
    Other(&'static encoding_rs::Encoding),
}

impl Encoding {
    /// `encoding_rs` follows the web, where several of Python's names mean something else.
    fn named(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" => Self::Utf8,
            "ascii" | "usascii" => Self::Narrow('\x7f'),
            "latin1" | "iso88591" => Self::Narrow('\u{ff}'),
            "utf16" => Self::Utf16 { is_big_endian: false, has_mark: true },
            "utf16le" => Self::Utf16 { is_big_endian: false, has_mark: false },
            "utf16be" => Self::Utf16 { is_big_endian: true, has_mark: false },
            _ => Self::Other(
                encoding_rs::Encoding::for_label(name.as_bytes())
                    .ok_or_else(|| Diagnostic::new(format!("the encoding `{name}` is unknown")))?,
            ),
        })
    }

    fn encode(&self, value: &Value) -> Option<Vec<u8>> {
        let text = value.to_text();
        match self {
            _ if matches!(value, Value::Bytes(_)) => Some(bytes_of(value)),
            Self::Utf8 => Some(text.as_bytes().into()),
            Self::Narrow(last) => {
                text.chars().map(|letter| u8::try_from(letter).ok().filter(|_| letter <= *last)).collect()
            }
            Self::Utf16 { is_big_endian, has_mark } => {
                let units = has_mark.then_some(0xfeff).into_iter().chain(text.encode_utf16());
                Some(
                    units
                        .flat_map(if *is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
                        .collect(),
                )
            }
            Self::Other(encoding) => match encoding.encode(&text) {
                (bytes, _, false) => Some(bytes.into()),
                _ => None,
            },
        }
    }

    fn decode(&self, bytes: Vec<u8>) -> Value {
        match self {
            Self::Utf8 | Self::Narrow('\x7f') => text_or_bytes(bytes),
            Self::Narrow(_) => bytes.into_iter().map(char::from).collect::<String>().into(),
            Self::Utf16 { has_mark: true, .. } => encoding_rs::UTF_16LE.decode(&bytes).0.as_ref().into(),
            Self::Utf16 { is_big_endian: true, .. } => Self::Other(encoding_rs::UTF_16BE).decode(bytes),
            Self::Utf16 { .. } => Self::Other(encoding_rs::UTF_16LE).decode(bytes),
            Self::Other(encoding) => encoding.decode_without_bom_handling(&bytes).0.as_ref().into(),
        }
    }
}

fn encode_base64(call: &Call) -> Result<Value> {
    let name = call.str("encoding")?;
    let bytes = Encoding::named(name)?.encode(&call.input);
    let bytes =
        bytes.ok_or_else(|| Diagnostic::new(format!("the text has characters that `{name}` lacks")))?;
    Ok(if call.flag("urlsafe") { general_purpose::URL_SAFE } else { general_purpose::STANDARD }
        .encode(bytes)
        .into())
}

/// As in Python, other characters are skipped, and the data ends at its padding.
fn decode_base64(call: &Call) -> Result<Value> {
    let is_urlsafe = call.flag("urlsafe");
    let (mut digits, mut padding) = (Vec::new(), 0);
    for byte in bytes_of(&call.input) {
        let digit = match byte {
            b'=' if digits.len() % 4 >= 2 => {
                padding += 1;
                if digits.len() % 4 + padding == 4 { break } else { continue }
            }
            b'-' if is_urlsafe => b'+',
            b'_' if is_urlsafe => b'/',
            _ if byte.is_ascii_alphanumeric() || b"+/".contains(&byte) => byte,
            _ => continue,
        };
        digits.push(digit);
        padding = 0;
    }
    let config = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone);
    let bytes = GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(&digits).ok();
    let bytes = bytes.filter(|_| (digits.len() + padding).is_multiple_of(4));
    let bytes = bytes.ok_or_else(|| Diagnostic::new("the input is not base64, or its padding is missing"))?;
    Ok(Encoding::named(call.str("encoding")?)?.decode(bytes))
}

fn digest(call: &Call, algorithm: &str) -> Result<Value> {
    let bytes = bytes_of(&call.input);
    Ok(match algorithm.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
        "md5" => hex::encode(md5::Md5::digest(bytes)),
        "sha1" => hex::encode(sha1::Sha1::digest(bytes)),
        "sha224" => hex::encode(sha2::Sha224::digest(bytes)),
        "sha256" => hex::encode(sha2::Sha256::digest(bytes)),
        "sha384" => hex::encode(sha2::Sha384::digest(bytes)),
        "sha512" => hex::encode(sha2::Sha512::digest(bytes)),
        "sha512224" => hex::encode(sha2::Sha512_224::digest(bytes)),
        "sha512256" => hex::encode(sha2::Sha512_256::digest(bytes)),
        "sha3224" => hex::encode(sha3::Sha3_224::digest(bytes)),
        "sha3256" => hex::encode(sha3::Sha3_256::digest(bytes)),
        "sha3384" => hex::encode(sha3::Sha3_384::digest(bytes)),
        "sha3512" => hex::encode(sha3::Sha3_512::digest(bytes)),
        "blake2b" | "blake2b512" => hex::encode(blake2::Blake2b512::digest(bytes)),
        "blake2s" | "blake2s256" => hex::encode(blake2::Blake2s256::digest(bytes)),
        _ => {
            return Err(Diagnostic::new(format!("the digest `{algorithm}` is not supported"))
                .hint("use one such as `md5`, `sha1`, `sha256`, `sha512`, `sha3_256` or `blake2b`"));
        }
    }
    .into())
}

fn to_uuid(call: &Call) -> Result<Value> {
    let namespace =
        Uuid::parse_str(call.str("namespace")?).map_err(|_| Diagnostic::new("`namespace` is not a UUID"))?;
    Ok(Uuid::new_v5(&namespace, &bytes_of(&call.input)).to_string().into())
}

fn secret(call: &Call) -> Result<Secret> {
    Ok(Secret { label: call.str("vault_id")?.into(), password: call.str("secret")?.into() })
}

fn encrypt(call: &Call) -> Result<Value> {
    let salt = call.given("salt").map(bytes_of);
    let text = secret(call)?.encrypt(call.input_str()?.as_bytes(), salt.as_deref())?;
    Ok(if call.flag("wrap_object") { Value::Encrypted(text.into()) } else { text.into() })
}

fn decrypt(call: &Call) -> Result<Value> {
    let text = if let Value::Encrypted(text) = &call.input { text } else { call.input_str()? };
    if !vault::is_encrypted(text.as_bytes()) {
        return Ok(call.input.clone());
    }
    Vault::new(vec![secret(call)?], false).decrypt(text.as_bytes()).map(text_or_bytes)
}
