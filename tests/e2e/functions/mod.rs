//! Go templates and Sprig, against Helm.

mod certificates;
mod combinations;
mod errors;
mod limits;
mod oracle;
mod written;
