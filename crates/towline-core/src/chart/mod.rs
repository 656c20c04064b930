//! Operations on any chart.

mod flags;
mod load;
mod package;
mod secrets;
mod template;

pub use flags::{ReleaseArgs, ValueArgs};
pub use load::load;
pub use package::PackageArgs;
pub use secrets::packaging_warnings;
pub use template::TemplateArgs;
