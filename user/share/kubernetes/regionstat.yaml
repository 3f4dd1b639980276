# Build the image from ../container/Containerfile, push it, and name it below.
# The namespace must admit privileged pods. After a change of the ConfigMap:
#   kubectl rollout restart daemonset/regionstat
apiVersion: v1
kind: ConfigMap
metadata:
  name: regionstat
data:
  serve.ini: |
    listen = :9780

    [node]
    all = yes
    labels = unit, container, pod

    ;[redis]
    ;comm = redis-server
    ;region = *Command
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: regionstat
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: regionstat
  template:
    metadata:
      labels:
        app.kubernetes.io/name: regionstat
      annotations:
        # Scrape with honor_labels, or `pod` and `container` become exported_pod and so on.
        prometheus.io/scrape: "true"
        prometheus.io/port: "9780"
        # The default profile forbids reading the mappings of processes outside it.
        container.apparmor.security.beta.kubernetes.io/regionstat: unconfined
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: regionstat
          image: regionstat:0.1.0
          args: [serve, --config, /etc/regionstat/serve.ini]
          ports:
            - {name: metrics, containerPort: 9780}
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          # No CPU limit: a throttled worker would be late to take hot probes out.
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              # Where the kernel gives perf events only to SYS_ADMIN, as Debian's does, add it.
              add: [BPF, PERFMON, DAC_READ_SEARCH, SYS_PTRACE, CHECKPOINT_RESTORE, LEASE]
          volumeMounts:
            - {name: config, mountPath: /etc/regionstat, readOnly: true}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
      volumes:
        - name: config
          configMap: {name: regionstat}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
