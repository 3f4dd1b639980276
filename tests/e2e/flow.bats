#!/usr/bin/env bats
# Each way in which a function is entered, left, unwound, inspected or moved to another stack.

load helpers

@test "a tail call lasts until its callee returns" {
	exact_both_ways -r tail_direct -- bin/tails direct
}

@test "a chain of tail calls, each of them measured" {
	exact_both_ways -r tail_chain -r tail_direct -r callee -- bin/tails chain
}

@test "mutual tail calls" {
	exact_both_ways -r tail_ping -r tail_pong -- bin/tails mutual
}

@test "an indirect tail call" {
	exact_both_ways -r 'tail_*' -- bin/tails indirect
}

@test "a tail call through the PLT, and through the GOT" {
	exact_both_ways -r tail_library -- bin/tails library
	exact_both_ways -r tail_library -- bin/tails-noplt library
}

@test "a jump table" {
	exact_both_ways -r by_table -- bin/branches table
}

@test "a computed goto" {
	exact_both_ways -r 'by_*' -- bin/branches label
}

@test "a .cold part" {
	exact_both_ways -r 'with_cold*' -- bin/branches cold
	is '.regions | length' 1
}

@test "a frame of variable size" {
	exact_both_ways -r variable_frame -- bin/branches frame
}

@test "a loop back to the first instruction is not a call" {
	exact_both_ways -r loops_to_entry -- bin/branches loop
}

@test "data among the code gets no breakpoint, and the rest of the glob goes on" {
	for returns in auto exits; do
		measure --returns "$returns" -r 'case_*' -- bin/undecodable
		is '[only_on_stacks("case_opaque"), (row("case_opaque") | .calls, .coverage)]' '[true,0,null]'
		is 'row("case_plain") | [.completed, .coverage, .total["minor-faults"]]' '[10,1,10]'
	done
}

@test "recursion 10, 500 and 3,000 deep" {
	exact_both_ways -r 'recurse_*' -- bin/recursion
}

@test "mutual recursion 500 deep" {
	exact_both_ways -r even -r odd -- bin/mutual
}

@test "longjmp out of a call" {
	exact_both_ways -r jumper -- bin/longjmp
}

@test "an exception out of a call" {
	exact_both_ways -r thrower -- bin/throws
}

@test "an abandoned call's use goes to its parent, and its child keeps its own" {
	exact_both_ways -r keeper -r quitter -r child -- bin/abandons
	exact_both_ways -r keeper -r quitter -r child -- bin/abandons-cxx
}

@test "pthread_exit inside a call" {
	exact_both_ways -r doomed -- bin/thread_ends exited
	exact_both_ways -r doomed -- bin/thread_ends-unwound exited
}

@test "cancellation inside a call" {
	exact_both_ways -r doomed -- bin/thread_ends cancelled
	exact_both_ways -r doomed -- bin/thread_ends-unwound cancelled
}

@test "cancellation inside the C library still runs its cleanups" {
	copy_libc
	exact_both_ways -r "$PWD/lib/libc.so.6:_IO_file_underflow" -- \
		env LD_LIBRARY_PATH=lib bin/thread_ends cancelled_in_libc
}

@test "exit inside a call leaves it open, with what it had used" {
	exact_both_ways -r last_call -- bin/exits
}

@test "so does a fatal signal" {
	run -137 measure -r last_call -- bin/exits killed
	agrees_with truth
}

@test "a signal handler inside a call" {
	exact_both_ways -r interrupted -r '*handler' -- bin/signals returning
}

@test "siglongjmp out of a handler" {
	exact_both_ways -r interrupted -- bin/signals jumping
}

@test "a handled SIGSEGV is a trap and not a minor fault" {
	exact_both_ways -r trapping_leaf -- bin/signals segfaulting
}

@test "a call that faults at once and is left by siglongjmp is no retry" {
	exact_both_ways -r trapping_leaf -- bin/signals refaulting
}

@test "a handler on an alternate stack above the thread's" {
	exact -r interrupted -r '*handler' -- bin/signals-altstack returning
	exact -r interrupted -- bin/signals-altstack jumping
	exact -r trapping_leaf -r unprotect -- bin/signals-altstack segfaulting
}

@test "a handler on an alternate stack below the thread's" {
	exact -r interrupted -r '*handler' -- bin/signals-altstack returning below
}

@test "ucontext coroutines that yield inside a call" {
	exact_both_ways -r leaf -r yielding -- bin/coroutines
	holds .notes 'any(test("has coroutines"))'
}

@test "backtrace() is whole" {
	exact_both_ways -r traces_itself -- bin/inspects trace
}

@test "__builtin_return_address, in the function or after a tail call" {
	exact_both_ways -r own_caller -- bin/inspects return_address
	exact_both_ways -r jumps_to_reader -- bin/inspects tail_return_address
}

@test "a tail call to dlsym(RTLD_NEXT)" {
	copy_libc
	exact_both_ways -r next_symbol -- env LD_LIBRARY_PATH=lib bin/inspects next
}

@test "a function that calls setjmp, and one that calls vfork" {
	exact_both_ways -r sets_jump -- bin/inspects jumps
	exact_both_ways -r vforks -- bin/inspects shares_stack
}

@test "libc's own dlsym is measured" {
	copy_libc
	exact_both_ways -r "$PWD/lib/libc.so.6:dlsym" -- env LD_LIBRARY_PATH=lib bin/inspects libc_dlsym
}

@test "libc's own setjmp and vfork are not probed, and the command runs to its end" {
	copy_libc
	for name in _setjmp vfork; do
		measure -r "$PWD/lib/libc.so.6:$name" -- \
			env LD_LIBRARY_PATH=lib bin/inspects "libc_${name#_}"
		contains "$(<truth)" "^$name"
		is "[only_on_stacks(\"$name\"), (.remarks[0].reason | test(\"it returns twice\")), .regions_probed]" '[true,true,0]'
	done
}

@test "--dry-run says why, in whole lines for a pipe and within a terminal's width" {
	local dry=("$BUILD/regionstat" stat --dry-run -r thrower -r libc:vfork -- bin/throws)
	run -0 "${dry[@]}"
	contains "$output" '^thrower +throws +0x[0-9a-f]+ +[a-z]+ .* [0-9]+ ns +its (own exits|callers) are '
	contains "$output" '^vfork .* stacks only +it returns twice'
	run -0 script -qec "stty cols 80; ${dry[*]}" /dev/null
	contains "$output" '\(2\) it returns twice'
	lacks "$output" '.{82}'
}

@test "a seccomp filter that kills on any unknown system call" {
	exact_both_ways -r confined -- bin/seccomp
}
