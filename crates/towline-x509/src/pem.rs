//! Reads and writes PEM.
//!
//! The `pem` crate is stricter than Go: it rejects a whole file for one malformed block, or for a blank line in one.

use base64::prelude::{BASE64_STANDARD, Engine as _};

/// The label of an X.509 certificate.
pub const CERTIFICATE: &str = "CERTIFICATE";

/// One decoded PEM block.
pub struct Block<'a> {
    /// The text after `BEGIN`, such as `EC PRIVATE KEY`.
    pub label: &'a str,
    /// The decoded body, usually DER.
    pub contents: Vec<u8>,
}

/// Decodes the blocks in `text`, ignoring headers, whitespace, surrounding text and malformed blocks.
pub fn blocks(text: &str) -> impl Iterator<Item = Block<'_>> {
    text.split("-----BEGIN ").skip(1).filter_map(|block| {
        let (label, rest) = block.split_once("-----")?;
        let (body, _) = rest.split_once(&format!("-----END {label}-----"))?;
        let lines = body.lines().filter(|line| !line.contains(':'));
        let base64: String = lines.flat_map(str::split_whitespace).collect();
        Some(Block { label, contents: BASE64_STANDARD.decode(base64).ok()? })
    })
}

/// The DER of each certificate in `text`.
pub fn certificates(text: &str) -> impl Iterator<Item = Vec<u8>> {
    blocks(text).filter(|block| block.label == CERTIFICATE).map(|block| block.contents)
}

/// The private keys in `text`, of any type and format, and whether or not they are encrypted.
pub fn private_keys(text: &str) -> impl Iterator<Item = Block<'_>> {
    blocks(text).filter(|block| block.label.ends_with("PRIVATE KEY"))
}

/// Encodes one block as Go and OpenSSL do, with 64 characters per line.
pub fn encode(label: &str, contents: &[u8]) -> String {
    let body: String =
        contents.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{body}-----END {label}-----\n")
}
