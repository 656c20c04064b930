//! Operations on any chart.

pub(crate) mod diff;
pub(crate) mod explain;
mod load;
pub mod oci;
mod online;
mod package;
mod show;
mod source;
mod template;
mod values;
mod versions;
mod warnings;

pub use diff::{Diff, DiffRequest};
pub use explain::{ComputedValues, ExplainRequest, Explanation};
pub use load::{explain_not_an_archive, load, read_files};
pub use online::Online;
pub use package::PackageOptions;
pub use show::{Section, select_values, show};
pub use source::{ChartSource, Fetcher, Offline};
pub use template::{Release, TemplateRequest};
pub use towline_chart::Limits;
pub use values::ValueSources;
pub use versions::{newest_tag, skipped_tag_warning, version_warning};
pub use warnings::packaging_warnings;
