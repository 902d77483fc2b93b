# shellcheck shell=bash
# Real sshd instances on loopback, with throw-away keys and a configuration of their own.
#
#     load ../lib/sshd
#     teardown() { stop_all_sshd; }
#     start_sshd web1
#     ssh -F "$SSH_CONFIG" web1 psort <a.pipe
#
# A session has the test's PATH and HOME, and SSHD_NAME set to the server's name. Only the test
# that started a server may use it.

sshd_prepare() {
	SSHD_HOME=$BATS_TEST_TMPDIR/sshd
	export SSH_CONFIG=$SSHD_HOME/ssh_config
	[ ! -d "$SSHD_HOME" ] || return 0
	need ssh ssh-keygen
	SSHD=$(PATH=$PATH:/usr/sbin command -v sshd) || skip "sshd is not installed"
	# As root, sshd insists on this directory, which its service normally makes.
	[ "$(id -u)" != 0 ] || mkdir -p /run/sshd || skip "cannot make /run/sshd"
	mkdir "$SSHD_HOME"
	ssh-keygen -q -t ed25519 -N '' -f "$SSHD_HOME/host_key"
	ssh-keygen -q -t ed25519 -N '' -f "$SSHD_HOME/user_key"
	echo "loopback $(cat "$SSHD_HOME/host_key.pub")" >"$SSHD_HOME/known_hosts"
	cat >"$SSH_CONFIG" <<-END
		HostName 127.0.0.1
		HostKeyAlias loopback
		UserKnownHostsFile $SSHD_HOME/known_hosts
		IdentityFile $SSHD_HOME/user_key
		IdentitiesOnly yes
		IdentityAgent none
		KexAlgorithms curve25519-sha256
		BatchMode yes
		LogLevel ERROR
	END
}

# sshd_listen NAME PORT: fails if the port is taken.
sshd_listen() {
	local base=$SSHD_HOME/$1 pid
	cat >"$base.config" <<-END
		ListenAddress 127.0.0.1:$2
		HostKey $SSHD_HOME/host_key
		AuthorizedKeysFile $SSHD_HOME/user_key.pub
		AuthenticationMethods publickey
		StrictModes no
		PermitUserRC no
		UsePAM no
		PidFile none
		SetEnv "PATH=$PATH" "HOME=$BATS_TEST_TMPDIR" SSHD_NAME=$1
	END
	: >"$base.log"
	"$SSHD" -D -f "$base.config" -E "$base.log" </dev/null >/dev/null 2>&1 3>&- &
	pid=$!
	until grep -q '^Server listening' "$base.log"; do
		kill -0 "$pid" 2>/dev/null || return 1
		sleep 0.02
	done
	echo "$pid" >"$base.pid"
}

# start_sshd NAME: makes NAME a host in $SSH_CONFIG, and sets SSHD_PORT.
start_sshd() {
	sshd_prepare
	for _ in {1..20}; do
		SSHD_PORT=$((20000 + RANDOM % 12000))
		if sshd_listen "$1" "$SSHD_PORT"; then
			printf 'Host %s\nPort %s\n' "$1" "$SSHD_PORT" >>"$SSH_CONFIG"
			return
		fi
	done
	fail "sshd does not start: $(cat "$SSHD_HOME/$1.log")"
}

# stop_sshd NAME: kills the server and its connections at once, as a crash would.
stop_sshd() {
	local pid connections
	read -r pid <"$SSHD_HOME/$1.pid"
	rm "$SSHD_HOME/$1.pid"
	mapfile -t connections < <(sshd_connections "$pid")
	kill -KILL "$pid" "${connections[@]}" 2>/dev/null || true
	wait "$pid" 2>/dev/null || true
}

sshd_connections() {
	local child
	for child in $(pgrep -P "$1" '^sshd'); do
		echo "$child"
		sshd_connections "$child"
	done
}

stop_all_sshd() {
	local file
	for file in "$BATS_TEST_TMPDIR"/sshd/*.pid; do
		[ ! -e "$file" ] || stop_sshd "$(basename "$file" .pid)"
	done
}
