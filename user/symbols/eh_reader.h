/* Reads the numbers in .eh_frame, .debug_frame and exception tables, by their DW_EH_PE_ encodings.
 */
#pragma once

#include "symbols/elf_file.h"

/* After a failure, everything reads as 0. */
struct eh_reader {
	struct elf_file *file;
	const uint8_t
		*unloaded; /* optional: a section that has no address, so `at` is an offset in it */
	uint64_t at, end;
	bool failed;
};

uint8_t eh_read_byte(struct eh_reader *reader);

/* A size or an offset: only the encoding's format counts. */
uint64_t eh_read_number(struct eh_reader *reader, uint8_t encoding);

/* An ELF address, or 0 for none. */
uint64_t eh_read_address(struct eh_reader *reader, uint8_t encoding);
