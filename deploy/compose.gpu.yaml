# docker compose -f compose.yaml -f compose.gpu.yaml up
services:
  infer:
    build:
      dockerfile: deploy/Dockerfile.gpu
    image: tidings:gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
