#include "probes/instruction.h"

#include "bpf/site.h"

struct instruction instruction_blank(uint64_t address, uint8_t length)
{
	return (struct instruction){
		.address = address,
		.length = length,
		.mnemonic = "other",
		.condition = CONDITION_ALWAYS,
		.memory = {.base = NO_REGISTER, .index = NO_REGISTER},
		.destination = NO_REGISTER,
		.source = NO_REGISTER,
		.addend = NO_REGISTER,
	};
}
