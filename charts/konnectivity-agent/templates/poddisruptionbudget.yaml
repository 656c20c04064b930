{{- /* Agents are all unready while the server is down. Before 1.27 a budget would then block every drain. */}}
{{- $evictsUnready := include "konnectivity-agent.kubernetesFrom" (list . "1.27") }}
{{- $cannotBlock := or $evictsUnready (not (include "konnectivity-agent.hasReadiness" .)) }}
{{- if and (eq .Values.kind "Deployment") .Values.podDisruptionBudget.enabled $cannotBlock }}
apiVersion: policy/{{ if include "konnectivity-agent.kubernetesFrom" (list . "1.21") }}v1{{ else }}v1beta1{{ end }}
kind: PodDisruptionBudget
metadata:
  name: {{ include "konnectivity-agent.fullname" . | quote }}
  namespace: {{ .Values.namespace | quote }}
  {{- include "konnectivity-agent.metadata" (list .) | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if $evictsUnready }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels:
      {{- include "konnectivity-agent.selector" . | nindent 6 }}
{{- end }}
