apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: tidings-infer
spec:
  scaleTargetRef:
    name: tidings-infer
  minReplicaCount: 1
  maxReplicaCount: 12 # one for each partition
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 600 # each change rebalances the group
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: kafka.kafka.svc:9092 # a full name, since KEDA looks it up from its own namespace
        topic: tidings.posts
        consumerGroup: tidings.infer
        lagThreshold: "5000" # waiting posts for each worker
        offsetResetPolicy: earliest
