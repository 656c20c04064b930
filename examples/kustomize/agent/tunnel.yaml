apiVersion: towline.dev/v1
kind: Tunnel
metadata:
  name: roma
  annotations:
    config.kubernetes.io/function: "exec: {path: towline, args: [fn]}"
spec:
  kubernetesVersion: "1.34" # in quotes, or kustomize would turn 1.30 into 1.3
  endpoint:
    host: 192.0.2.10
  server:
    count: 2 # the replicas of the API server
  agent:
    kind: Deployment
