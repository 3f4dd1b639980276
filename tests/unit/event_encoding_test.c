/* What perf_event_open is given for each spelling, and for each family of CPU. */
#include "tests/unit/fake_pmu.h"

#include <inttypes.h>
#include <stdio.h>

/* Each event as TYPE:CONFIG, with + or - before further terms, or as "none". Not on this core is
 * 0:0. */
static void assert_encodings(struct fake_pmu *fake, const char *list, unsigned core,
			     const char *expected)
{
	const struct event *event = fake_pmu_parse(fake, list);
	char text[512];
	size_t used = 0;

	for (; event < fake->set->events.items + fake->set->events.count; event++) {
		if (!event_available(event))
			used += snprintf(text + used, sizeof(text) - used, " none");
		for (unsigned i = 0; event_available(event) && i < event->term_count; i++) {
			const struct encoding *encoding = &event->terms[i].counter.on[core];

			used += snprintf(text + used, sizeof(text) - used, "%c%u:%" PRIx64,
					 i ? "+-"[event->terms[i].negative] : ' ', encoding->type,
					 encoding->config[0]);
		}
	}
	assert_string_equal(text + 1, expected);
}

static void generic_names_and_raw_codes(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	assert_encodings(fake, "cpu,ref-cycles,emulation-faults", 0, "0:0 0:1 0:3 0:4 0:5 0:9 1:8");
	assert_encodings(fake, "l1-dcache-load-misses,LLC-stores,dTLB-prefetch-misses,node-loads",
			 0, "3:10000 3:102 3:10203 3:6");
	assert_encodings(fake, "L1-icache-loads,iTLB-load-misses,branch-loads", 0,
			 "3:1 3:10004 3:5");
	assert_encodings(fake, "r01c2,R0x1A8,rffffffffffffffff", 0,
			 "4:1c2 4:1a8 4:ffffffffffffffff");
	assert_int_equal(fake_pmu_try_parse(fake, "iTLB-stores"), -ENOENT);
}

static void hardware_counts_user_mode_unless_told(void **state)
{
	static const enum mode modes[] = {MODE_USER, MODE_KERNEL, MODE_ALL,
					  MODE_ALL,  MODE_KERNEL, MODE_ALL};
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_file(fake, "msr", "type", "9");
	fake_pmu_file(fake, "msr", "events/tsc", "config=0");

	const struct event *events = fake_pmu_parse(fake, "r1,r1:k,r1:uk,r1:k:u,cpu/event=1/k,tsc");

	for (size_t i = 0; i < LENGTH(modes); i++)
		assert_int_equal(events[i].terms[0].counter.mode, modes[i]);
}

static void sysfs_terms(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_file(fake, "cpu", "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
	fake_pmu_file(fake, "msr", "type", "9");
	fake_pmu_file(fake, "msr", "format/event", "config:0-63");
	fake_pmu_file(fake, "msr", "events/aperf", "event=0x01");
	fake_pmu_file(fake, "power", "type", "11");
	fake_pmu_file(fake, "power", "cpumask", "0");

	assert_encodings(fake, "cpu/event=0x1c0,umask=18,inv/,MSR/Aperf/,cpu/r3c/,mem-loads", 0,
			 "4:1008012c0 9:1 4:3c 4:1cd");
	assert_int_equal(
		fake_pmu_parse(fake, "cpu/mem-loads,ldlat=30/")->terms[0].counter.on[0].config[1],
		30);
	assert_string_equal(fake_pmu_parse(fake, "cpu/event=1,name=mine/")->name, "mine");
	assert_contains(fake_pmu_parse(fake, "msr/mperf/")->reason, "no event called 'mperf'");
	assert_contains(fake_pmu_parse(fake, "msrs/aperf/")->reason, "the nearest is msr");
	assert_contains(fake_pmu_parse(fake, "power/config=2/")->reason, "whole chip");
}

static void cache_set_on_each_x86_family(void **state)
{
	static const char core[] = "4:81d0 4:8d1 4:8d1 4:10d1 4:10d1 4:20d1";
	static const char zen1[] = "4:40 4:f864 4:f864 4:864 none none";
	static const char zen4[] = "4:729 4:df43 4:df43 4:de43 4:de43 4:dc43";
	static const struct {
		unsigned vendor, family, model;
		const char *encodings;
	} cpus[] = {
		{0, 6, 0x3e, core},					   /* Ivy Town */
		{0, 6, 0x4f, core},					   /* Broadwell */
		{0, 6, 0x55, core},					   /* Skylake */
		{0, 6, 0x6a, core},					   /* Ice Lake */
		{0, 6, 0x8f, core},					   /* Sapphire Rapids */
		{0, 6, 0xae, core},					   /* Granite Rapids */
		{0, 6, 0x5c, "4:81d0 4:8d1 4:8d1 4:10d1 none none"},	   /* Goldmont */
		{0, 6, 0x86, "4:81d0 4:8d1 4:8d1 4:10d1 4:10d1 4:80d1"},   /* Tremont */
		{0, 6, 0xbe, "4:81d0 4:86d1 4:86d1 4:84d1 4:84d1 4:80d1"}, /* Gracemont */
		{0, 6, 0xaf, "4:81d0 4:40d1 4:40d1 4:80d1 4:80d1 4:80d1-4:1cd1"}, /* Crestmont */
		{0, 6, 0xdd, "4:81d0 4:40d1 4:40d1 4:80d1 4:80d1 4:80d1-4:1cd1"}, /* Darkmont */
		{0, 19, 0x01, "3:0 3:10000 none none 3:2 3:10002"},		  /* in no table */
		{2, 0x17, 0x01, zen1},
		{2, 0x17, 0x31, zen1},
		{2, 0x19, 0x01, "4:729 4:5f43 4:5f43 4:5e43 4:5e43 4:5c43"},
		{2, 0x19, 0x11, zen4},
		{2, 0x1a, 0x02, zen4},
	};
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	for (size_t i = 0; i < LENGTH(cpus); i++) {
		fake_pmu_x86(fake, cpus[i].vendor, cpus[i].family, cpus[i].model);
		assert_encodings(fake, "cache", 0, cpus[i].encodings);
	}
	assert_string_equal(fake_pmu_parse(fake, "L3-misses")->counted,
			    "demand fills of L1D from beyond L3");
}

static void a_missing_level_is_never_another_level(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_x86(fake, 0, 6, 0xb6);
	fake_pmu_write(fake, "devices/system/cpu/cpu0/cache/index2/level", "2");
	assert_encodings(fake, "L3-accesses,L3-misses,PAPI_L3_TCM,PAPI_L2_TCM", 0,
			 "none none none none");
}

static void cache_set_on_arm(void **state)
{
	struct fake_pmu *fake = *state;
	const char *pmu = "armv8_pmuv3_0";

	fake_pmu_core(fake, pmu, "8", "0-3");
	fake_pmu_file(fake, pmu, "events/l1d_cache", "event=0x0004");
	fake_pmu_file(fake, pmu, "events/l1d_cache_refill", "event=0x0003");
	fake_pmu_file(fake, pmu, "events/l2d_cache", "event=0x0016");
	fake_pmu_file(fake, pmu, "events/l2d_cache_refill", "event=0x0017");
	assert_encodings(fake, "cache,PAPI_LD_INS", 0, "8:4 8:3 8:16 8:17 none none none");
	fake_pmu_file(fake, pmu, "events/l3d_cache", "event=0x002b");
	fake_pmu_file(fake, pmu, "events/l3d_cache_refill", "event=0x002a");
	assert_encodings(fake, "cache", 0, "8:4 8:3 8:16 8:17 8:2b 8:2a");

	fake_pmu_core(fake, "armv8_cortex_a53", "9", "4-7");
	fake_pmu_file(fake, "armv8_cortex_a53", "events/l1d_cache", "event=0x0004");
	assert_encodings(fake, "L1D-accesses,L3-misses,cycles,r4,r3,r50,r5", 1,
			 "9:4 0:0 0:0 9:4 0:0 9:50 none");
	assert_encodings(fake, "L3-misses,r3", 0, "8:2a 8:3");
}

static void the_last_level_of_a_neoverse_is_not_its_clusters(void **state)
{
	static const char midr[] = "devices/system/cpu/cpu0/regs/identification/midr_el1";
	struct fake_pmu *fake = *state;
	const char *pmu = "armv8_pmuv3_0";

	fake_pmu_core(fake, pmu, "8", "0-3");
	fake_pmu_file(fake, pmu, "events/l3d_cache", "event=0x002b");
	fake_pmu_file(fake, pmu, "events/l3d_cache_refill", "event=0x002a");
	fake_pmu_write(fake, midr, "0x00000000413fd0c1"); /* N1 r3p1 */
	assert_encodings(fake, "L3-accesses,L3-misses", 0, "none none");
	fake_pmu_file(fake, pmu, "events/ll_cache_rd", "event=0x0036");
	fake_pmu_file(fake, pmu, "events/ll_cache_miss_rd", "event=0x0037");
	assert_encodings(fake, "L3-accesses,L3-misses,PAPI_L3_TCM", 0, "8:36 8:37 8:37");
	fake_pmu_write(fake, midr, "0x00000000414fd0b0"); /* Cortex-A76 */
	assert_encodings(fake, "L3-accesses,L3-misses", 0, "8:2b 8:2a");
}

static void make_hybrid(struct fake_pmu *fake, unsigned model)
{
	fake_pmu_core(fake, "cpu_core", "4", "0-3");
	fake_pmu_core(fake, "cpu_atom", "10", "4-7");
	fake_pmu_write(fake, "devices/system/cpu/online", "0-9");
	fake_pmu_x86(fake, 0, 6, model);
}

static void cache_set_on_recent_hybrids(void **state)
{
	static const char big[] = "4:81d0 4:8d1 4:8d1 4:10d1 4:10d1 4:10d1-4:4d1";
	static const char small[] = "10:81d0 10:40d1 10:40d1 10:80d1 10:80d1 10:80d1-10:1cd1";
	struct fake_pmu *fake = *state;

	make_hybrid(fake, 0xbd); /* Lunar Lake */
	assert_encodings(fake, "cache", 0, "4:81d0 4:8d1 4:8d1 4:10d1 4:10d1 4:20d1");
	assert_encodings(fake, "cache", 1, "10:81d0 10:40d1 10:40d1 10:80d1 0:0 0:0");
	make_hybrid(fake, 0xcc); /* Panther Lake */
	assert_encodings(fake, "cache", 0, big);
	assert_encodings(fake, "cache", 1, small);
	make_hybrid(fake, 0xc5); /* Arrow Lake H */
	fake_pmu_core(fake, "cpu_lowpower", "11", "8-9");
	assert_encodings(fake, "cache", 0, big);
	assert_encodings(fake, "cache", 1, small);
	assert_encodings(fake, "cache", 2, "11:81d0 11:40d1 11:40d1 11:80d1 0:0 0:0-0:0");
}

static void one_type_of_core_does_not_veto_an_event(void **state)
{
	struct fake_pmu *fake = *state;
	const struct event *event;

	make_hybrid(fake, 0x97);
	fake_pmu_write(fake, "lacks/3:a00010000", "");
	assert_encodings(fake, "L1-dcache-load-misses,PAPI_L1_TCM", 0,
			 "3:400010000 3:400010000+3:400010001");
	assert_encodings(fake, "L1-dcache-load-misses,PAPI_L1_TCM", 1, "0:0 0:0+0:0");
	event = fake_pmu_parse(fake, "L1-dcache-load-misses,cycles");
	assert_contains(event->counted, "scaled up for any time on cpu_atom");
	event_set_use_light_markers(fake->set);
	assert_contains(event[0].reason, "every type of core");
	assert_true(event_available(&event[1]));
	fake_pmu_write(fake, "lacks/3:400010000", "");
	assert_contains(fake_pmu_parse(fake, "L1-dcache-load-misses")->reason, "does not count it");
}

static void any_name_may_be_given_to_one_type_of_core(void **state)
{
	static const char list[] = "cpu_core/L1-dcache-load-misses/,cpu_atom/cycles/k,"
				   "cpu_atom/L3-misses,name=far/,cpu_core/cpu-time/";
	struct fake_pmu *fake = *state;

	make_hybrid(fake, 0xaa);
	assert_encodings(fake, list, 0, "3:400010000 0:0 0:0-0:0 none");
	assert_encodings(fake, list, 1, "0:0 0:a00000000 10:80d1-10:1cd1 none");
	assert_int_equal(fake->set->events.items[2].terms[0].counter.mode, MODE_KERNEL);
	assert_string_equal(fake->set->events.items[3].name, "far");
}

static void the_library_leaves_out_a_type_of_core_with_no_cpus(void **state)
{
	struct fake_pmu *fake = *state;

	make_hybrid(fake, 0x97);
	fake_pmu_file(fake, "cpu_atom", "cpus", "");
	assert_string_equal(fake_pmu_parse(fake, "cycles")->counted, "");
	pmu_host_keep_online(&fake->host);
	event_set_free(fake->set);
	assert_int_equal(event_set_parse(&(struct event_options){.host = &fake->host}, &fake->set,
					 &fake->error),
			 0);
	assert_int_equal(fake->set->layout.counter_count, 3);
	assert_int_equal(fake->set->counters[0].on[0].config[0], UINT64_C(4) << 32);
	assert_false(fake->set->counters[0].on[1].present);
}

static void tlb_loads_that_are_no_accesses_make_no_ratio(void **state)
{
	static const char list[] = "dTLB-loads,iTLB-load,dTLB-load-misses";
	struct fake_pmu *fake = *state;
	const struct event *events;

	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_x86(fake, 2, 0x19, 0x11);
	events = fake_pmu_parse(fake, list);
	assert_int_equal(events[0].meaning, MEANING_OTHER);
	assert_contains(events[0].counted, "not accesses");
	assert_int_equal(events[1].meaning, MEANING_OTHER);
	assert_int_equal(events[2].meaning, MEANING_MISSES);
	fake_pmu_x86(fake, 0, 6, 0x55);
	events = fake_pmu_parse(fake, list);
	assert_int_equal(events[0].meaning, MEANING_ACCESSES);
	assert_int_equal(events[1].meaning, MEANING_OTHER);
}

static void hybrids_count_on_every_type_of_core(void **state)
{
	struct fake_pmu *fake = *state;

	fake_pmu_core(fake, "cpu_core", "4", "0-3,12");
	fake_pmu_core(fake, "cpu_atom", "10", "4-11");
	fake_pmu_write(fake, "devices/system/cpu/online", "1-2,6-12");
	fake_pmu_x86(fake, 0, 6, 0x97);
	assert_encodings(fake, "instructions,r3c,L2-misses", 0, "0:400000001 4:3c 4:10d1");
	assert_encodings(fake, "instructions,r3c,L2-misses", 1, "0:a00000001 10:3c 10:84d1");
	fake_pmu_x86(fake, 0, 6, 0xaa);
	assert_encodings(fake, "L3-misses", 0, "4:10d1-4:4d1");
	assert_encodings(fake, "L3-misses", 1, "10:80d1-10:1cd1");
	fake_pmu_x86(fake, 0, 6, 0xfe); /* in no table, and its small cores may have no L3 */
	assert_encodings(fake, "L1D-misses,L2-misses,L3-misses", 1, "3:a00010000 none none");
	assert_false(fake_pmu_parse(fake, "cpu_atom/event=1/")->terms[0].counter.on[0].present);

	assert_int_equal(pmu_core_of_cpu(&fake->host, 12), 0);
	assert_int_equal(pmu_core_of_cpu(&fake->host, 4), 1);
	assert_int_equal(pmu_core_of_cpu(&fake->host, 13), -ENODEV);
	assert_int_equal(pmu_first_cpu(&fake->host, 0), 1);
	assert_int_equal(pmu_first_cpu(&fake->host, 1), 6);
}

static void papi_presets(void **state)
{
	static const char list[] =
		"PAPI_TOT_INS,PAPI_BR_PRC,PAPI_TLB_DM,PAPI_L1_TCM,PAPI_L2_TCM,PAPI_L3_TCM";
	struct fake_pmu *fake = *state;

	assert_contains(fake_pmu_parse(fake, "PAPI_L3_TCM")->reason, "no hardware PMU");
	fake_pmu_core(fake, "cpu", "4", nullptr);
	fake_pmu_x86(fake, 0, 6, 0x55);
	assert_encodings(fake, list, 0, "0:1 0:4-0:5 3:10003+3:10103 3:10000+3:10001 0:2 0:3");
	assert_int_equal(fake_pmu_parse(fake, "PAPI_L2_TCM")->meaning, MEANING_MISSES);
	assert_string_equal(fake_pmu_parse(fake, "PAPI_L2_TCM")->resource, "L2_TC");
	fake_pmu_x86(fake, 2, 0x19, 0x11);
	assert_encodings(fake, list, 0, "0:1 0:4-0:5 3:10003 4:df43+3:10001 0:3 none");
}

static void libpfm_names(void **state)
{
	struct fake_pmu *fake = *state;

#ifndef __x86_64__
	print_message("libpfm4 has Intel's tables only on x86\n");
	skip();
#endif
	fake_pmu_core(fake, "cpu", "4", nullptr);
	assert_encodings(fake, "MEM_LOAD_RETIRED:L1_MISS,mem_load_retired.l3_miss:k", 0,
			 "4:8d1 4:20d1");
	assert_int_equal(fake->set->counters[0].mode, MODE_USER);
	assert_int_equal(fake->set->counters[1].mode, MODE_KERNEL);
	assert_int_equal(fake_pmu_try_parse(fake, "MEM_LOAD_RETIRED:L9_MISS"), -EINVAL);
	assert_int_equal(fake_pmu_try_parse(fake, "MEM_LOAD_RETIRD:L1_MISS"), -ENOENT);
	assert_contains(fake->error.text, "did you mean: MEM_LOAD_RETIRED:L1_MISS");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_PMU_TEST(generic_names_and_raw_codes),
		FAKE_PMU_TEST(hardware_counts_user_mode_unless_told),
		FAKE_PMU_TEST(sysfs_terms),
		FAKE_PMU_TEST(cache_set_on_each_x86_family),
		FAKE_PMU_TEST(a_missing_level_is_never_another_level),
		FAKE_PMU_TEST(cache_set_on_arm),
		FAKE_PMU_TEST(hybrids_count_on_every_type_of_core),
		FAKE_PMU_TEST(the_last_level_of_a_neoverse_is_not_its_clusters),
		FAKE_PMU_TEST(cache_set_on_recent_hybrids),
		FAKE_PMU_TEST(one_type_of_core_does_not_veto_an_event),
		FAKE_PMU_TEST(any_name_may_be_given_to_one_type_of_core),
		FAKE_PMU_TEST(the_library_leaves_out_a_type_of_core_with_no_cpus),
		FAKE_PMU_TEST(tlb_loads_that_are_no_accesses_make_no_ratio),
		FAKE_PMU_TEST(papi_presets),
		FAKE_PMU_TEST(libpfm_names),
	};

	setenv("LIBPFM_FORCE_PMU", "skl", 1);
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
