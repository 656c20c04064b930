//! Internal to towline: anyone's Kubernetes objects.
