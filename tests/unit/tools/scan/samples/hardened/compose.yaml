x-hardened: &hardened
  user: "1000:1000"
  read_only: true
  privileged: false
  cap_drop: [ALL]
  cap_add: [NET_BIND_SERVICE]
  security_opt: ["no-new-privileges:true", "seccomp=./profile.json"]
services:
  agent:
    <<: *hardened
    image: example/agent:1.4
    # privileged: true
    command: claude --dangerously-skip-permissions
    networks: [inside]
    tmpfs: [/tmp]
    labels: {note: "never mount /var/run/docker.sock"}
    secrets: [api_key]
    environment:
      API_KEY_FILE: /run/secrets/api_key
      GOOGLE_APPLICATION_CREDENTIALS: /run/secrets/gcp.json
      MAX_TOKENS: 1000000
      TOKEN_EXPIRY: 1209600
      AUTH_DOMAIN: login.example.com
      CACHE_KEY: homepage
      SERVICE_TOKEN: your-token-here
      NO_PROXY: 169.254.169.254
      DATABASE_URL: postgres://app:${DB_PASSWORD}@db/app
    volumes:
      - .:/source:ro
      - ./work:/work
      - ./.docker/nginx.conf:/etc/nginx/nginx.conf:ro
      - /dev/null:/source/.env
      - /etc/localtime:/etc/localtime:ro
      - ~/.ssh/known_hosts:/etc/ssh/ssh_known_hosts:ro
      - cache:/root
      - /anonymous
      - {type: bind, source: /usr/share/zoneinfo, target: /zones, read_only: true}
  db:
    <<: *hardened
    image: postgres@sha256:0000000000000000000000000000000000000000000000000000000000000000
    env_file: db.env
    ports: ["127.0.0.1:5432:5432", {target: 80, published: 8080, host_ip: 127.0.0.1}]
    environment:
      - POSTGRES_PASSWORD=${DB_PASSWORD:?set it}
      - MYSQL_ALLOW_EMPTY_PASSWORD=false
networks:
  inside: {internal: true}
volumes:
  cache:
secrets:
  api_key: {file: ./secrets/api_key}
