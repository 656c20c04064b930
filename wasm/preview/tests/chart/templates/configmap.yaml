apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.configName | default "settings" | quote }}
data:
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  greeting: {{ tpl .Values.greeting . | quote }}
