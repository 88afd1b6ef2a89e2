apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidings-sink-redis
spec:
  replicas: 1
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: tidings
      app.kubernetes.io/component: sink-redis
  template:
    metadata:
      labels: *labels
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named tidings-* would add TIDINGS_* variables
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: sink-redis
          image: tidings
          args: [sink, redis]
          envFrom:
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
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: temporary, mountPath: /tmp }
      volumes:
        - { name: temporary, emptyDir: {} }
