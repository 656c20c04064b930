# The one Tunnel, as a base that both ends name.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - tunnel.yaml
