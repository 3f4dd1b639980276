/* Loads a BPF object with all of its programs verified at once, which is most of a run's start. */
#pragma once

#include "base/array.h"

#include <bpf/libbpf.h>

enum {
	LOADER_SECTION_COUNT = 3
};

struct loader {
	int handlers[LOADER_SECTION_COUNT];
	ARRAY(struct load_job *) jobs;
};

/* Call it before the object is opened, and open no other until loader_end. */
int loader_begin(struct loader *loader);

/* As bpf_object__load_skeleton. */
int loader_load(struct loader *loader, struct bpf_object_skeleton *skeleton);
void loader_end(struct loader *loader);
