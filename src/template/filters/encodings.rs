//! Base64, digests, UUIDs and vaults.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig, general_purpose};
use sha2::Digest;
use uuid::Uuid;

use crate::diagnostic::{Diagnostic, Result};
use crate::pycompat::Encoding;
use crate::template::function::{Call, Function};
use crate::value::{Value, to_bytes, to_text};
use crate::vault::{self, Secret, Vault};

pub const FILTERS: &[Function] = &[
    Function::new("b64decode", "encoding='utf-8', urlsafe=False", "Decodes base64", decode_base64),
    Function::new("b64encode", "encoding='utf-8', urlsafe=False", "Encodes as base64", encode_base64),
    Function::new(
        "hash",
        "hashtype='sha1'",
        "The MD5, SHA-1, SHA-2, SHA-3 or BLAKE2 digest, in hexadecimal",
        |call| digest(call, call.str("hashtype")?),
    ),
    Function::new("md5", "", "The MD5 digest", |call| digest(call, "md5")),
    Function::new("sha1", "", "The SHA-1 digest", |call| digest(call, "sha1")).alias(&["checksum"]),
    Function::new(
        "to_uuid",
        "namespace='361E6D51-FAEC-444A-9079-341386DA8E2E'",
        "The version 5 UUID of a name",
        to_uuid,
    ),
    Function::new("unvault", "secret, vault_id='filter_default'", "Decrypts a vault", decrypt),
    Function::new(
        "vault",
        "secret, salt=None, vault_id='filter_default', wrap_object=False",
        "Encrypts as a vault",
        encrypt,
    ),
];

fn encoding(call: &Call) -> Result<Encoding> {
    Encoding::named(call.str("encoding")?).map(Encoding::keeping_stray_bytes)
}

fn encode_base64(call: &Call) -> Result<Value> {
    let bytes = match &call.input {
        Value::Bytes(bytes) => bytes.to_vec(),
        other => encoding(call)?.encode(&other.to_text())?,
    };
    Ok(if call.flag("urlsafe") { general_purpose::URL_SAFE } else { general_purpose::STANDARD }
        .encode(bytes)
        .into())
}

/// As in Python, other characters are skipped, and the data ends at its padding.
fn decode_base64(call: &Call) -> Result<Value> {
    let is_urlsafe = call.flag("urlsafe");
    let (mut digits, mut padding) = (Vec::new(), 0);
    for byte in call.input.encoded() {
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
    encoding(call)?.decode(&bytes).map(Value::from)
}

fn digest(call: &Call, algorithm: &str) -> Result<Value> {
    let bytes = call.input.encoded();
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
    Ok(Uuid::new_v5(&namespace, &call.input.encoded()).to_string().into())
}

fn secret(call: &Call) -> Result<Secret> {
    Ok(Secret { label: call.str("vault_id")?.into(), password: to_bytes(call.str("secret")?).into_owned() })
}

fn encrypt(call: &Call) -> Result<Value> {
    let salt = call.given("salt").map(Value::encoded);
    let plain = match &call.input {
        Value::Bytes(bytes) => bytes.to_vec(),
        _ => to_bytes(call.input_str()?).into_owned(),
    };
    let text = secret(call)?.encrypt(&plain, salt.as_deref())?;
    Ok(if call.flag("wrap_object") { Value::Encrypted(text.into()) } else { text.into() })
}

fn decrypt(call: &Call) -> Result<Value> {
    let text = if let Value::Encrypted(text) = &call.input { text } else { call.input_str()? };
    if !vault::is_encrypted(text.as_bytes()) {
        return Ok(call.input.clone());
    }
    Vault::new(vec![secret(call)?], false).decrypt(text.as_bytes()).map(|plain| to_text(&plain).into())
}
