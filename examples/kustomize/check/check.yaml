apiVersion: towline.dev/v1
kind: Check
metadata:
  name: tunnel
  annotations:
    config.kubernetes.io/function: "exec: {path: towline, args: [fn]}"
spec:
  deny: warnings
