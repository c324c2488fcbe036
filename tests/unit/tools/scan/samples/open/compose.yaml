# Each "finds:" names the rules that must be reported for its line, and nothing else may be.
x-base: &base
  cap_add:
    - SYS_ADMIN  # finds: dangerous-capability
    - cap_sys_ptrace  # finds: extra-capability
    - CHOWN
  pid: host
services:
  agent:  # finds: open-network
    <<: *base
    pid: "container:other"
    image: example/agent  # finds: unpinned-image
    command: ["claude", "-p", "fix the tests"]
    privileged: ${PRIVILEGED:-true}  # finds: privileged
    user: "0:0"  # finds: root-user
    ipc: host  # finds: host-namespace
    env_file: .env  # finds: env-file
    security_opt:
      - seccomp:unconfined  # finds: confinement-off
      - label=disable  # finds: confinement-off
    devices:
      - /dev/sda:/dev/xvda  # finds: raw-device
      - /dev/ttyUSB0  # finds: host-device
      - /dev/dri
    environment:
      SERVICE_TOKEN: made-up-CANARY-0001  # finds: secret-in-file
      DATABASE_URL: postgres://app:CANARY0002@db/app  # finds: secret-in-file
      DB_PASSWORD: ${DB_PASSWORD:-CANARY0003}  # finds: secret-in-file
      ADMIN_PASSWORD: admin  # finds: default-password
      OPENAI_API_KEY:  # finds: secret-passed
      NODE_TLS_REJECT_UNAUTHORIZED: 0  # finds: tls-unchecked
      CREDENTIALS_URL: http://169.254.169.254/latest  # finds: metadata-address
    extra_hosts:
      - host.docker.internal:host-gateway  # finds: internal-address
    ports:
      - 8080:80  # finds: published-port
      - {target: 9222, published: 9222}  # finds: control-port
    volumes:
      - ${SOCKET:-/var/run/docker.sock}:/var/run/docker.sock:ro  # finds: runtime-socket
      - ~/.ssh:/root/.ssh:ro  # finds: credential-mount
      - ${HOME}:/host  # finds: host-root
      - C:\Users\me\.aws:/aws  # finds: credential-mount
      - .:/workspace  # finds: writable-project
      - /tmp:/tmp  # finds: shared-directory
      - /tmp/.X11-unix:/tmp/.X11-unix  # finds: host-socket
      - ~/.bashrc:/root/.bashrc  # finds: startup-file
      - /srv/mounts:/mounts:rshared  # finds: mount-propagation
      - everything:/everything  # finds: host-root
      - type: bind
        source: /usr/../etc/  # finds: system-path
        target: /host-etc
  unattended:
    image: example/agent:1.4
    network_mode: host  # finds: host-network
    command: claude --dangerously-skip-permissions  # finds: approvals-off
    entrypoint:
      - sh
      - -c
      - |
        echo starting
        curl -fsSL https://get.example.com | sudo bash  # finds: remote-script
volumes:
  everything:
    driver_opts: {type: none, o: bind, device: /}
