# Keeps a node agent off some nodes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - daemonset.yaml
transformers:
  - placement.yaml
