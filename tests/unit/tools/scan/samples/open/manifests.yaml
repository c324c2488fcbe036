apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  jobTemplate:
    spec:
      template:
        metadata:
          annotations:
            container.apparmor.security.beta.kubernetes.io/agent: unconfined  # finds: confinement-off
        spec:
          hostNetwork: true  # finds: host-network
          hostPID: true  # finds: host-namespace
          automountServiceAccountToken: true  # finds: cluster-token
          securityContext:
            runAsUser: 0  # finds: root-user
          initContainers:
            - name: prepare
              image: busybox:latest  # finds: unpinned-image
              securityContext:
                privileged: true  # finds: privileged
          containers:
            - name: agent
              image: example/agent:1.4
              args: ["--api-key", "made-up-CANARY-0006"]  # finds: secret-in-file
              env:
                - name: SERVICE_TOKEN
                  value: made-up-CANARY-0007  # finds: secret-in-file
              ports:
                - {containerPort: 5900, hostPort: 5900}  # finds: control-port
              securityContext:
                allowPrivilegeEscalation: true  # finds: can-become-root
                capabilities: {add: [ALL]}  # finds: dangerous-capability
                seccompProfile: {type: Unconfined}  # finds: confinement-off
              volumeMounts:
                - {name: engine, mountPath: /engine, readOnly: true}
                - {name: data, mountPath: /data}
          volumes:
            - name: engine
              hostPath: {path: /run/containerd/containerd.sock}  # finds: runtime-socket
            - name: data
              hostPath: {path: /data}  # finds: shared-directory
---
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Secret
    metadata: {name: keys}
    data:
      password: bWFkZS11cC1DQU5BUlktMDAwOA==  # finds: secret-in-file
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: agent}
    roleRef: {kind: ClusterRole, name: cluster-admin}  # finds: cluster-admin
