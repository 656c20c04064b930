//! Registries, layouts and bundles.
