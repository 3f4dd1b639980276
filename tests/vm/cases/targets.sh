# shellcheck shell=dash
# Following processes, attaching to them, and the budget.

measure launched/fork -r work -- shapes forked
measure launched/dlopen -r plugin_work -- dlopened

# A bystander on the same file rules out unfiltered probes.
gated shapes forked
for shape in spawned thread_executed leader_exited; do
	measure "bystander/$shape" -r work -- shapes "$shape"
done
release

gated threads
attached attached/threads --overhead off -r worker_region
gated nested
attached attached/nested --overhead off -r outer -r inner

gated costs mixed 100000
attached budget -r busy -r quiet
