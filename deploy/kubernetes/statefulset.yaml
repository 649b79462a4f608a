apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: keepup
  labels: {app.kubernetes.io/name: keepup}
spec:
  # Read docs/scale.md before running two.
  replicas: 1
  serviceName: keepup
  # Otherwise a replica that cannot reach Kafka keeps the next from being made.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: keepup}
  template:
    metadata:
      labels: {app.kubernetes.io/name: keepup}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: keepup}
      containers:
        - name: keepup
          # Build deploy/Dockerfile, push it to your registry, and name it here.
          image: keepup:local
          args:
            - serve
            - --config=/etc/keepup/keepup.yaml
            - --data-dir=/data/keepup-data
            - --listen=:9470
            - --web-config-file=/etc/keepup-web/web.yaml
            - --json
          ports:
            - {name: http, containerPort: 9470}
          # The probes need no password. If web.yaml turns TLS on, add scheme: HTTPS to each.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          # With the volume below, enough for 500 groups of 10 partitions. docs/scale.md covers more.
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/keepup, readOnly: true}
            - {name: web, mountPath: /etc/keepup-web, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: keepup}
              - secret: {name: keepup, optional: true}
        # The pod does not start until this Secret holds the passwords, as web.yaml. docs/install.md shows how to make it.
        - name: web
          secret: {secretName: keepup-web, defaultMode: 0440}
  volumeClaimTemplates:
    # It must be block storage: SQLite's write-ahead log does not work on a network file system.
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
