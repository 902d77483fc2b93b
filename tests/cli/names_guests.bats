#!/usr/bin/env bats
# Names for the kernels of virtual machines. See lib/guests.py for the streams.

load ../lib/common
load ../lib/naming

# shellcheck disable=SC2034 # read by generate
GENERATOR_MODULE=guests
HOST=(--kallsyms host/proc/kallsyms)
EACH='a_one a_one a_one a_one b_one b_one b_one a_driver b_driver host_one host_driver [unknown]'
ALL_B=${EACH//a_/b_}
NONE="$(printf '[unknown] %.0s' {1..9})host_one host_driver [unknown]"

setup() {
	common_setup
	generate <<<'write_all()'
}

# same_as_perf STREAM OPTION...: the shares and names in the guests' kernels. perf names no module.
same_as_perf() {
	pconv -o perf.data "$1"
	perf kvm --host --guest "${@:2}" report -i perf.data --stdio -g none --no-children --sort dso,sym 2>/dev/null |
		awk '/guest.kernel/ && !/^#/ { print $1, $2, $4 }' | sort >theirs
	preport "${@:2}" --sort dso,sym perf.data 2>/dev/null |
		awk '/guest.kernel/ { print $1, $(NF - 1), $NF }' | sort >ours
	grep -q b_one theirs
	diff theirs ours
}

@test "two guests get the shares and names that perf kvm report gives" {
	need perf
	same_as_perf two.pipe --guestmount "$PWD/mnt"
	same_as_perf default.pipe --guestkallsyms mnt/200/proc/kallsyms --guestmodules mnt/200/proc/modules
}

@test "--guestmount names each guest from its own files, whatever the recording describes" {
	for stream in two default bare; do
		expect_names "$EACH" "${HOST[@]}" --guestmount mnt "$stream.pipe"
		silent
	done
	rm mnt/*/proc/modules
	expect_names "$EACH" "${HOST[@]}" --guestmount mnt bare.pipe
}

@test "--guestkallsyms serves every guest without a folder, with a warning if there are two" {
	for stream in two default bare; do
		expect_names "$ALL_B" "${HOST[@]}" --guestkallsyms <(cat mnt/200/proc/kallsyms) "$stream.pipe"
		said "guests 100 and 200 are named from the same files"
	done
	mv mnt/200 b
	expect_names "$EACH" "${HOST[@]}" --guestmount mnt --guestkallsyms b/proc/kallsyms bare.pipe
	silent
}

@test "a guest's address never gets the host's name" {
	for stream in two default bare; do
		expect_names "$NONE" "${HOST[@]}" "$stream.pipe"
		grep -q "guest.kernel.*frames stay unknown: .*--guestmount" messages
		pinject --symbols "${HOST[@]}" -o embedded.pipe "$stream.pipe"
		expect_names "$NONE" embedded.pipe
	done
}

@test "a guest's sample keeps its own leaf above the host's call chain" {
	generate <<-'END'
		def sample(*chain):
		    return EVENT.sample(pid=100, ip=TEXT + 0x1010, misc=GUEST_KERNEL, chain=chain)
		write("chains.pipe", mounted(100), samples=[
		    sample(CONTEXT_KERNEL, CONTEXT_USER),
		    sample(CONTEXT_KERNEL, TEXT + 0x1010, TEXT + 0x2010),
		    sample(2**64 - 2176, TEXT + 0x1010, TEXT + 0x2010),
		    sample(CONTEXT_KERNEL, TEXT + 0x2020)])
	END
	pdump -F ip,sym "${HOST[@]}" --guestmount mnt chains.pipe | awk -v RS= '{ print $2 "," $4 }' >stacks
	[ "$(xargs <stacks)" = 'a_one, a_one,a_two a_one,a_two a_one,host_two' ]
}

@test "--guestvmlinux names a guest, at the address that the recording gives" {
	echo 'void _text(void) {} __attribute__((aligned(4096))) int in_image(volatile int *p) { return p[0] + p[1] * p[2] + p[3]; }' >image.c
	cc -g -static -nostdlib -mcmodel=large -fno-pic -Wl,-e,_text,-Ttext=0xffffffff81000000 image.c -o vmlinux 2>/dev/null ||
		skip "cannot link an image at the kernel's address"
	generate <<-'END'
		def sample(text):
		    return [EVENT.sample(pid=100, ip=text + 0x1010, misc=GUEST_KERNEL)]
		write("fixed.pipe", samples=sample(TEXT))
		write("moved.pipe", kernel(0, "guest.kernel.kallsyms", text=TEXT + 2**25), samples=sample(TEXT + 2**25))
	END
	expect_names in_image --guestvmlinux vmlinux moved.pipe
	silent
	expect_names in_image --guestvmlinux vmlinux fixed.pipe
	said nokaslr
}

@test "--sort machine tells the host and each guest apart" {
	preport -q --sort machine bare.pipe | awk '/host|guest/ { print $1, $NF }' >rows
	[ "$(xargs <rows)" = '50.00% guest/100 33.33% guest/200 16.67% host' ]
}

@test "embedded names cover guests, and survive psort, psplit and pconv" {
	for stream in two default bare; do
		pinject --symbols "${HOST[@]}" --guestmount mnt -o "$stream.named" "$stream.pipe"
	done
	rm -r mnt host
	for stream in two default bare; do
		expect_names "$EACH" "$stream.named"
		silent
		psort "$stream.named" | pz --dense | pconv -o sorted.data
		expect_names "$EACH" sorted.data
		psplit -q --size 1K -o "$stream-%n.piece" "$stream.named"
		expect_names "$EACH" "$stream"-*.piece
	done
}

@test "the recorder describes guests as perf kvm record does, and counts in them" {
	need_recording
	kernels() {
		perf script -i - -D <"$1" 2>/dev/null | sed -nE 's/.*RECORD_MMAP ([0-9]+)\/0: .(\w+)\(.*@/\1 \2/p' | sort
	}
	for options in "--guestmount $PWD/mnt" "--guestkallsyms mnt/100/proc/kallsyms --guestmodules mnt/100/proc/modules"; do
		# shellcheck disable=SC2086 # several words
		pcap-record -e cpu-clock $options -o ours.pipe true
		# shellcheck disable=SC2086
		perf kvm --host --guest $options record -q --no-bpf-event -e cpu-clock -o - true >theirs.pipe
		kernels theirs.pipe >theirs
		grep -q guest.kernel theirs
		diff theirs <(kernels ours.pipe)
		perf evlist -v -i - <ours.pipe >attrs
		run ! grep '^cpu-clock.*exclude_guest' attrs
	done
}

@test "the recorder refuses guest files that it cannot use, before it runs the command" {
	need_recording
	run -125 pcap-record --guestkallsyms missing -o out touch ran
	[[ $output == *"missing: "* ]]
	run -125 pcap-record --guestkallsyms mnt/100/proc/modules -o out touch ran
	[[ $output == *"not a kallsyms file"* ]]
	run -125 pcap-record --guestmount host -o out touch ran
	[[ $output == *"no guest is mounted"* ]]
	[ ! -e ran ]
}
