/* One function for each way of entering and leaving. None of it is run. */
.macro function name
	.p2align 4
	.type \name, %function
\name:
.endm
.macro end name
	.size \name, . - \name
.endm
.macro frame name, body:vararg
function \name
	stp x29, x30, [sp, -32]!
	\body
	ldp x29, x30, [sp], 32
	ret
end \name
.endm

	.arch armv8.3-a
	.text
frame saves, blr x1
frame reads_caller, mov x0, x30
frame undecodable, .inst 0x02000000

function slides
	hint 34 /* bti c */
	sub sp, sp, 16
	mov x0, x1
	cbz x0, 1f
	str x0, [x2]
1:	add sp, sp, 16
	ret
end slides

function signs
	paciasp
	cbz x0, 1f
	stp x29, x30, [sp, -16]!
	blr x1
	ldp x29, x30, [sp], 16
1:	autiasp
	b saves
end signs

function authenticates
	paciasp
	stp x29, x30, [sp, -16]!
	blr x1
	ldp x29, x30, [sp], 16
	retaa
end authenticates

function tail_library
	b library_function
end tail_library

function tail_pointer
	br x1
end tail_pointer

function exclusive
	ldxr w1, [x0]
	stxr w2, w1, [x0]
	ret
end exclusive

function loops_to_start
	subs x0, x0, 1
	b.ne loops_to_start
	ret
end loops_to_start

function selects
	cmp w0, 1
	b.hi 3f
	adrp x1, .Lcases
	add x1, x1, :lo12:.Lcases
	ldrb w0, [x1, w0, uxtw]
	adr x1, 2f
	add x0, x1, w0, sxtb 2
	br x0
1:	ret
2:	ret
3:	brk 0
end selects
	.section .rodata
.Lcases:
	.byte (1b - 2b) / 4, 0
	.text

function keeps_data
	cbz x0, 2f
	ldr w0, 1f
2:	ret
1:	.word 0xd65f03c0 /* `ret` */
end keeps_data

function switches
	mov sp, x0
	ret
end switches

function never_called
	ret
end never_called

function marks
	nop
	nop
	ret
end marks

	.section .note.GNU-stack, "", %progbits
