/*
 * The program of docs/tutorial.md: finds the edges in FRAMES made-up images, 500 by default.
 * With -DKEEP_IMAGES it allocates its images only once.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* An inlined function has no entry to probe. */
#define STEP static __attribute__((noinline))

enum {
	SIDE = 512,
	PIXELS = SIDE * SIDE,
	STAGES = 3
};

STEP void decode(uint8_t *restrict image, int frame)
{
	for (int i = 0; i < PIXELS; i++)
		image[i] = (uint8_t)(i * frame);
}

STEP void blur(uint8_t *restrict to, const uint8_t *restrict from)
{
	for (int i = 0; i < PIXELS; i++)
		to[i] = (uint8_t)((from[i] + from[i + 1] + 1) / 2);
}

STEP unsigned find_edges(uint8_t *restrict edges, const uint8_t *restrict from)
{
	unsigned count = 0;

	for (int i = 0; i < PIXELS; i++) {
		edges[i] = (from[i] ^ from[i + 1]) >> 7;
		count += edges[i];
	}
	return count;
}

STEP unsigned process_frame(int frame)
{
	static uint8_t *images[STAGES];
	unsigned count;

	for (int i = 0; i < STAGES; i++) {
		images[i] = images[i] ?: malloc(PIXELS + 1);
		if (!images[i])
			abort();
		images[i][PIXELS] = 0;
	}
	decode(images[0], frame);
	blur(images[1], images[0]);
	count = find_edges(images[2], images[1]);
#ifndef KEEP_IMAGES
	for (int i = 0; i < STAGES; i++) {
		free(images[i]);
		images[i] = NULL;
	}
#endif
	return count;
}

int main(int argc, char **argv)
{
	long frames = argc > 1 ? strtol(argv[1], NULL, 10) : 500;
	unsigned long edges = 0;

	for (long frame = 0; frame < frames; frame++)
		edges += process_frame((int)(frame % 256));
	printf("%lu edges\n", edges);
	return 0;
}
