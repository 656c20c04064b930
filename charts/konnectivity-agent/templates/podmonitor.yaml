{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "konnectivity-agent.fullname" . | quote }}
  namespace: {{ .Values.namespace | quote }}
  {{- include "konnectivity-agent.metadata" (list . .Values.podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "konnectivity-agent.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: health
      path: /metrics
      {{- with .Values.podMonitor.interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
