//! The WebAssembly module inside Helm and kustomize.
