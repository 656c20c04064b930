apiVersion: towline.dev/v1
kind: Tunnel
metadata:
  name: roma
  annotations:
    config.kubernetes.io/function: "exec: {path: towline, args: [fn]}"
    towline.dev/output: server
spec:
  kubernetesVersion: "1.34"
  endpoint:
    host: 192.0.2.10
  protocol: HTTPConnect
  transport: TCP
  server:
    placement: Deployment
    namespace: roma
