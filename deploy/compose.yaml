# MariaDB, etcd, three nodes and nginx. Set three secrets in the environment:
#
#   DB_ROOT_PASSWORD  DB_PASSWORD  ADMIN_TOKEN
#
# and run: docker compose -f deploy/compose.yaml up --build --wait
name: idmint

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

x-node: &node
  <<: *confined
  build: ..
  environment:
    IDMINT_MYSQL_DSN: idmint:${DB_PASSWORD:?choose a password for the idmint account}@tcp(mariadb:3306)/idmint
    IDMINT_FAST_LISTEN: ":8090"
    IDMINT_ETCD_ENDPOINTS: etcd:2379
    IDMINT_ADMIN_TOKEN: ${ADMIN_TOKEN:?choose a token for the admin API}
  stop_grace_period: 30s
  depends_on:
    mariadb: {condition: service_healthy}
    etcd: {condition: service_healthy}

services:
  mariadb:
    image: mariadb:10.11
    environment:
      MARIADB_ROOT_PASSWORD: ${DB_ROOT_PASSWORD:?choose a password for the root account}
      MARIADB_DATABASE: idmint
      MARIADB_USER: idmint
      MARIADB_PASSWORD: ${DB_PASSWORD:?choose a password for the idmint account}
    volumes: ["mariadb:/var/lib/mysql"]
    healthcheck:
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  etcd:
    image: gcr.io/etcd-development/etcd:v3.6.16
    command:
      - etcd
      - --name=etcd
      - --data-dir=/var/lib/etcd
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
      # Heartbeats add revisions for ever, and etcd does not compact by default. It would fill its
      # quota, and then refuse every write.
      - --auto-compaction-mode=periodic
      - --auto-compaction-retention=1h
    volumes: ["etcd:/var/lib/etcd"]
    healthcheck:
      test: [CMD, etcdctl, endpoint, health]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

  # A fixed host name lets a new container find the worker record of the one that it replaces.
  node1: {<<: *node, hostname: node1}
  node2: {<<: *node, hostname: node2}
  node3: {<<: *node, hostname: node3}

  nginx:
    <<: *confined
    image: nginx:stable
    user: nginx
    entrypoint: [sh, -ec]
    command:
      - |
        sed -E -e 's/listen 127.0.0.1:/listen /' -e 's/server 127.0.0.1:80([89])([123])/server node\2:80\10/' \
          /etc/idmint/nginx.conf >/tmp/nginx.conf
        exec nginx -p /tmp -e stderr -c /tmp/nginx.conf -g 'daemon off;'
    volumes: ["./nginx.conf:/etc/idmint/nginx.conf:ro"]
    tmpfs: ["/tmp:mode=1777"]
    ports: ["${FRONT:-127.0.0.1:8080}:8080"]
    # nginx looks the nodes up only as it starts, so it restarts when compose replaces one.
    depends_on:
      node1: {condition: service_healthy, restart: true}
      node2: {condition: service_healthy, restart: true}
      node3: {condition: service_healthy, restart: true}

volumes:
  mariadb:
  etcd:
