//! The KRM function.
