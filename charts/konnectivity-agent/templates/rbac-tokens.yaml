{{- /* The server asks the API server whose token an agent shows. That takes less than system:auth-delegator. */}}
{{- if and .Values.rbac.create (eq .Values.agentAuth "Token") }}
{{- $name := printf "%s:%s:token-review" .Values.namespace (include "konnectivity-agent.fullname" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $name }}
  {{- include "konnectivity-agent.metadata" (list .) | nindent 2 }}
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $name }}
  {{- include "konnectivity-agent.metadata" (list .) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ quote $name }}
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: {{ include "konnectivity-agent.text" .Values.rbac.serverUser }}
{{- end }}
