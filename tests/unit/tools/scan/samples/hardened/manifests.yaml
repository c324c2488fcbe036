apiVersion: apps/v1
kind: Deployment
metadata: {name: agent}
spec:
  template:
    spec:
      hostNetwork: false
      automountServiceAccountToken: false
      securityContext:
        runAsUser: 0
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: registry.example.com:5000/agent:1.4
          args: ["--token=$(SERVICE_TOKEN)", "--token-file", "/run/token", "--tls-secret=agent-tls"]
          env:
            - name: SERVICE_TOKEN
              valueFrom: {secretKeyRef: {name: keys, key: token}}
          ports: [{containerPort: 9222}]
          securityContext:
            runAsUser: 1000
            privileged: false
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: work, mountPath: /}]
      volumes: [{name: work, emptyDir: {}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: agents.example.com}
spec:
  schema:
    properties:
      hostNetwork: {type: boolean, default: true}
      containers: {type: array}
---
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata: {name: allowed}
spec: {hostNetwork: true}
