#include "target/system_calls.h"

#include "base/array.h"

#include <sys/syscall.h>

const char *system_call_name(int number)
{
#define SYSTEM_CALL(name) {SYS_##name, #name},
	static const struct {
		int number;
		const char *name;
	} CALLS[] = {
#include <system_calls.def>
	};

	for (size_t i = 0; i < LENGTH(CALLS); i++)
		if (CALLS[i].number == number)
			return CALLS[i].name;
	return nullptr;
}
