# A lab on one machine. Put PGPASSWORD and STUDIES, a folder's absolute path, in `.env` beside this.
name: scholar

x-password: &password ${PGPASSWORD:?set it in .env}

x-scholar: &scholar
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped
  stop_grace_period: 150s
  env_file: [.env]
  environment: {SCHOLAR_PROFILE: lab}
  # Bubblewrap makes namespaces and mounts /proc, which Docker's defaults forbid.
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  depends_on:
    namespace: {condition: service_completed_successfully}

x-mounts:
  - &profile ./profile.toml:/var/lib/scholar/profiles/lab/profile.toml:ro
  - &blobs blobs:/srv/scholar/blobs
  - &studies ${STUDIES:?set it in .env}:${STUDIES}

services:
  api:
    <<: *scholar
    command: [serve]
    ports: ["127.0.0.1:8700:8700"]
    volumes: [head:/var/lib/scholar, *profile, *blobs, *studies]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8700/readyz')"]
      start_period: 60s

  worker:
    <<: *scholar
    command: [worker]
    environment: {SCHOLAR_PROFILE: lab, SCHOLAR_HOST__NAME: head, SCHOLAR_HOST__QUEUES: "[]"}
    volumes: [head:/var/lib/scholar, *profile, *blobs, *studies]

  runner:
    <<: *scholar
    command: [worker, --role, jobs]
    hostname: runner
    volumes: [runner:/var/lib/scholar, *profile, *blobs, *studies]

  postgres:
    image: postgres:16
    restart: unless-stopped
    environment: {POSTGRES_USER: scholar, POSTGRES_PASSWORD: *password}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, scholar]
      interval: 2s
      retries: 60

  schema:
    image: temporalio/admin-tools:1.31.0
    environment: {SQL_PASSWORD: *password}
    entrypoint: [sh, -euc]
    command:
      - |
        sql() { temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u scholar --db "$$@"; }
        for pair in temporal:temporal temporal_visibility:visibility; do
          name=$${pair%:*} versions=/etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned
          sql "$$name" create
          sql "$$name" setup-schema -v 0.0
          sql "$$name" update-schema -d "$$versions"
        done
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      BIND_ON_IP: 0.0.0.0
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: scholar
      POSTGRES_PWD: *password
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/tuning.yaml
    volumes: [./temporal.yaml:/etc/temporal/tuning.yaml:ro]
    depends_on:
      schema: {condition: service_completed_successfully}

  namespace:
    image: temporalio/admin-tools:1.31.0
    restart: on-failure
    environment: {TEMPORAL_ADDRESS: "temporal:7233", TEMPORAL_NAMESPACE: scholar}
    entrypoint: [sh, -euc]
    command:
      - |
        until temporal operator cluster health; do sleep 2; done
        temporal operator namespace describe || temporal operator namespace create --retention 30d
        until temporal operator search-attribute list; do sleep 2; done
    depends_on: [temporal]

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment: {TEMPORAL_ADDRESS: "temporal:7233", TEMPORAL_DEFAULT_NAMESPACE: scholar}
    ports: ["127.0.0.1:8233:8080"]
    depends_on: [temporal]

  collector:
    image: otel/opentelemetry-collector:0.136.0
    restart: unless-stopped
    volumes: [./collector.yaml:/etc/otelcol/config.yaml:ro]

volumes: {blobs: {}, head: {}, postgres: {}, runner: {}}
