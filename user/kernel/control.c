#include "kernel/internal.h"

const struct features *kernel_features(const struct kernel *kernel)
{
	return &kernel->features;
}

const struct settings *kernel_settings(const struct kernel *kernel)
{
	return &kernel->settings;
}

const volatile struct control *kernel_control(const struct kernel *kernel)
{
	return shared_control(kernel);
}

volatile struct gate *kernel_gates(struct kernel *kernel)
{
	return kernel->gates;
}

void control_adopt_next(struct kernel *kernel, bool adopts)
{
	shared_control(kernel)->adopt_next = adopts;
}

void control_pause(struct kernel *kernel, bool is_paused)
{
	shared_control(kernel)->paused = is_paused;
}

void control_rearm_untraced_hit(struct kernel *kernel)
{
	shared_control(kernel)->has_untraced_hit = false;
}

void control_batch_events(struct kernel *kernel, bool batches)
{
	shared_control(kernel)->batches_events = batches;
}

void control_skip_threads(struct kernel *kernel, bool skips)
{
	shared_control(kernel)->skips_threads = skips;
}

void control_stop_asking_for_callers(struct kernel *kernel)
{
	shared_control(kernel)->has_too_many_callers = true;
}

void control_make_markers_trap(struct kernel *kernel)
{
	shared_control(kernel)->markers_trap = true;
}

void control_set_system_wide_programs(struct kernel *kernel, uint64_t programs)
{
	shared_control(kernel)->system_wide_programs = programs;
}

void control_set_nesting_costs(struct kernel *kernel, uint32_t entry_ns, uint32_t exit_ns)
{
	shared_control(kernel)->nested_entry_ns = entry_ns;
	shared_control(kernel)->nested_exit_ns = exit_ns;
}

void control_time_all_hits(struct kernel *kernel, bool times_all)
{
	shared_control(kernel)->times_all_hits = times_all;
}

void control_set_usual_hits(struct kernel *kernel, struct hit_times usual, uint32_t emulated_ns)
{
	shared_control(kernel)->emulated_hit_ns = emulated_ns;
	shared_control(kernel)->usual_hits = usual;
}

void control_set_first_hit_costs(struct kernel *kernel, uint32_t thread_ns, uint32_t process_ns)
{
	shared_control(kernel)->new_thread_ns = thread_ns;
	shared_control(kernel)->new_process_ns = process_ns;
}

void control_record_work(struct kernel *kernel, bool records)
{
	shared_control(kernel)->records_work = records;
}

void control_set_window(struct kernel *kernel, uint32_t window)
{
	shared_control(kernel)->window = window;
}

void control_note_hooks_returned(struct kernel *kernel)
{
	shared_control(kernel)->hook_generation++;
}

void control_set_alarm(struct kernel *kernel, uint64_t after_ns)
{
	volatile struct control *control = shared_control(kernel);

	do
		control->alarm_ns = control->spent_ns + after_ns + 1;
	while (control->spent_ns >= control->alarm_ns);
}

void control_spend(struct kernel *kernel, uint64_t ns)
{
	__atomic_fetch_add(&shared_control(kernel)->spent_ns, ns, __ATOMIC_RELAXED);
}

void control_sample_stacks(struct kernel *kernel, bool samples)
{
	shared_control(kernel)->samples_stacks = samples;
}
