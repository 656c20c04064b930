//! Internal to towline: Go templates and the Sprig functions.
