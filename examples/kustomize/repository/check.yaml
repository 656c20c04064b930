apiVersion: towline.dev/v1
kind: Check
metadata:
  name: tunnel
  annotations:
    config.kubernetes.io/function: "exec: {path: towline, args: [fn]}"
    towline.dev/role: validator # needed in WebAssembly, which cannot read the kustomization
spec:
  deny: warnings
