//! Grafting the server into an API server's manifests, and taking it out again.
