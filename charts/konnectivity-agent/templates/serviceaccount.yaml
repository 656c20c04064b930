{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Values.serviceAccount.name | quote }}
  namespace: {{ .Values.namespace | quote }}
  {{- include "konnectivity-agent.metadata" (list .) | nindent 2 }}
{{- end }}
