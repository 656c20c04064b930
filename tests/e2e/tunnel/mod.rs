//! From a Tunnel file to an installed chart.
