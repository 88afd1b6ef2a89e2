# The workers and the page, for a cluster that has KEDA and can reach Kafka and Redis. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - settings.yaml
  - infer.yaml
  - infer-scaling.yaml
  - sink-redis.yaml
  - page.yaml
  - page-service.yaml
images:
  - name: tidings
    newName: registry.example.org/tidings
    newTag: 0.1.0
