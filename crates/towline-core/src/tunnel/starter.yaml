# Both ends of a Konnectivity tunnel. `towline build` makes the agents' chart and the server's files from it.
# What is commented out shows a default. `towline schema` describes every field, for your editor too.
apiVersion: towline.dev/v1
kind: Tunnel
metadata:
  name: example
spec:
  # The cluster's version. It chooses the proxy release of both ends, unless `version` names one.
  kubernetesVersion: "1.34"

  # What agents dial: a name, an IPv4 or an IPv6 address that leads to the server.
  endpoint:
    host: tunnel.example.com
    port: 8132

  # protocol: GRPC      # or HTTPConnect
  # transport: UDS      # or TCP, which needs HTTPConnect
  # agentAuth: Token    # or MutualTLS
  # routing: Any        # or NodeFirst: a node's own agent, else any
  # keepalive: 60s
  # imageRegistry: registry.k8s.io

  # For a hosted control plane, also give the API server's `namespace` here, so that the Secrets land beside it.
  server:
    # count: 1          # one for each API server, or Leases to have agents count them

    # Sidecar for a hosted control plane, StaticPod for kubeadm, or Deployment, which needs TCP.
    placement: Sidecar

  # Values of the chart konnectivity-agent.
  agent:
    # namespace: kube-system
    # hostNetwork: false

    # DaemonSet for an agent on every node, or Deployment for two that serve the whole cluster.
    kind: DaemonSet
