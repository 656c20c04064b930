apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-shop
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ required "replicas must be set" .Values.replicas }}
  template:
    spec:
      containers:
        - name: shop
          image: {{ .Values.image | quote }}
