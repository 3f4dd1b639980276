/*
 * Markers refer to the library only weakly, so --as-needed would drop it. -lregionstat names a
 * linker script that adds this object, with its one strong reference.
 */
	.section .data.rel.ro, "aw"
	.balign 8
	.8byte regionstat_error
	.section .note.GNU-stack, "", %progbits

/* It has no code. Without this note it would switch off the program's CET or BTI. */
	.section .note.gnu.property, "a", %note
	.balign 8
	.4byte 4, 16, 5
	.asciz "GNU"
#ifdef __x86_64__
	.4byte 0xc0000002, 4, 3, 0
#else
	.4byte 0xc0000000, 4, 3, 0
#endif
