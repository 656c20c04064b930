//! Packaging and rendering any chart, against Helm.
