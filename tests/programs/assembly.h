/* Defines a function with no arguments whose exact instructions matter. */
#pragma once

#define ASSEMBLY(type, name, body)                                                                 \
	type name(void);                                                                           \
	__asm__(".pushsection .text\n.p2align 4\n.globl " #name "\n.type " #name                   \
		", %function\n" #name ":\n" body "\n.size " #name ", . - " #name "\n.popsection")
