# docs/reference/deploying.md has the three commands that start this. For two simulated colonies
# as well, put a token for the project `colony` in .env as COLONY_TOKEN, and add `--profile colonies`.
name: lessonledger

x-image: &image
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp, "/home/ledger:uid=10001"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-colony: &colony
  <<: *image
  entrypoint: [colony, run, --memory, "http://service:8420"]
  profiles: [colonies]
  environment:
    LESSONLEDGER_TOKEN: ${COLONY_TOKEN:-}
  healthcheck:
    disable: true
  networks: [default]
  volumes: ["runs:/data"]
  depends_on:
    service:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: lessonledger
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
    networks: [database]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, on which the temporary server of a first start does not listen.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lessonledger]
      interval: 5s
      retries: 12

  service:
    <<: *image
    restart: unless-stopped
    environment:
      LESSONLEDGER_DB: postgresql://lessonledger@postgres/lessonledger
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
      LESSONLEDGER_WORKERS: ${LESSONLEDGER_WORKERS:-2}
    # Tokens travel in the clear, so only a TLS proxy on this machine should reach the port.
    ports: ["127.0.0.1:8420:8420"]
    networks: [default, database]
    volumes: ["models:/models"]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8420/ready')"]
      interval: 10s
      timeout: 5s
      start_period: 30s
    depends_on:
      postgres:
        condition: service_healthy

  colony-1:
    <<: *colony
    command: [--out, colony-1, --agent, colony-1, --seed, "1"]

  colony-2:
    <<: *colony
    command: [--out, colony-2, --agent, colony-2, --seed, "2"]

networks:
  database:
    internal: true

volumes:
  postgres:
  models:
  runs:
