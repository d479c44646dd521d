# Neo4j Community for graphrec. Set a password of at least 8 characters, with no / and no - at
# the start, then start it:
#
#   export NEO4J_PASSWORD=...
#   docker compose up -d --wait
#
# The volume keeps the password of its first start. `docker compose down -v` erases both.
services:
  # Given a password that it cannot take, the image would restart for ever, or keep part of it.
  check-password:
    image: &image neo4j:5.26.30-community
    environment:
      PASSWORD: "${NEO4J_PASSWORD:?set NEO4J_PASSWORD to a password of at least 8 characters}"
    network_mode: none
    entrypoint:
      - bash
      - -c
      - |
        if [[ $${#PASSWORD} -lt 8 || $$PASSWORD == */* || $$PASSWORD == -* ]]; then
          echo "NEO4J_PASSWORD needs at least 8 characters, with no / and no - at the start." >&2
          exit 1
        fi

  neo4j:
    image: *image
    depends_on:
      check-password:
        condition: service_completed_successfully
    ports:
      - "127.0.0.1:7474:7474" # Browser
      - "127.0.0.1:7687:7687" # Bolt
    # The image reads every NEO4J_* variable as a setting, so the client's must stay out.
    environment:
      NEO4J_AUTH: "neo4j/${NEO4J_PASSWORD}"
      NEO4J_server_memory_heap_max__size: 1g
      NEO4J_server_memory_pagecache_size: 1g
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
    volumes:
      - neo4j-data:/data
    healthcheck:
      test: ["CMD", "wget", "--quiet", "--output-document=/dev/null", "http://127.0.0.1:7474"]
      interval: 5s
      timeout: 3s
      retries: 12
      start_period: 30s
    restart: unless-stopped

  # The HTTP service: export GRAPHREC_TOKEN=...; docker compose --profile serve up -d --wait
  graphrec:
    profiles: [serve]
    build: .
    depends_on:
      neo4j:
        condition: service_healthy
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_PASSWORD: "${NEO4J_PASSWORD}"
      GRAPHREC_TOKEN: "${GRAPHREC_TOKEN:-}"
      GRAPHREC_READ_TOKEN: "${GRAPHREC_READ_TOKEN:-}"
    command: [serve, --host, 0.0.0.0, --refresh-every, 10m]
    volumes:
      - graphrec-data:/data
    restart: on-failure:5

volumes:
  neo4j-data:
  graphrec-data:
