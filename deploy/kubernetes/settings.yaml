# Secrets go in the Secret named `tidings`: TIDINGS_REDIS, TIDINGS_SERVE_TOKEN, and any TIDINGS_KAFKA_PASSWORD.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidings
data:
  TIDINGS_KAFKA: kafka.kafka.svc:9092 # also in infer-scaling.yaml
  TIDINGS_PARTITIONS: "12"
  TIDINGS_REPLICAS: "3"
  TIDINGS_LISTEN: 0.0.0.0:9464
