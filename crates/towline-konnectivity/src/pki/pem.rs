//! PEM blocks, in files that may hold several and other text between them.

use ::pem::{EncodeConfig, LineEnding, Pem};

/// Each block's label and bytes; none if a block is damaged.
pub(super) fn blocks(text: &str) -> Vec<(String, Vec<u8>)> {
    let blocks = ::pem::parse_many(text).unwrap_or_default();
    blocks.into_iter().map(|block| (block.tag().to_owned(), block.into_contents())).collect()
}

pub(super) fn encode(label: &str, der: &[u8]) -> String {
    ::pem::encode_config(&Pem::new(label, der), EncodeConfig::new().set_line_ending(LineEnding::LF))
}
