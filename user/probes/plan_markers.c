/* Markers are static probes whose surroundings are known: see the stubs in regionstat.h. */
#include "probes/planner.h"

#define REGIONSTAT_DISABLE
#include "lib/regionstat.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const uint8_t X86_NOPS[] = {0x90, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0};

/* Bytes from the nop that a note names. */
static const struct stub {
	unsigned cheaper, never_run;
} STUBS[] = {
	[MACHINE_X86_64] = {1, sizeof(X86_NOPS) + 5},
	[MACHINE_ARM64] = {4, 8},
};

static void move(struct site *site, unsigned bytes, const char *instruction)
{
	site->address += bytes;
	site->offset += bytes;
	site->action.flags &= ~SITE_STEPPED;
	snprintf(site->instruction, sizeof(site->instruction), "%s", instruction);
}

/* Many arm64 kernels step a nop, and all simulate the branch or return that follows it. */
static void move_to_cheapest(struct planner *planner, struct site *site)
{
	struct elf_file *elf = planner->file->elf;
	enum machine machine = elf_file_facts(elf)->machine;
	const uint8_t *code = elf_file_bytes(elf, site->address, sizeof(X86_NOPS));
	struct instruction next;

	if (machine == MACHINE_ARM64) {
		if (code_file_decode(planner->file, site->address + STUBS[machine].cheaper,
				     &next) &&
		    next.traits & TRAIT_EMULATED)
			move(site, STUBS[machine].cheaper, next.mnemonic);
	} else if (planner->options->has_fast_nop && code &&
		   memcmp(code, X86_NOPS, sizeof(X86_NOPS)) == 0) {
		move(site, STUBS[machine].cheaper, "nop10");
		site->action.flags |= SITE_FAST;
	}
}

/*
 * In light mode the probe goes on a nop that never runs. It is attached only so that the kernel
 * raises the marker's second semaphore.
 */
static void move_aside(struct planner *planner, struct site *site)
{
	unsigned bytes = STUBS[elf_file_facts(planner->file->elf)->machine].never_run;
	struct instruction nop;

	if (!code_file_decode(planner->file, site->address + bytes, &nop) ||
	    !(nop.traits & TRAIT_NOP))
		planner_refuse(planner, "its stub (at 0x%" PRIx64 ") is damaged", site->address);
	move(site, bytes, "none");
	site->semaphore_offset += offsetof(struct regionstat_mark_v1, logged);
}

static void add_hand_over(struct planner *planner)
{
	const struct code_point *point = &planner->match->hand_over;
	struct site *site =
		point->semaphore ? plan_static_probe(planner, point, SITE_HAND_OVER) : nullptr;

	if (site)
		move_to_cheapest(planner, site);
	else
		planner_refuse(planner, "the note that --markers light needs has been removed");
}

void plan_markers(struct planner *planner)
{
	bool is_light = planner->options->light_markers;

	plan_static_probes(planner);
	ARRAY_EACH(site, &planner->plan->sites) {
		site->action.flags |= SITE_NESTS | SITE_MARKED;
		(is_light ? move_aside : move_to_cheapest)(planner, site);
	}
	if (is_light)
		add_hand_over(planner);
	planner->plan->why =
		is_light ? "the markers log their own calls" : "it runs between markers";
}
