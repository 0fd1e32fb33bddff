# Postgres with pgvector, Redis, the server and a worker. docs/deploy.md has the steps.
name: continuum

x-continuum: &continuum
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    CONTINUUM_URL: postgresql://continuum@postgres/continuum
    CONTINUUM_REDIS_URL: redis://redis
    # Outside the URL, a password needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in deploy/.env}
  volumes:
    - models:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  init: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  postgres:
    image: pgvector/pgvector:pg17
    environment:
      POSTGRES_USER: continuum
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 1gb
    healthcheck:
      # Over TCP, because the server that creates the database listens on a socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, continuum]
      interval: 3s
      retries: 20
    restart: unless-stopped

  redis:
    image: redis:8
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 3s
      retries: 20
    restart: unless-stopped

  server:
    <<: *continuum
    command: [serve, --host, 0.0.0.0]
    ports:
      - ${CONTINUUM_BIND:-127.0.0.1}:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 8s
      start_period: 60s

  worker:
    <<: *continuum
    command: [worker]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    volumes:
      - ./prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    secrets: [metrics_token]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    environment:
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/continuum.yml:ro
      - ./grafana/continuum.json:/etc/grafana/dashboards/continuum.json:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000
    restart: unless-stopped

secrets:
  metrics_token:
    environment: METRICS_TOKEN

volumes:
  grafana:
  models:
  postgres:
  prometheus:
  redis:
