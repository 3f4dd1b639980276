# shellcheck shell=dash
# The agent, on a service in a unit's cgroup.

mkdir /sys/fs/cgroup/shop.service
gated threads
echo "${waiter:?}" >/sys/fs/cgroup/shop.service/cgroup.procs
regionstat serve --unit shop -r worker_region --overhead off 2>stderr &
agent=$!
until grep -qs serving stderr || ! kill -0 "$agent"; do sleep 0.05; done
release
mv /tmp/gated truth
# A scrape does not wait long for a worker, and this machine is slow.
for _ in 1 2 3 4 5 6 7 8; do
	wget -q -O metrics http://127.0.0.1:9780/metrics
	grep -q '^regionstat_region_calls_total' metrics && break
done
kill "$agent"
wait "$agent"
echo $? >status
