//! The exact text that Helm writes for a value.
