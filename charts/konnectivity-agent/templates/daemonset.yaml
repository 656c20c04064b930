{{- if eq .Values.kind "DaemonSet" }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "konnectivity-agent.fullname" . | quote }}
  namespace: {{ .Values.namespace | quote }}
  {{- include "konnectivity-agent.metadata" (list .) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "konnectivity-agent.selector" . | nindent 6 }}
  updateStrategy:
    {{- with .Values.updateStrategy }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
      {{- if include "konnectivity-agent.kubernetesFrom" (list . "1.22") }}
      maxSurge: 0
      {{- end }}
    {{- end }}
  template:
    {{- include "konnectivity-agent.pod" . | nindent 4 }}
{{- end }}
