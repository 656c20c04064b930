//! Internal to towline: a Helm chart in memory.
