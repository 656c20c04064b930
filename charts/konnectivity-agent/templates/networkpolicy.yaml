{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "konnectivity-agent.fullname" . | quote }}
  namespace: {{ .Values.namespace | quote }}
  {{- include "konnectivity-agent.metadata" (list .) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "konnectivity-agent.selector" . | nindent 6 }}
  policyTypes:
    - Ingress
    - Egress
  ingress:
    - ports:
        - port: {{ int .Values.healthPort }}
          protocol: TCP
      {{- with .Values.networkPolicy.from }}
      from:
        {{- include "konnectivity-agent.yaml" . | nindent 8 }}
      {{- end }}
  egress:
    - {}
{{- end }}
