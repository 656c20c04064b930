apiVersion: towline.dev/v1
kind: HelmChart
metadata:
  name: teams
  annotations:
    config.kubernetes.io/function: "exec: {path: towline, args: [fn]}"
spec:
  values:
    teams: [shop, search]
  files:
    Chart.yaml: |
      apiVersion: v2
      name: namespaces
      version: 1.0.0
    templates/namespaces.yaml: |
      {{- range .Values.teams }}
      ---
      apiVersion: v1
      kind: Namespace
      metadata:
        name: team-{{ . }}
      {{- end }}
