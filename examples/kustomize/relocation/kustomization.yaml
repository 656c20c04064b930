# Points every image at a mirror.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../placement
transformers:
  - relocation.yaml
