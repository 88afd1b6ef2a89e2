# Kafka, Redis, every worker and the page on one machine. `docker compose up` replays the sample of invented posts.
name: tidings

x-worker: &worker
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment: &addresses
    TIDINGS_KAFKA: kafka:19092
    TIDINGS_REDIS: redis://redis:6379
  depends_on:
    kafka:
      condition: service_healthy
    redis:
      condition: service_healthy
  init: true
  restart: unless-stopped
  stop_grace_period: 60s

x-ready: &ready
  test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz', timeout=4)"]
  interval: 10s
  timeout: 5s
  start_period: 60s

services:
  kafka:
    image: apache/kafka:4.0.0
    environment:
      CLUSTER_ID: dGlkaW5ncy1jb21wb3NlMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # With one broker, groups and transactions never start unless these are 1.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 90s
    restart: unless-stopped

  redis:
    image: redis:7.4-alpine
    # One entry to a node, or a deleted event's bytes stay until its neighbours have gone too.
    command: [redis-server, --appendonly, "yes", --maxmemory, 1gb, --maxmemory-policy, noeviction,
              --stream-node-max-entries, "1"]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  replay:
    <<: *worker
    command: [ingest, replay, --sample, --rate, "20"]
    restart: on-failure

  infer:
    <<: *worker
    command: [infer, --listen, "0.0.0.0:9464"]
    healthcheck: *ready

  sink-redis:
    <<: *worker
    command: [sink, redis, --listen, "0.0.0.0:9464"]
    healthcheck: *ready

  sink-parquet:
    <<: *worker
    command: [sink, parquet, --listen, "0.0.0.0:9464"]
    healthcheck: *ready
    volumes: ["state:/data"]

  analyse:
    <<: *worker
    command: [analyse, --listen, "0.0.0.0:9464"]
    healthcheck: *ready
    volumes: ["state:/data"]

  # Other containers can reach it, so it needs a token. If none is set, it makes one and logs it.
  serve:
    <<: *worker
    entrypoint:
      - sh
      - -c
      - |
        if [ -z "$$TIDINGS_SERVE_TOKEN" ]; then
          export TIDINGS_SERVE_TOKEN=$$(python -c "import secrets; print(secrets.token_hex(24))")
          echo "Open http://127.0.0.1:8642/ and give it the token $$TIDINGS_SERVE_TOKEN" >&2
        fi
        exec tidings "$$@"
      - tidings
    command: [serve, --host, 0.0.0.0]
    environment:
      <<: *addresses
      TIDINGS_SERVE_TOKEN: ${TIDINGS_SERVE_TOKEN:-}
    ports: ["127.0.0.1:8642:8642"]
    volumes: ["state:/data"]

  # Prints the events among the other services' logs.
  subscriber:
    <<: *worker
    command: [subscribe, --group, compose, --from-start]

volumes:
  kafka:
  redis:
  state:
