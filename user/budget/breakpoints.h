/*
 * What breakpoints cost where nothing hits them. The kernel writes each one into every new mapping
 * of its file, and copies each page that gets one.
 */
#pragma once

#include <math.h>
#include <stddef.h>

/* In a real program, the kernel's work costs up to half again what it does in a tight loop. */
static constexpr double COLD_FACTOR = 1.5;

struct breakpoint_prices {
	double write_ns, page_ns;
};

struct breakpoints {
	size_t count, pages;
};

/* What has happened to a file's code. */
struct code_changes {
	double mappings;
	double forks;	 /* each copies the page table that its breakpoints are in */
	double removals; /* forks whose child is to have none, and loses each at its first hit */
};

/* The cost of the changes, for each of the breakpoints. */
static inline double breakpoint_share_ns(struct breakpoint_prices prices,
					 struct breakpoints breakpoints,
					 struct code_changes changes)
{
	double pages = changes.mappings * (double)breakpoints.pages + changes.forks;

	return changes.mappings * prices.write_ns +
	       pages * prices.page_ns / fmax((double)breakpoints.count, 1);
}
