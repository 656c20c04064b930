//! Helm's built-in objects, with the Go types that templates can observe.

mod capabilities;
mod chart;
mod files;
mod glob;
mod values;

pub use capabilities::KubeVersion;
pub(crate) use capabilities::capabilities;
pub(crate) use chart::chart;
pub(crate) use files::files;
use towline_template::{Map, Value};
pub(crate) use values::{VALUES, table, value_at};

use crate::RenderOptions;

/// `.Release`
pub(crate) fn release(options: &RenderOptions) -> Value {
    Map::from_iter([
        ("Name", Value::from(options.release_name.as_str())),
        ("Namespace", options.namespace.as_str().into()),
        ("IsUpgrade", options.is_upgrade.into()),
        ("IsInstall", (!options.is_upgrade).into()),
        ("Revision", Value::Int(1)),
        ("Service", "Helm".into()),
    ])
    .into()
}
