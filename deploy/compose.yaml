# In this folder: ./make-secrets.sh && docker compose up --build --detach
name: biodivdask

x-ours: &ours
  image: biodivdask
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make-secrets.sh}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect]
      interval: 5s

  prefect:
    <<: *ours
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [prefect, server, start, --host=0.0.0.0, --port=4200, --analytics-off]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:?run make-secrets.sh}@database/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_LOGIN:?run make-secrets.sh}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/ecologist/ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
    ports: ["127.0.0.1:4200:4200"]
    networks: [default, database]
    depends_on:
      database: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      start_period: 2m

  scheduler:
    <<: *ours
    command:
      - dask
      - scheduler
      - --protocol=tls
      - --port=8786
      - --tls-ca-file=/run/secrets/cert
      - --tls-cert=/run/secrets/cert
      - --tls-key=/run/secrets/key
      - --no-dashboard
      - --dashboard-address=127.0.0.1:0
    secrets: [cert, key]
    ports: ["127.0.0.1:8786:8786"]

  worker:
    <<: *ours
    command:
      - dask
      - worker
      - tls://scheduler:8786
      - --nworkers=auto
      - --tls-ca-file=/run/secrets/cert
      - --tls-cert=/run/secrets/cert
      - --tls-key=/run/secrets/key
      - --no-dashboard
      - --dashboard-address=127.0.0.1:0
    secrets: [cert, key]
    depends_on: [scheduler]

  schedule:
    <<: *ours
    command: [biodivdask, schedule, study.toml, --cron=0 3 * * 1, --timezone=UTC, --now]
    environment:
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_LOGIN:?run make-secrets.sh}
    secrets: [cert, key]
    volumes:
      - ./study.toml:/home/ecologist/study.toml:ro
      - results:/home/ecologist/results
    depends_on:
      prefect: {condition: service_healthy}
      scheduler: {condition: service_started}

secrets:
  cert: {file: tls/cert.pem}
  key: {file: tls/key.pem}

networks:
  database: {internal: true}

volumes:
  database:
  results:
