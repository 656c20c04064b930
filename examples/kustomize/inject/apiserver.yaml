apiVersion: apps/v1
kind: Deployment
metadata:
  name: apiserver
  namespace: roma
spec:
  replicas: 2
  selector:
    matchLabels:
      app: apiserver
  template:
    metadata:
      labels:
        app: apiserver
    spec:
      containers:
        - name: apiserver
          image: registry.k8s.io/kube-apiserver:v1.34.3
          command:
            - kube-apiserver
            - --etcd-servers=https://etcd:2379
            - --audit-policy-file=/etc/audit/policy.yaml
            - --service-account-issuer=https://kubernetes.default.svc
          volumeMounts:
            - name: audit-policy
              mountPath: /etc/audit
      volumes:
        - name: audit-policy
          configMap:
            name: audit-policy
