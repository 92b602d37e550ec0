# Sayso with its store in PostgreSQL. docs/container.md has the first steps.
name: sayso

services:
  sayso:
    build:
      context: .
      dockerfile: Containerfile
    environment:
      DATABASE_URL: postgresql://sayso:${DB_PASSWORD:?set it in .env, as docs/container.md shows}@postgres/sayso
    # Plain HTTP, so only for this machine. For others, put a proxy with TLS in front.
    ports: ["127.0.0.1:8787:8787"]
    volumes: ["home:/var/lib/sayso"]
    depends_on:
      postgres: { condition: service_healthy }
    restart: unless-stopped
    # Keep this above `shutdown_grace`.
    stop_grace_period: 90s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: sayso
      POSTGRES_PASSWORD: ${DB_PASSWORD:?set it in .env, as docs/container.md shows}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on the socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "sayso"]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

volumes:
  home:
  postgres:
