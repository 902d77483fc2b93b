#!/usr/bin/env bats
# The Makefile, the test runner and the include checker, each tried on a small tree of its own.

load ../lib/common

# A tree with the project's Makefile, and the commands `plain` and `extra`. Only `extra` needs the
# library of the same name, which is in vendor/.
make_tree() {
	need make pkg-config
	mkdir -p bin filters formats lib/a/b/c vendor
	cp "$ROOT"/bin/{pprofile,pfleet,pipeline.bash} bin
	cat - "$ROOT/Makefile" >Makefile <<-'END'
		optional.extra := header=extra.h -Ivendor -Lvendor -lextra needed_by=filters/extra.c link=extra
		without.extra := extra is left out
	END
	echo 'int extra(void);' >vendor/extra.h
	echo 'int extra(void) { return 7; }' | cc -c -x c - -o extra.o
	ar qc vendor/libextra.a extra.o
	printf '#include <extra.h>\nint main(void) { return extra(); }\n' >filters/extra.c
	echo 'int status(void); int main(void) { return status(); }' >filters/plain.c
	cat >lib/a/b/c/status.c <<-'END'
		int status(void);
		int status(void)
		{
			int unused;
		#ifdef HAVE_EXTRA
			return 1;
		#else
			return 0;
		#endif
		}
	END
}

tree_make() {
	MAKEFLAGS='' make -s VARIANT=release WERROR= WITHOUT= "$@"
}

@test "an optional library is used where it is found, unless WITHOUT names it" {
	make_tree
	run -0 tree_make
	[[ $output != *"without extra"* ]]
	run -7 bin/extra
	run -1 bin/plain
	run -0 tree_make WITHOUT=extra
	[[ $output == *"Built without extra: extra is left out"* && ! -e bin/extra ]]
	run -0 bin/plain
	run -2 tree_make WITHOUT=extar
	[[ $output == *"WITHOUT=extar: not one of "*extra* ]]
	rm vendor/extra.h
	run -0 tree_make
	[[ $output == *"Built without extra"* && ! -e bin/extra ]]
}

@test "objects are compiled again when the flags change, and only then" {
	make_tree
	run -0 tree_make
	[[ $output == *unused* ]]
	run -0 tree_make V=1 --no-silent
	[[ $output != *status.c* ]]
	run -2 tree_make WERROR=-Werror
	[[ $output == *error*unused* ]]
}

@test "in CI a skip for a missing package fails the run, and other skips do not" {
	printf 'load %q\n' "$ROOT/tests/lib/common" | tee package.bats >hardware.bats
	printf '@test "a" {\n need no-such-program\n}\n' >>package.bats
	printf '@test "b" {\n skip "needs a PMU"\n}\n' >>hardware.bats
	# Without the variables and the PATH of the bats that runs this test.
	inner=(env -i PATH="${PATH//"$BATS_LIBEXEC:"/}" HOME="$HOME")
	run -0 "${inner[@]}" "$ROOT/tests/run" package.bats
	[ "${lines[-1]}" = "0 passed, 0 failed, 1 skipped" ]
	run -1 "${inner[@]}" CI=true "$ROOT/tests/run" package.bats hardware.bats
	[[ $output == *"not ok 1 a"*no-such-program* ]]
	[ "${lines[-1]}" = "0 passed, 1 failed, 1 skipped" ]
}

@test "the include checker finds a cycle through a .c file, and an upward include" {
	mkdir -p lib/high lib/low/inner
	# shellcheck disable=SC2016 # the backticks are Markdown's
	printf '| `%s/` | job |\n' high low >lib/README.md
	touch lib/low/inner/b.h
	echo '#include "low/inner/b.h"' >lib/high/a.h
	python3 -m includes cycles
	python3 -m includes layers
	echo '#include "high/a.h"' >lib/low/inner/b.c
	run -1 python3 -m includes cycles
	[[ ${#lines[@]} = 1 && $output == *"lib/low/inner/b.c includes lib/high/a.h"* ]]
	run -1 python3 -m includes layers
	[ "$output" = "upward: lib/low/inner/b.c includes lib/high/a.h" ]
}
