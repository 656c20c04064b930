apiVersion: towline.dev/v1
kind: Tunnel
metadata:
  name: roma
  annotations:
    config.kubernetes.io/function: "exec: {path: towline, args: [fn]}"
spec:
  kubernetesVersion: "1.34"
  endpoint:
    host: tunnel.example.com
  server:
    namespace: roma
