/* DWARF that nests 100,000 blocks, and then gives the function `symbol` the name `named`. */
#define DEPTH 100000

	.text
	.type symbol, %function
symbol:	ret
.Lend:	.size symbol, . - symbol

	.section .debug_abbrev
	.byte 1, 0x11, 1, 0, 0	/* a unit */
	.byte 2, 0x0b, 1, 0, 0	/* a lexical block */
	.byte 3, 0x2e, 0, 0x03, 0x08, 0x11, 0x01, 0x12, 0x01, 0, 0 /* a function: name, start, end */
	.byte 0

	.section .debug_info
	.4byte 2f - 1f
1:	.2byte 4
	.4byte 0
	.byte 8, 1
	.fill DEPTH, 1, 2
	.fill DEPTH, 1, 0
	.byte 3
	.asciz "named"
	.8byte symbol, .Lend
	.byte 0
2:
	.section .note.GNU-stack, "", %progbits
