{{/* No node has the label that a paused DaemonSet asks for. */}}
{{- define "konnectivity-agent.nodeSelector" -}}
{{- $selector := deepCopy (.Values.nodeSelector | default dict) }}
{{- if and .Values.paused (eq .Values.kind "DaemonSet") }}
{{- $_ := set $selector "towline.dev/paused" "true" }}
{{- end }}
{{- with $selector }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* A DaemonSet's agent stays whatever befalls its node. A Deployment's must be evicted, to start again elsewhere. */}}
{{- define "konnectivity-agent.tolerations" -}}
{{- if kindIs "slice" .Values.tolerations -}}
{{- with .Values.tolerations }}{{ include "konnectivity-agent.yaml" . }}{{ end }}
{{- else if eq .Values.kind "DaemonSet" -}}
- operator: Exists
{{- else -}}
- key: CriticalAddonsOnly
  operator: Exists
{{- if .Values.hostNetwork }}
{{- range list "not-ready" "network-unavailable" }}
- key: node.kubernetes.io/{{ . }}
  operator: Exists
  effect: NoSchedule
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "konnectivity-agent.affinity" -}}
{{- $affinity := deepCopy (.Values.affinity | default dict) }}

{{- $shunned := list }}
{{- $controlPlane := ternary "node-role.kubernetes.io/control-plane" "" (eq (toString .Values.excludeControlPlane) "true") }}
{{- range compact (list .Values.optOutLabel $controlPlane) }}
{{- $shunned = append $shunned (dict "key" . "operator" "DoesNotExist") }}
{{- end }}

{{- /* Terms are alternatives, so each one must shun those nodes. */}}
{{- if $shunned }}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
{{- $nodeAffinity := $affinity.nodeAffinity | default dict }}
{{- $terms := (get $nodeAffinity $required | default dict).nodeSelectorTerms | default (list dict) }}
{{- range $terms }}
{{- $_ := set . "matchExpressions" (concat (.matchExpressions | default list) $shunned) }}
{{- end }}
{{- $_ := set $nodeAffinity $required (dict "nodeSelectorTerms" $terms) }}
{{- $_ := set $affinity "nodeAffinity" $nodeAffinity }}
{{- end }}

{{- if and (eq .Values.kind "Deployment") (not (hasKey $affinity "podAntiAffinity")) }}
{{- $_ := set $affinity "podAntiAffinity" (include "konnectivity-agent.apart" . | fromYaml) }}
{{- end }}
{{- with $affinity }}{{ include "konnectivity-agent.yaml" . }}{{ end }}
{{- end }}

{{- define "konnectivity-agent.apart" -}}
preferredDuringSchedulingIgnoredDuringExecution:
  - weight: 100
    podAffinityTerm:
      topologyKey: kubernetes.io/hostname
      labelSelector:
        matchLabels:
          {{- include "konnectivity-agent.selector" . | nindent 10 }}
{{- end }}

{{/* The node's DNS works while the cluster's is down, but knows no Service. */}}
{{- define "konnectivity-agent.dnsPolicy" -}}
{{- if .Values.dnsPolicy }}
{{- .Values.dnsPolicy }}
{{- else if not (regexMatch "^[^.]+\\.[^.]+\\.svc(\\.|$)" .Values.endpoint.host) -}}
Default
{{- else if .Values.hostNetwork -}}
ClusterFirstWithHostNet
{{- else -}}
ClusterFirst
{{- end }}
{{- end }}
