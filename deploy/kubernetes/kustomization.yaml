# The workers, for a cluster that has KEDA and can reach Kafka, Redis and S3. docs/deploy.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - settings.yaml
  - infer.yaml
  - infer-scaling.yaml
  - sink-redis.yaml
  - sink-parquet.yaml
images:
  - name: tidings
    newName: registry.example.org/tidings
    newTag: 0.1.0
