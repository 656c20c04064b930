apiVersion: towline.dev/v1
kind: Placement
metadata:
  name: off-the-ingress-nodes
  annotations:
    config.kubernetes.io/function: "exec: {path: towline, args: [fn]}"
spec:
  action: exclude # or pause, resume, convert; the other fields are that command's flags
  name: node-monitor
  label: agentpool=ingress
