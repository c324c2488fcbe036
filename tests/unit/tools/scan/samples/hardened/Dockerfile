# syntax=docker/dockerfile:1
FROM golang:1.22 AS build
ARG GITHUB_CLI_VERSION=2.63.2
ENV GPG_KEY=0123456789ABCDEF0123456789ABCDEF01234567
RUN --mount=type=secret,id=token TOKEN="$(cat /run/secrets/token)" go build ./...
RUN curl -fsSLo tool https://get.example.com && echo "$SUM tool" | sha256sum -c
RUN curl -fsSL https://get.example.com/index.json | python3 -m json.tool
RUN case "$ARCH" in amd64) echo x ;; *) exit 1 ;; esac

FROM debian:12-slim AS base
USER root
RUN echo "app ALL=(root) NOPASSWD: /usr/local/bin/firewall" > /etc/sudoers.d/app
USER 1000

FROM base
COPY --from=build /out/.env /app/
COPY .env.example id_rsa.pub /app/
COPY <<END /etc/motd
USER root
END
ADD --checksum=sha256:00 https://get.example.com/tool.tgz /opt/
CMD ["claude"]
