#!/usr/bin/env bats
# The rule under Signals in perfpipe(7). PERFPIPE_SIGNAL_RUNS sets the number of seeded runs.

load ../lib/common
load ../lib/sshd

setup() {
	common_setup
	need jq pscript
	# shellcheck disable=SC2034 # read by generate
	GENERATOR_MODULE=stopping
	generate <<<'from streamtools import simple; write("in.pipe", *simple(100), ROUND)'
}

teardown() {
	stop_all_sshd
}

@test "SIGINT or SIGTERM to a pipeline at any moment leaves a whole result with every sample" {
	need_recording
	generate <<-'PY'
		from random import Random
		runs = int(os.environ.get("PERFPIPE_SIGNAL_RUNS", len(READERS)))
		assert sum(stop_recording(f"run{seed}", READERS[seed % len(READERS)], Random(seed))
		           for seed in range(runs))
	PY
}

@test "SIGUSR2 and a first SIGHUP harm no command that reads a pipe" {
	generate <<-'PY'
		for index, (stages, counter) in enumerate(READERS):
		    prepare(str(index))
		    with job(f"set -o pipefail; {stages}", cwd=str(index), stdin=subprocess.PIPE) as shell:
		        wait_for_stages(shell, stages.count("|") + 1)
		        os.killpg(shell.pid, signal.SIGUSR2)
		        os.killpg(shell.pid, signal.SIGHUP)
		        shell.communicate(open("in.pipe", "rb").read(), 30)
		    assert (shell.returncode, count_lines(counter, str(index))) == (0, 100), stages
	PY
}

@test "ten seconds after a signal each command finishes with what it has, and a second signal ends it" {
	mkfifo unopened
	generate <<-'PY'
		def start(name, line):
		    prepare(name)
		    shell = jobs.enter_context(job(line, cwd=name, stdin=subprocess.PIPE))
		    shell.stdin.write(open("in.pipe", "rb").read())
		    shell.stdin.flush()
		    wait_for_stages(shell, 1)
		    return shell

		single = [reader for reader in READERS if "|" not in reader[0] and "--exec" not in reader[0]]
		single += [(f"{command} -o out", f"{SAMPLES} out") for command in ("pinject", "pconv")]
		single += [("psplit -o p", f"{SAMPLES} p")]
		with contextlib.ExitStack() as jobs:
		    patient = [start(f"once{i}", line) for i, (line, _) in enumerate(single)]
		    hasty = [start(f"twice{i}", line) for i, (line, _) in enumerate(single)]
		    unopened = start("fifo", "pcheck ../unopened")
		    hung = start("hung", "psplit -o p --exec 'touch ran; exec sleep 60 #'")
		    hung.stdin.close()
		    wait_until(lambda: os.path.exists("hung/ran"))
		    for shell in *patient, *hasty, unopened, hung:
		        os.killpg(shell.pid, signal.SIGTERM)
		    time.sleep(3)
		    for shell in hasty:
		        os.killpg(shell.pid, signal.SIGTERM)
		    assert {shell.wait(5) for shell in hasty} == {128 + signal.SIGTERM}
		    for i, (line, counter) in enumerate(single):
		        assert patient[i].wait(30) == 3, line
		        assert count_lines(f"{counter} || [ $? = 3 ]", f"once{i}") == 100, line
		    assert (unopened.wait(30), hung.wait(30)) == (3, 1)
	PY
}

@test "the first signal ends a command that reads a file" {
	generate <<-'PY'
		open("stall.py", "w").write("import time\nopen('ran', 'w')\ntime.sleep(60)")
		for line in "pscript stall.py in.pipe", "psplit -o p --exec 'touch ran; sleep 60 #' in.pipe":
		    with job(line) as shell:
		        wait_until(lambda: os.path.exists("ran"))
		        os.killpg(shell.pid, signal.SIGTERM)
		        assert shell.wait(5) == 128 + signal.SIGTERM
		    os.remove("ran")
	PY
}

@test "an --exec command that Ctrl-C has killed is run again" {
	generate <<-'PY'
		command = "[ -e ran ] || { touch ran; exec sleep 60; }; cp {} copy"
		with job(f"psplit -o p --exec '{command}'", stdin=subprocess.PIPE) as shell:
		    shell.stdin.write(open("in.pipe", "rb").read())
		    shell.stdin.close()
		    wait_until(lambda: os.path.exists("ran"))
		    os.killpg(shell.pid, signal.SIGINT)
		    assert shell.wait(30) == 0
	PY
	cmp p copy
}

@test "pprofile outlasts SIGUSR2, and a second signal ends it without waiting for its command" {
	need_recording
	generate <<-'PY'
		work = "trap \"\" USR2 TERM; touch ran; exec sleep 60"
		with job(f"pprofile -q -o graph -- sh -c '{work}'") as shell:
		    wait_until(lambda: os.path.exists("ran"))
		    os.killpg(shell.pid, signal.SIGUSR2)
		    os.killpg(shell.pid, signal.SIGTERM)
		    time.sleep(1.5)
		    os.killpg(shell.pid, signal.SIGTERM)
		    assert shell.wait(30) == 128 + signal.SIGTERM
	PY
}

@test "a signal to pfleet stops each host's recorder, and every recording is whole" {
	need parallel
	need_recording
	start_sshd a
	start_sshd b
	generate "$SSH_CONFIG" <<-'PY'
		from random import Random
		for seed in range(int(os.environ.get("PERFPIPE_SIGNAL_RUNS", 10)) // 10):
		    random = Random(seed)
		    work = f"cat; touch {os.getcwd()}/ran{seed}$SSHD_NAME; sleep 60"
		    with job(f"pfleet --ssh 'ssh -F {sys.argv[1]}' -e page-faults -c 1 --keep kept{seed} "
		             f"-o report a b -- sh -c '{work}'") as shell:
		        wait_until(lambda: len(glob.glob(f"ran{seed}[ab]")) == 2)
		        os.killpg(shell.pid, signal.SIGUSR2)
		        time.sleep(random.random() / 10)
		        os.killpg(shell.pid, random.choice([signal.SIGINT, signal.SIGTERM]))
		        assert shell.wait(30) == 0
		    subprocess.check_call(["pcheck", f"kept{seed}/a.pipe", f"kept{seed}/b.pipe"])
	PY
	grep samples report
}
