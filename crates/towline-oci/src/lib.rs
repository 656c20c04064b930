//! Internal to towline: OCI stores, the copy between them, and signatures.
