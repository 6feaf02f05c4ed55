# A server for a lab. docs/server.md says how to make the .env file that holds the two passwords.
name: ionsight

x-ionsight: &ionsight
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis:
      condition: service_healthy

x-broker: &broker
  IONSIGHT_BROKER: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0

services:
  web:
    <<: *ionsight
    command: [ionsight, serve, --host, 0.0.0.0, --port, "8050"]
    environment:
      <<: *broker
      IONSIGHT_PASSWORD: ${IONSIGHT_PASSWORD:?set it in .env}
      IONSIGHT_DATA_DIR: /data
    ports: ["${WEB_PORT:-8050}:8050"]
    volumes: ["data:/data"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8050/healthz")
      interval: 15s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *ionsight
    command: [ionsight, worker, --workers, "${WORKER_CORES:-2}"]
    environment: *broker
    healthcheck:
      test: [CMD, ionsight, worker, --check]
      interval: 60s
      timeout: 20s
      start_period: 30s

  redis:
    image: redis:7-alpine
    user: redis
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s
      timeout: 3s

volumes:
  data:
  redis:
