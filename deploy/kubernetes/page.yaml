# One pod, since the page reads what `sink parquet` and `analyse` keep in their state folder.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tidings-page
spec:
  replicas: 1
  serviceName: tidings-page
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: tidings
      app.kubernetes.io/component: page
  template:
    metadata:
      labels: *labels
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464" # the sink's; `analyse` has 9465
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named tidings-* would add TIDINGS_* variables
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        # The workers have no readiness probe, since the page should stay reachable while Kafka is away.
        - name: sink-parquet
          image: tidings
          args: [sink, parquet]
          envFrom: &settings
            - configMapRef: { name: tidings }
            - secretRef: { name: tidings }
          ports:
            - { name: metrics, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts: &folders
            - { name: state, mountPath: /data }
            - { name: temporary, mountPath: /tmp }
        - name: analyse
          image: tidings
          args: [analyse, --listen, "0.0.0.0:9465"]
          envFrom: *settings
          ports:
            - { name: more-metrics, containerPort: 9465 }
          startupProbe:
            httpGet: { path: /healthz, port: more-metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: more-metrics }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext: *confined
          volumeMounts: *folders
        - name: serve
          image: tidings
          args: [serve, --host, 0.0.0.0, --threads, "1"]
          envFrom: *settings
          ports:
            - { name: page, containerPort: 8642 }
          readinessProbe:
            httpGet: { path: /, port: page }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext: *confined
          volumeMounts: *folders
      volumes:
        - { name: temporary, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 50Gi }
