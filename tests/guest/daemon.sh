#!/bin/sh
# The examples of perf-daemon(1), with their configuration as printed there.
cat >~/.perfconfig <<END
[daemon]
base=/opt/perfdata

[session-cycles]
run = -m 10M -e cycles --overwrite --switch-output -a

[session-sched]
run = -m 20M -e sched:* --overwrite --switch-output -a
END
step start pdaemon start
step list pdaemon
step long pdaemon -v
step ping pdaemon ping
spin 0.1 >/dev/null
step one pdaemon signal --session cycles
step all pdaemon signal
step snapshot pdaemon snapshot
step stop pdaemon stop
pgrep -l 'pcap-record|pinject|psplit|pdaemon' >stray
rm /opt/perfdata/*/control /opt/perfdata/*/ack
cp -r /opt/perfdata .
