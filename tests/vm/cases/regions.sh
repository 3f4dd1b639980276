# shellcheck shell=dash
# The programs that know their own answer. busybox has a `touch` of its own.

both_ways counts/touch -e +faults -r touch -- "$PROGRAMS/touch"
measure counts/kernel_side -r read_fresh -r map_populate -- kernel_side
measure counts/major -r read_cold -r write_file -- major
measure counts/threads -r worker_region -- threads
measure counts/migrates -e sched -r hop -- migrates

measure flow/recursion -r 'recurse_*' -- recursion
both_ways flow/longjmp -r jumper -- longjmp
measure flow/throws -r thrower -- throws
measure flow/open -r last_call -- exits

measure safety/coroutines -r leaf -r yielding -- coroutines
measure safety/seccomp -r confined -- seccomp
measure safety/signal -r interrupted -r '*handler' -- signals returning
measure safety/segfault -r trapping_leaf -- signals segfaulting
measure safety/altstack -r interrupted -r '*handler' -- signals-altstack returning
measure safety/siglongjmp -r interrupted -- signals-altstack jumping

measure go/work -r main.work -- gowork
measure go/nap -r main.nap -r main.fail -- gonap

measure usdt -r usdt:order__start..order__done --split arg1:str --slowest 2 -- usdt

# These depend on the machine code and not on the kernel, and tests/e2e has them for x86-64.
[ "$(uname -m)" = aarch64 ] || return
measure code/guarded -r touch -- touch-guarded
measure code/abandons -r keeper -r quitter -r child -- abandons-cxx
both_ways code/tails -r tail_chain -r tail_direct -r callee -- tails chain
measure code/plt --returns exits -r tail_library -- tails library
measure code/table --returns exits -r by_table -- branches table
measure code/cancelled -r doomed -- thread_ends-unwound cancelled
measure code/return_address -r own_caller -- inspects return_address
measure code/vfork -r vforks -- inspects shares_stack
