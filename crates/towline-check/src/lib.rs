//! Internal to towline: finds what breaks a Konnectivity tunnel.
