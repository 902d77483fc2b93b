#!/usr/bin/env bats
# pexport and pquery, against two real shards. `make test-chdb` runs it on a current ClickHouse.

load ../lib/common

export GENERATOR_MODULE=fleet TZ=UTC
START=1798156780

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	mkdir pieces
	generate <<-'EOF'
		for n in range(6):
		    piece(f"pieces/{n}", n, f"web{n % 4}", START + n // 4 * 40, version=1 + n % 2,
		          label=b"db" if n == 2 else b"api")
	EOF
	PATH=$PATH:/usr/sbin command -v pexport clickhouse-server >/dev/null || return 0
	[ -n "${SHARD1:-}" ] || start_shards
	export PIECES=$PWD/pieces
	init fleet
	pexport -q --url "$SHARD1" --database fleet pieces
}

start_shards() {
	mkfifo ready
	# shellcheck disable=SC2016 # for the inner shell
	"$ROOT/tests/lib/run-clickhouse" sh -c 'echo $$ $SHARD1 $SHARD2 $SHARDS; exec sleep 900' >ready 3>&- &
	read -r HOLDER SHARD1 SHARD2 SHARDS <ready
	export HOLDER SHARD1 SHARD2 SHARDS RUNNER=$!
}

teardown_file() {
	[ -z "${HOLDER:-}" ] || { kill "$HOLDER" && wait "$RUNNER"; } || true
}

setup() {
	common_setup
	need pexport curl jq
	[ -n "${SHARD1:-}" ] || skip "clickhouse-server is not installed"
	DB=fleet
}

need_shards() {
	[ -n "${SHARD2:-}" ] || skip "needs a cluster"
}

# init DATABASE [OPTION...]: creates a store, which the other helpers then use.
init() {
	DB=$1
	pexport --init --database "$@" --url "$SHARD1" ${SHARD2:+--url "$SHARD2" --cluster fleet}
}

store() {
	pexport -q --url "$SHARD1" --database "$DB" "$@"
}

query() {
	pquery --url "${SHARD2:-$SHARD1}" --database "$DB" "$@"
}

sql() {
	curl -sS --fail-with-body --noproxy '*' "${2:-$SHARD1}" --data-binary "$1"
}

count() {
	pcheck --json 2>/dev/null | jq -s 'map(.samples) | add'
}

# same_reports STREAM ORIGINAL...
same_reports() {
	local command
	[ "$(count <"$1")" -gt 0 ] || fail "no samples"
	for command in preport "preport --json --inline --sort comm,dso,sym" "pdump --format folded"; do
		diff <($command -q "$1" 2>&1 | grep -av "^${command%% *}:") <($command -q "${@:2}" 2>/dev/null)
	done
}

@test "reports on the store equal those on the pieces" {
	query >all
	same_reports all "$PIECES"
	for command in "preport --tree" "preport --hide-kernel" "preport --sort buildid,sym"; do
		$command all >ours
		$command "$PIECES" | diff ours -
	done
	[ "$(count <all)" = 3600 ]
	[ "$(pcheck --json all | jq '.records.SAMPLE < 3600 and .sealed and .lost == 18')" = true ]
}

@test "each shard holds some of the hosts, and each stack is stored once a day" {
	need_shards
	for shard in "$SHARD1" "$SHARD2"; do
		between 1 "$(sql "SELECT uniqExact(host) FROM fleet.samples_local" "$shard")" 3
	done
	[ "$(sql "SELECT count() FROM fleet.stacks")" = "$(sql "SELECT uniqExact(day, stack) FROM fleet.samples")" ]
}

@test "a selection of samples equals pfilter's" {
	for selection in "--since=@$((START + 10))|--until=@$((START + 50))" "--comm=work*" "--comm=app,o'ther\\" \
		"--symbol=next_token" "--symbol=app::sort,ext4_*|--comm=app" $'--symbol=\xff\xfe\x80'; do
		IFS='|' read -ra options <<<"$selection"
		query "${options[@]}" >ours
		pfilter -q "${options[@]}" "$PIECES" >theirs
		same_reports ours theirs
	done
	query --event page-faults | preport >ours
	preport --event page-faults "$PIECES" | diff ours -
}

@test "wall-clock time comes back with its waits, and a sum of them is not called the longest" {
	need_root
	need_tracepoints
	init wall
	pcap-record -q --wall -o wall.pipe -- python3 -c 'import time; [time.sleep(0.01) for _ in range(10)]'
	store wall.pipe
	preport -q --wall --sort host --json wall.pipe | jq '.events[0].rows[0]' >original
	jq -e '.waits >= 10 and .longest < .blocked' original
	query | preport -q --wall --sort host --json | jq '.events[0].rows[0]' | diff - <(jq 'del(.longest)' original)
}

@test "hosts and labels choose whole pieces" {
	query --host web1,'*3' >ours
	same_reports ours "$PIECES"/[135]
	query --label service=api --label version=1 >ours
	same_reports ours "$PIECES"/[04]
	[ "$(pcheck --json ours | jq -c '[.host, .labels]')" = '["web0",{"service":"api","version":"1"}]' ]
}

@test "a selection that matches nothing is an empty stream, but an unknown event is an error" {
	for option in --host=none --label=service=none --comm=none --symbol=none --until=@1 --since=2200-01-01; do
		query "$option" >empty 2>errors
		grep -q 'no stored sample matches' errors
		pcheck empty
		[ "$(count <empty)" = 0 ]
	done
	run -1 query --event cycles -o none
	[[ $output == *"choose from cpu-clock, page-faults:u"* ]]
}

@test "a baseline from the store gives the same changes and margins" {
	query --label version=1 --host web2 >old
	query --label version=2 --host web3 | preport --baseline old >ours
	preport --baseline "$PIECES/2" "$PIECES/3" | diff ours -
}

@test "--every keeps a time series, and --by keeps hosts, labels and threads apart" {
	query --every 20s | preport --every 20s >ours
	preport --every 20s "$PIECES" | diff ours -
	query --by labels,thread | preport --sort host,label:version,pid,tid,comm,sym >ours
	preport --sort host,label:version,pid,tid,comm,sym "$PIECES" | diff ours -
	query --every 15s 2>&1 >/dev/null | grep 'not a multiple'
}

@test "--list shows hosts, times, counts and labels" {
	query --list --label service=db --event cpu-clock >list
	[ "$(wc -l <list)" = 2 ]
	summary=$(pcheck --json "$PIECES/2")
	IFS=$'\t' read -r host first _ samples rest < <(tail -n 1 list)
	[ "$host $samples $rest" = "web2 $(jq '.events[0].samples' <<<"$summary") cpu-clock"$'\tservice=db\tversion=1' ]
	[ "$(date -d "$first" +%s)" = "$(jq '.first_time_of_day_ns / 1e9 | floor' <<<"$summary")" ]
}

@test "pprof, the flame graph and JSON count each sample of a sum, also after other filters" {
	query --event cpu-clock | psort | pinject -q --symbols | pz --dense >sums
	total=$(pfilter --event cpu-clock "$PIECES" | count)
	[ "$(pdump --format json sums | jq -s 'map(.samples) | add')" = "$total" ]
	# A path is two counts, as many frames as the second says, its samples and two periods.
	pdump --format flame sums | grep -o '"paths":\[[0-9,]*\]' | cut -d: -f2 >paths
	[ "$(jq '[recurse(.[.[1] + 5:]; length > 0) | .[.[1] + 2]] | add' paths)" = "$total" ]
	need go
	pdump --format pprof sums >profile
	go tool pprof -sample_index=samples -top profile | grep "of $total total"
}

@test "a real program reads the same from the store, and stock perf gets its periods and no wrong name" {
	need_recording
	init real
	pcap-record -q -g -e cpu-clock -o run -- python3 -c 'import json; json.dumps(list(range(300000)))'
	store run
	query >sums
	same_reports sums run
	perf script -i sums -F period,ip,sym >text 2>errors
	[ -z "$(complaints errors)" ]
	[ "$(awk '/^ *[0-9]+ *$/ { sum += $1 } END { printf "%.0f", sum }' text)" = "$(preport --json run | jq '.events[0].period')" ]
	[ "$(awk '/^\t/ { print $2 }' text | sort -u)" = "[unknown]" ]
}

@test "--each keeps exact times" {
	init each
	store --each "$PIECES/0"
	range=(--since "@$((START + 3)).123456789" --until "@$((START + 27)).5")
	query "${range[@]}" >ours
	pfilter -q "${range[@]}" "$PIECES/0" >theirs
	same_reports ours theirs
}

@test "labels and hosts with quotes, backslashes, newlines and other bytes come back unchanged" {
	init awkward
	value=$'\' OR 1 -- "\\\n\t\xff%s\\'
	pinject -q --label "odd=$value" "$PIECES/0" >odd
	store --host "${value//$'\n'/}" odd "$PIECES/1"
	query --label "odd=$value" --host "${value//$'\n'/}" >ours
	same_reports ours odd
	[ "$(pcheck --json ours | jq .labels)" = "$(pcheck --json odd | jq .labels)" ]
}

@test "a piece counts once, however it is sent again" {
	init again
	store "$PIECES/0" "$PIECES/0"
	pz "$PIECES/0" | store --each
	psort "$PIECES/0" | pinject -q --symbols | store
	query >ours
	same_reports ours "$PIECES/0"
}

@test "totals are exact after any request was cut, outlived pexport or was overtaken by a retry" {
	need_shards
	init faults
	mkdir pieces
	python3 -c "import faults; faults.spoil_each_request('$SHARD1', 'faults', ${SEED:-1})"
	[ "$(sql "SELECT count() > uniqExact(piece) FROM faults.pieces")" = 1 ]
	query >ours
	same_reports ours pieces
}

@test "a cut stream exits 3 and is not stored unless that is asked for" {
	init cut
	psort "$PIECES/0" >whole
	head -c 40000 whole >part
	run -3 store part
	[[ $output == *"none of it is stored"* ]]
	[ "$(query -q | count)" = 0 ]
	run -3 store --keep-damaged part
	[ "$(query | count)" = "$(count <part || true)" ]
}

@test "a stream that cannot be dated is refused" {
	run -1 store "$FIXTURES/boot-id-v1.pipe"
	[[ $output == *"does not say when it was recorded"* ]]
}

@test "a password comes from a file or the environment, and is in no message" {
	need_shards
	printf '\xef\xbb\xbf%s\r\n' "s3cret'pass" >password
	query --user guarded --password-file password >ours
	run -1 grep -a s3cret ours
	PERFPIPE_PASSWORD="s3cret'pass" query --user guarded --list
	PERFPIPE_PASSWORD=s3cret run -1 store --user guarded "$PIECES/0"
	[[ $output == *"wrong user or password"* && $output != *s3cret* ]]
	run -2 pquery --url "${SHARD1/\/\////guarded:s3cret@}"
	[[ $output == *--password-file* && $output != *s3cret* ]]
	run -2 pquery
	[[ $output == *"give the server"* ]]
}

@test "a server's certificate is verified" {
	need openssl
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out certificate \
		-subj /CN=store -addext subjectAltName=IP:127.0.0.1 2>/dev/null
	python3 - "$SHARD1" <<-'EOF'
		import contextlib, socket, ssl, subprocess, sys, threading, faults
		context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
		context.load_cert_chain("certificate", "key")
		server = context.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True)
		def serve():
		    while True:
		        with contextlib.suppress(OSError), server.accept()[0] as client:
		            client.sendall(faults.deliver(sys.argv[1], faults.read_request(client)))
		            client.unwrap()
		threading.Thread(target=serve, daemon=True).start()
		command = f"pquery --list --database fleet --url https://127.0.0.1:{server.getsockname()[1]}"
		status, text = subprocess.getstatusoutput(command)
		assert status == 1 and "--cacert" in text, text
		status, text = subprocess.getstatusoutput(command + " --cacert certificate")
		assert status == 0 and "web3" in text, text
	EOF
}

@test "--expire removes the days past the retention" {
	init old --retention 2d
	generate <<-'EOF'
		import time
		piece("ancient", 1, "a", int(time.time()) - 4 * 86400)
		piece("recent", 2, "a", int(time.time()) - 86400)
	EOF
	store ancient recent
	init old
	pexport --expire --database old --url "$SHARD1" ${SHARD2:+--url "$SHARD2"}
	query >ours
	same_reports ours recent
	[ "$(sql "SELECT count() FROM old.stacks WHERE day < today() - 2")" = 0 ]
}

@test "a single server's store becomes a cluster's with its samples" {
	need_shards
	DB=growing
	pexport --init --url "$SHARD1" --database $DB
	store "$PIECES"/[012]
	[ "$(pquery --url "$SHARD1" --database $DB | count)" = 1800 ]
	init growing
	store "$PIECES"
	query >ours
	same_reports ours "$PIECES"
}

@test "a missing store, an unknown cluster and a later schema are refused" {
	DB=later
	run -1 store "$PIECES/0"
	[[ $output == *"pexport --init"* ]]
	run -1 pexport --init --url "$SHARD1" --cluster none
	[[ $output == *"knows no cluster"* ]]
	init later
	sql "INSERT INTO later.settings VALUES (9, 2, '', 30)"
	run -1 store "$PIECES/0"
	[[ $output == *"schema version 2"* ]]
	run -1 init later
}

@test "a store of schema 1 and a stream of sums 1 still read" {
	zstd -dc "$FIXTURES/store-v1.tar.zst" | tar x
	while read -r statement; do
		sql "$statement"
	done <schema.sql
	for table in settings {pieces,samples,stacks,frames}_local; do
		{ echo "INSERT INTO v1.$table FORMAT RowBinary" && cat "$table"; } >request
		sql @request
	done
	pexport -q --url "$SHARD1" --database v1 piece
	[ "$(sql "SELECT count() FROM v1.pieces_local")" = 1 ]
	pquery --url "$SHARD1" --database v1 >ours
	same_reports ours piece
	same_reports sums piece
}

@test "the manual's queries give the pieces' figures" {
	sed -n '/^\.SH QUERIES/,/^\.SH SEE/ { /^\.EX/,/^\.EE/p; }' "$ROOT/man/perfpipe-store.5" |
		sed 's/\\-/-/g; s/\\(aq/'\''/g; s/perfpipe\./fleet./g; s/today() - 1/toDate(1)/; /^\.EX/d' |
		awk -v RS='\n\\.EE\n' '{ print > ("query" NR) }'
	expected=$(preport --json --event cpu-clock --sort sym "$PIECES"/[01345])
	[ "$(sql @query1 | awk '{ sum += $NF } END { print sum }')" = "$(jq '.events[0].samples / 100' <<<"$expected")" ]
	sql @query2 >top
	[ "$(awk '$1 == "vfs_read" { print $2 }' top)" = "$(jq '.events[0].rows[] | select(.sym == "vfs_read").samples' <<<"$expected")" ]
	[ "$(sql @query3 | cut -f 1 | sort | xargs)" = "web0 web1 web2 web3" ]
}

@test "a shard that hangs or dies fails both commands, and a retry is then exact" {
	need_shards
	init stopped
	kill -STOP "$(cat "$SHARDS/2/pid")"
	run pquery --url "$SHARD1" --database fleet --timeout 0.3 -o none
	kill -CONT "$(cat "$SHARDS/2/pid")"
	[[ $status == 1 && $output == *--timeout* ]]

	RANDOM=${SEED:-1}
	python3 -c "import faults
assert faults.stop_shard('$SHARD1', ['--database', 'stopped', '$PIECES'], $((8 + RANDOM % 30))) == 1"
	run bash -c "pquery --url $SHARD1 --database fleet | pcheck; echo \${PIPESTATUS[*]}"
	rm "$SHARDS/2/down"
	[[ $output == *"a shard is down"* && ${lines[-1]} == "1 "[13] ]]
	eventually store "$PIECES"
	query >ours
	same_reports ours "$PIECES"
}
