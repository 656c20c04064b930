# For CI, not to apply: holds both ends against each other, with whatever patches they have.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cluster
  - control-plane
validators:
  - check.yaml
