/* The program's last call is abandoned, and it exits from deeper in the stack than that call was.
 */
#include "truth.h"

#include <setjmp.h>

static jmp_buf landing;

REGION void jumper(void)
{
	longjmp(landing, 1);
}

int main(void)
{
	begin();
	if (setjmp(landing) == 0)
		jumper();
	fault_outside();
	fact("jumper", "abandoned", 1);
	fact("jumper", "open", 0);
	fact("jumper", "total.minor-faults", 0);
	exit(0);
}
