//! Operations on any chart.
