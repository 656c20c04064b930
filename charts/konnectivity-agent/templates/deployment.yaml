{{- if eq .Values.kind "Deployment" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "konnectivity-agent.fullname" . | quote }}
  namespace: {{ .Values.namespace | quote }}
  {{- include "konnectivity-agent.metadata" (list .) | nindent 2 }}
spec:
  replicas: {{ if .Values.paused }}0{{ else }}{{ int .Values.replicas }}{{ end }}
  selector:
    matchLabels:
      {{- include "konnectivity-agent.selector" . | nindent 6 }}
  strategy:
    {{- with .Values.updateStrategy }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
      {{- /* On the host's network, a new agent cannot take its ports until the old one is gone. */}}
      maxSurge: {{ if .Values.hostNetwork }}0{{ else }}1{{ end }}
    {{- end }}
  template:
    {{- include "konnectivity-agent.pod" . | nindent 4 }}
{{- end }}
