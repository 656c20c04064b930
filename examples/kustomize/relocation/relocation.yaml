apiVersion: towline.dev/v1
kind: Relocation
metadata:
  name: mirror
  annotations:
    config.kubernetes.io/function: "exec: {path: towline, args: [fn]}"
spec:
  prefix: oci://mirror.example.com/apps
