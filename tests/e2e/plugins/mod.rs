//! towline inside Helm and kustomize, and Helm's provenance files.

mod keys;
mod provenance;
