# shellcheck shell=bash
# Starts throwaway servers on free loopback ports, and stops them when the shell exits.
# Their data is worth nothing, so none of them waits for the disk. Source test-programs.sh first.

# The process of each server, by name.
declare -A server_process=()
ports=()

start_servers() {
    folder=$(mktemp -d "${TMPDIR:-/tmp}/subset-test.XXXXXX")
    trap stop_servers EXIT
    trap 'exit 130' INT
    trap 'exit 143' TERM HUP
    read -ra ports < <(free_ports 11)

    make_certificates
    launch postgres run_postgres "${ports[0]}"
    launch mysql run_mysql "${ports[1]}"
    launch mariadb run_mariadb "${ports[2]}"
    launch seaweedfs run_seaweedfs "${ports[@]:3}"

    export SUBSET_TEST_TLS_CA=$folder/ca.pem
    export SUBSET_TEST_POSTGRES=postgres://postgres@127.0.0.1:${ports[0]}/postgres
    export SUBSET_TEST_MYSQL=mysql://root@127.0.0.1:${ports[1]}/mysql
    export SUBSET_TEST_MARIADB=mysql://root@127.0.0.1:${ports[2]}/mysql
    export SUBSET_TEST_S3=http://127.0.0.1:${ports[3]}
    # The caller's own settings would send the tests elsewhere.
    unset "${!PG@}" "${!AWS_@}"
    export AWS_ENDPOINT=$SUBSET_TEST_S3 AWS_ALLOW_HTTP=true AWS_REGION=us-east-1
    export AWS_ACCESS_KEY_ID=subset AWS_SECRET_ACCESS_KEY=subset-secret

    wait_for postgres pg_isready -h 127.0.0.1 -p "${ports[0]}"
    wait_for mysql "${programs:?}/mysql/bin/mysql" --no-defaults -h 127.0.0.1 -P "${ports[1]}" \
        -u root -e 'DO 1'
    wait_for mariadb mariadb --no-defaults -h 127.0.0.1 -P "${ports[2]}" -u root -e 'DO 1'
    wait_for seaweedfs make_bucket subset
    say "servers are up, with their logs in $folder"
}

stop_servers() {
    local name process signal port
    for name in "${!server_process[@]}"; do
        process=${server_process[$name]}
        # PostgreSQL must be left to end its own children.
        [[ $name == postgres ]] && signal=QUIT || signal=KILL
        kill -s "$signal" -- "-$process" 2>/dev/null || true
        wait "$process" 2>/dev/null || true
    done
    # SeaweedFS has no setting for where these go.
    for port in "${ports[@]}"; do
        rm -f /tmp/seaweedfs-*-grpc-"$port".sock
    done
    rm -rf "$folder"
}

# free_ports COUNT
free_ports() {
    python3 -c 'import socket, sys
held = [socket.create_server(("127.0.0.1", 0)) for _ in range(int(sys.argv[1]))]
print(*(each.getsockname()[1] for each in held))' "$1"
}

# launch NAME COMMAND...: in a process group of its own, so that stopping it misses no child.
launch() {
    set -m
    (mkdir "$folder/$1" && cd "$folder/$1" && "${@:2}") </dev/null >"$folder/$1.log" 2>&1 &
    server_process[$1]=$!
    set +m
}

# wait_for NAME COMMAND...: until the command succeeds.
wait_for() {
    local deadline=$((SECONDS + 300))
    until "${@:2}" &>/dev/null; do
        if ((SECONDS > deadline)) || ! kill -0 "${server_process[$1]}" 2>/dev/null; then
            tail -n 30 "$folder/$1.log" >&2
            fail "$1 did not start"
        fi
        sleep 0.5
    done
}

# One authority, and one certificate for `localhost` alone, so that 127.0.0.1 is a wrong name.
make_certificates() {
    local request=(openssl req -x509 -newkey rsa:2048 -nodes -days 2)
    "${request[@]}" -subj /CN=subset-test -keyout "$folder/ca.key" -out "$folder/ca.pem" 2>/dev/null
    "${request[@]}" -subj /CN=localhost -CA "$folder/ca.pem" -CAkey "$folder/ca.key" \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost \
        -keyout "$folder/server.key" -out "$folder/server.pem" 2>/dev/null
}

run_postgres() {
    local as_user=()
    install -m 600 ../server.key ../server.pem .
    # PostgreSQL refuses to run as root.
    if ((EUID == 0)); then
        chmod 711 ..
        chown -R nobody .
        as_user=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
    fi
    "${as_user[@]}" initdb -D data -U postgres -A trust -E UTF8 --locale C.UTF-8 --no-sync
    exec "${as_user[@]}" postgres -D data -h 127.0.0.1 -p "$1" -k "$PWD" \
        -c ssl=on -c ssl_cert_file="$PWD/server.pem" -c ssl_key_file="$PWD/server.key" \
        -c fsync=off -c full_page_writes=off -c synchronous_commit=off -c max_connections=300
}

# The options that MySQL and MariaDB share, for a server on port $1.
set_mysql_options() {
    storage=(--no-defaults --datadir="$PWD/data" --innodb-flush-log-at-trx-commit=0
        --innodb-doublewrite=0 --innodb-file-per-table=0 --tmpdir="$PWD")
    ((EUID != 0)) || storage+=(--user=root)
    network=(--bind-address=127.0.0.1 --port="$1" --socket="$PWD/socket" --skip-log-bin
        --max-connections=300 --ssl-ca="$folder/ca.pem" --ssl-cert="$folder/server.pem"
        --ssl-key="$folder/server.key")
}

run_mysql() {
    local storage network
    set_mysql_options "$1"
    storage+=(--innodb-flush-method=nosync)
    "$programs/mysql/bin/mysqld" "${storage[@]}" --initialize-insecure
    exec "$programs/mysql/bin/mysqld" "${storage[@]}" "${network[@]}" --mysqlx=OFF
}

run_mariadb() {
    local storage network
    set_mysql_options "$1"
    mariadb-install-db "${storage[@]}" --auth-root-authentication-method=normal --skip-test-db
    exec mariadbd "${storage[@]}" "${network[@]}" --debug-no-sync --character-set-server=utf8mb4
}

# run_seaweedfs PORT...: S3 on the first of eight ports.
run_seaweedfs() {
    echo '{"identities": [{"name": "subset", "actions": ["Admin", "Read", "List", "Write"],
        "credentials": [{"accessKey": "subset", "secretKey": "subset-secret"}]}]}' >s3.json
    exec "$programs/seaweedfs/bin/weed" -logtostderr server -dir "$PWD" \
        -ip 127.0.0.1 -ip.bind 127.0.0.1 \
        -master.telemetry=false -master.volumeSizeLimitMB 64 -volume.max 100 \
        -s3 -s3.config s3.json -s3.port "$1" -s3.port.grpc "$2" -s3.port.iceberg 0 \
        -master.port "$3" -master.port.grpc "$4" -volume.port "$5" -volume.port.grpc "$6" \
        -filer.port "$7" -filer.port.grpc "$8" \
        -filer.localSocket "$PWD/filer.socket" -s3.localSocket "$PWD/s3.socket"
}

# Succeeds once the bucket exists and takes an object, which is later than the port opens.
make_bucket() {
    local request=(curl --silent --noproxy '*' --max-time 10 --aws-sigv4 "aws:amz:$AWS_REGION:s3"
        --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY"
        --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' --request PUT)
    "${request[@]}" "$SUBSET_TEST_S3/$1" &&
        "${request[@]}" --fail --data-binary ready "$SUBSET_TEST_S3/$1/ready"
}
