//! The manifest filters.
