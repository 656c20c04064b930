//! Checking and importing manifests, and reading logs.
