//! Go templates and Sprig, against Helm.
