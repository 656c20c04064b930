{{- /* Each server keeps a lease and removes those that have expired. Agents count them. */}}
{{- if and .Values.rbac.create .Values.leases.enabled }}
{{- $server := dict "apiGroup" "rbac.authorization.k8s.io" "kind" "User" "name" .Values.rbac.serverUser }}
{{- $agent := dict "kind" "ServiceAccount" "name" .Values.serviceAccount.name "namespace" .Values.namespace }}
{{- $grants := dict
  "keep-leases" (dict "subject" $server "verbs" (list "get" "list" "create" "update" "delete"))
  "count-leases" (dict "subject" $agent "verbs" (list "list" "watch"))
}}
{{- range $purpose, $grant := $grants }}
{{- $name := printf "%s:%s:%s" $.Values.namespace (include "konnectivity-agent.fullname" $) $purpose }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $name }}
  namespace: {{ $.Values.leases.namespace | quote }}
  {{- include "konnectivity-agent.metadata" (list $) | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [{{ join ", " $grant.verbs }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $name }}
  namespace: {{ $.Values.leases.namespace | quote }}
  {{- include "konnectivity-agent.metadata" (list $) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ quote $name }}
subjects:
  {{- include "konnectivity-agent.yaml" (list $grant.subject) | nindent 2 }}
{{- end }}
{{- end }}
