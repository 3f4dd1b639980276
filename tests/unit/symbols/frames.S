/* Functions of one-instruction rows, whose frames are 16, 32, 48... bytes. Nothing runs them. */
	.macro function rows
	.cfi_startproc
	.set size, 0
	.rept \rows
	.set size, size + 16
	.cfi_def_cfa_offset size
	nop
	.endr
	.cfi_endproc
	.endm

	.text
	.globl many, huge
many:
	.rept 10000
	function 3
	.endr
huge:
	function 4100

	.section .note.GNU-stack, "", %progbits
