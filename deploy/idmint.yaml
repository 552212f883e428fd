# A node of a cluster. Every node takes the same file. conf/idmint.example.yaml has all the keys.

listen: :8080 # every route. This address goes in nginx's upstream idmint
fast:
  listen: :8090 # only the ID routes, with less CPU. This one goes in idmint_ids

admin:
  token: "" # a long random text. Without one, the admin API is off

mysql:
  dsn: idmint:password@tcp(db:3306)/idmint

# Without etcd, remove these two sections. Worker IDs are then kept in the database.
etcd:
  endpoints: [etcd-1:2379, etcd-2:2379, etcd-3:2379]
