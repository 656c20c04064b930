//! The data that the browser preview displays.
//!
//! The npm package exposes these types. A test generates their TypeScript declarations.

mod attachment;
mod changes;
mod chart;
mod diagram;
mod fields;
mod help;
mod inspection;
mod objects;
mod open;
mod outcome;
mod release;
#[cfg(test)]
mod tests;
mod tunnel;
mod workbench;

pub use attachment::{Attachment, AttachmentRequest};
pub use changes::diff_objects;
pub use chart::ChartPreview;
pub use fields::tunnel_fields;
pub use inspection::check_manifests;
pub use open::recognise;
pub use outcome::Outcome;
pub use release::Release;
use towline_diagnostic::{Result, Source};
pub use tunnel::{TunnelOptions, package_tunnel, preview_tunnel};
pub use workbench::{ChartInput, LintInput, ValueFlags, Workbench, agent_chart};

/// The size limit of an editor's text, which is parsed again after each edit.
const MAX_TEXT_BYTES: u64 = 16 << 20;

/// Wraps an editor's text. The page uses `name` to map diagnostics back to the editor.
fn editor_text(name: &str, text: &str) -> Result<Source> {
    if text.len() as u64 > MAX_TEXT_BYTES {
        let error = crate::input::too_large(name.as_ref(), MAX_TEXT_BYTES);
        return Err(error.with_help("the command line accepts larger files"));
    }
    Ok(Source::new(name, text))
}
