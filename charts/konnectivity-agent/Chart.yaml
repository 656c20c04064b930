apiVersion: v2
name: konnectivity-agent
description: The Konnectivity agent, through which kube-apiserver reaches kubelets and webhooks that it has no route to
type: application
version: 0.1.0
appVersion: v0.36.0
kubeVersion: ">=1.18.0-0"
keywords:
  - konnectivity
  - apiserver-network-proxy
  - hosted-control-plane
sources:
  - https://github.com/kubernetes-sigs/apiserver-network-proxy
icon: data:image/svg+xml,%3Csvg%20xmlns='http://www.w3.org/2000/svg'%20viewBox='0%200%2016%2016'%3E%3Cpath%20d='M1%2014V8a7%207%200%200%201%2014%200v6h-3V8a4%204%200%200%200-8%200v6z'%20fill='%23326ce5'/%3E%3C/svg%3E
annotations:
  artifacthub.io/license: Apache-2.0
