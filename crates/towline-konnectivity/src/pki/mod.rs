//! The certificates and the kubeconfig that a tunnel needs.
