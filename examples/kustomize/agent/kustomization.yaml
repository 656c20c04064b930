# The agents of a Tunnel, for the cluster that they run in.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
generators:
  - tunnel.yaml
