# Two replicas that share one cache, at http://127.0.0.1:8000 and :8001: `docker compose up --build`.
# Any other setting can go in a `.env` file beside this one, as in WHEELGRAPH_WORKERS=2.
name: wheelgraph

x-replica: &replica
  build: .
  env_file:
    - path: .env
      required: false
  environment:
    WHEELGRAPH_HOST: 0.0.0.0
    WHEELGRAPH_CACHE_URL: valkey://valkey:6379/0
    WHEELGRAPH_LOG_FORMAT: json
  read_only: true
  # The image has a volume for /cache already.
  volumes: [/tmp]
  depends_on:
    valkey:
      condition: service_healthy
  # Longer than --request-timeout, so that requests in flight can finish.
  stop_grace_period: 70s
  restart: unless-stopped

services:
  gateway-1:
    <<: *replica
    ports: ["127.0.0.1:8000:8000"]

  gateway-2:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

  valkey:
    image: valkey/valkey:9-alpine
    command: [valkey-server, --save, "", --maxmemory, 512mb, --maxmemory-policy, allkeys-lru]
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 2s
    restart: unless-stopped
