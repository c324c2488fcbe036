ARG BASE=node
FROM golang:1.22 AS build
USER nobody
# finds below: unpinned-image root-user
FROM ${BASE}
ENV MODE=production \
# finds below: secret-in-file
    SERVICE_TOKEN="made-up-CANARY-0004"
# finds below: secret-in-file
ENV DB_PASSWORD made up CANARY0005
# finds below: credential-in-image
COPY --chown=node id_rsa package.json /app/
# finds below: unverified-download
ADD https://get.example.com/tool.tgz /opt/
RUN --mount=type=cache,target=/var/cache apt-get update && \
# finds below: unverified-download
    wget -qO- https://get.example.com | sh - && \
# finds below: can-become-root
    echo 'node ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/node
RUN <<END
set -e
bash -c "$(curl -fsSL https://get.example.com)"  # finds: unverified-download
END
ENTRYPOINT ["codex"]
# finds below: unattended-agent
CMD ["--yolo"]
