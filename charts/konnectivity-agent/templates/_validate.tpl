{{/* What values.schema.json cannot say: rules between values, and about the cluster. */}}
{{- define "konnectivity-agent.validate" -}}
{{- $values := .Values }}
{{- if and $values.leases.enabled (semverCompare "<0.31.0" $values.proxyVersion) }}
{{- fail (printf "proxy %s cannot count leases: use proxyVersion v0.31.0 or later, or leases.enabled=false" $values.proxyVersion) }}
{{- end }}
{{- if and (include "konnectivity-agent.leaseFlags" .) (has $values.proxyVersion (list "v0.31.0" "v0.31.2")) }}
{{- fail (printf "proxy %s cannot change leases.namespace or leases.label: use proxyVersion v0.31.3 or later" $values.proxyVersion) }}
{{- end }}
{{- if eq (int $values.healthPort) (int $values.adminPort) }}
{{- fail "healthPort and adminPort are the same: give each a port of its own" }}
{{- end }}
{{- with $values.securityContext }}
{{- if and .runAsNonRoot (eq (toString .runAsUser) "0") }}
{{- fail "securityContext has runAsUser 0 and runAsNonRoot: set securityContext.runAsNonRoot=false" }}
{{- end }}
{{- end }}

{{- /* Without a cluster, lookup finds no kube-system either. A parent chart may make the namespace itself. */}}
{{- $exists := list .Release.Namespace "kube-system" }}
{{- if not (or (has $values.namespace $exists) (contains "/charts/" .Template.BasePath)) }}
{{- if and (lookup "v1" "Namespace" "" "kube-system") (not (lookup "v1" "Namespace" "" $values.namespace)) }}
{{- fail (printf "the agents' namespace %s does not exist: install with -n %s --create-namespace" $values.namespace $values.namespace) }}
{{- end }}
{{- end }}
{{- end }}
