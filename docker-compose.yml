name: earwitness

x-earwitness: &earwitness
  build: .
  init: true
  restart: unless-stopped
  environment: &environment
    EARWITNESS_SECRETS_DIR: /secrets
    EARWITNESS_DATA_DIR: /data
  # Any other setting, and the S3 credentials, go in this file.
  env_file:
    - { path: .env, required: false }
  volumes:
    - secrets:/secrets:ro
    - data:/data
    - cache:/cache
  depends_on:
    first-key: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-worker-health: &worker-health
  test: [CMD, earwitness, worker, --check]
  interval: 60s
  timeout: 30s
  start_period: 60s

services:
  secrets:
    build: .
    command: [make-secrets, /secrets, "postgres:5432", "redis:6379"]
    volumes:
      - secrets:/secrets

  postgres:
    image: postgres:17
    user: postgres
    shm_size: 512mb # parallel queries need more than the default 64 MB
    restart: unless-stopped
    environment:
      POSTGRES_USER: earwitness
      POSTGRES_PASSWORD_FILE: /secrets/postgres_password
    volumes:
      - secrets:/secrets:ro
      - postgres:/var/lib/postgresql/data
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      # Over TCP, because the server that runs during the first set-up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, earwitness]
      interval: 5s
      retries: 24

  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    # It keeps nothing: the jobs are in PostgreSQL, and lost messages are sent again.
    command: [redis-server, /secrets/redis.conf, --save, ""]
    volumes:
      - secrets:/secrets:ro
    depends_on:
      secrets: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /secrets/redis_password) redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 24

  first-key:
    <<: *earwitness
    restart: "no"
    command:
      - sh
      - -c
      - >-
        earwitness keys create first --first /data/first-key &&
        echo "Read the first key with: docker compose exec api cat /data/first-key"
    depends_on:
      postgres: { condition: service_healthy }

  api:
    <<: *earwitness
    command: [earwitness, serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:${EARWITNESS_PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *earwitness
    command: [earwitness, worker, --queues, "${CPU_QUEUES:-votes,predict,train}"]
    healthcheck: *worker-health

  gpu-worker:
    <<: *earwitness
    profiles: [gpu]
    command: [earwitness, worker, --queues, "predict,train"]
    environment:
      <<: *environment
      EARWITNESS_DEVICE: cuda # so that it stops with the cause, and does not fall back to the CPU
    healthcheck: *worker-health
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

volumes:
  secrets:
  postgres:
  data:
  cache:
