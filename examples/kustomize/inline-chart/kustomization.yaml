# A chart that stands in the config itself, as it must in WebAssembly.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
generators:
  - chart.yaml
