//! All that the browser preview shows, as plain data. The page only draws it.
//!
//! These types are also those of the npm package: a test generates their TypeScript from them.

mod changes;
mod chart;
mod diagram;
mod fields;
mod inspection;
mod objects;
mod open;
mod outcome;
#[cfg(test)]
mod tests;
mod tunnel;

pub use chart::{ChartPreview, Release};
pub use fields::tunnel_fields;
pub use inspection::check_manifests;
pub use open::{Attachment, recognise};
pub use outcome::Outcome;
use towline_diagnostic::{Result, Source};
pub use tunnel::{package_tunnel, preview_tunnel};

/// The most text that an editor of the page takes. All of it is read again at each edit.
const MAX_TEXT_BYTES: u64 = 16 << 20;

/// The text of one of the page's editors, under the name by which the page knows that editor.
fn editor_text(name: &str, text: &str) -> Result<Source> {
    if text.len() as u64 > MAX_TEXT_BYTES {
        let error = crate::input::too_large(name.as_ref(), MAX_TEXT_BYTES);
        return Err(error.with_help("the command line takes larger files"));
    }
    Ok(Source::new(name, text))
}
