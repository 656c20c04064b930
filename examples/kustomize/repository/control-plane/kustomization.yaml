# For the cluster that runs the API server. As a transformer, the Tunnel injects its server.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - apiserver.yaml
transformers:
  - ../tunnel
