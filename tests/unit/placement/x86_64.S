/* One function for each way of entering and leaving. None of it is run. */
.macro function name
	.p2align 4
	.type \name, @function
\name:
.endm
.macro end name
	.size \name, . - \name
.endm
.macro frame name, body:vararg
function \name
	push %rbx
	\body
	pop %rbx
	ret
end \name
.endm

	.text
frame pushes, call *%rsi
frame quiet, mov %rdi, (%rsi)
frame recurses, call recurses
frame ping, call pong
frame pong, call ping
frame reads_caller, mov 8(%rsp), %rax
frame yields, call switches
frame calls_out, call puts@PLT
frame undecodable, .byte 0x06
frame whole.part.0, call *%rsi
frame other_caller, call whole.part.0
frame cloned.isra.0, call *%rsi

frame asks_kernel, syscall
frame points_at_frame, lea -8(%rsp), %rax
.macro framed name, body:vararg
function \name
	push %rbp
	mov %rsp, %rbp
	\body
	pop %rbp
	ret
end \name
.endm
framed has_locals, mov %rdi, -8(%rbp)
framed copies_frame_pointer, mov %rbp, %rax
framed stores_frame_pointer, mov %rbp, -8(%rbp)
framed indexes_frame, mov (%rbp, %rdi, 8), %rax
frame private, call *%rsi

/* NAME is called once, and then its caller goes on with `after`. */
.macro called name, after, before=""
frame \name, call *%rsi
function caller_of_\name
	push %rbx
	sub $16, %rsp
	\before
	call \name
	\after
9:	add $16, %rsp
	pop %rbx
	ret
end caller_of_\name
.endm
called called_plainly, "mov %rax, %rbx; test %eax, %eax; jz 9f"
called called_before_spill, "mov %rax, 8(%rsp); call puts@PLT"
called called_between_counts, "decl count(%rip); jmp 9f", "incl count(%rip)"
called called_before_count, "decl count(%rip); jmp 9f", "mov count(%rip), %eax"
called called_before_load, "mov (%rax), %eax; jmp 9f"
called called_before_join, "1: jmp 9f", "jz 1f"
called called_before_loop, "1: dec %eax; jnz 1b"
	.lcomm count, 4

function tail_before_load
	jmp free@PLT
end tail_before_load
function caller_of_tail
	call tail_before_load
	mov (%rax), %eax
	ret
end caller_of_tail

function tail_private
	jmp private
end tail_private

function loads_its_tail
	mov (%rdi), %rax
	mov 8(%rax), %rax
	jmp *%rax
end loads_its_tail

function jumps_from_loop
	xor %eax, %eax
1:	dec %edi
	jz pushes
	jmp 1b
end jumps_from_loop

function checks_often
	push %rbx
.rept 20
	cmp (%rsi), %edi
	je 1f
.endr
1:	pop %rbx
	ret
end checks_often

function returns_by_thunk
	push %rbx
	pop %rbx
	jmp return_thunk
end returns_by_thunk

function jumps_by_thunk
	jmp r11_thunk
end jumps_by_thunk

.macro thunk name, body
function \name
	call 2f
1:	pause
	jmp 1b
2:	\body
	ret
end \name
.endm
thunk return_thunk, "lea 8(%rsp), %rsp"
thunk r11_thunk, "mov %r11, (%rsp)"

function whole
	test %edi, %edi
	jne whole.part.0
	ret
end whole

function cloned
	mov %rsi, %rdi
	jmp cloned.isra.0
end cloned

function slides
	endbr64
	mov %rsi, %rdi
	push %rbx
	call *%rdx
	pop %rbx
	ret
end slides

function loads_first
	mov (%rdi), %rax
	push %rbx
	call *%rax
	pop %rbx
	ret
end loads_first

function makes_room
	sub $24, %rsp
	call pushes
	add $24, %rsp
	ret
end makes_room

function guarded
	sub $24, %rsp
	mov %fs:0x28, %rax
	call pushes
	sub %fs:0x28, %rax
	jne 1f
	add $24, %rsp
	ret
1:	call __stack_chk_fail@PLT
end guarded

function joins
	push %rbx
	test %edi, %edi
	je 1f
	call *%rsi
	test %eax, %eax
	jns 2f
	call *%rsi
	jmp 1f
2:	call *%rsi
	xor %eax, %eax
1:	pop %rbx
	ret
end joins

function works_late
	push %rbx
	test %edi, %edi
	je 1f
	mov (%rsi), %eax
1:	pop %rbx
	ret
end works_late

function empty
	endbr64
	ret
end empty

function loops_after_start
	xor %eax, %eax
1:	dec %edi
	jne 1b
	ret
end loops_after_start

function loads_then_pushes
	mov (%rdi), %rax
	push %rbx
.rept 12
	xor %eax, %eax
.endr
	pop %rbx
	ret
end loads_then_pushes

function pushes_then_loops
	push %rbx
1:	dec %edi
	jne 1b
.rept 12
	xor %eax, %eax
.endr
	pop %rbx
	ret
end pushes_then_loops

function loops_to_start
	dec %edi
	jne loops_to_start
	ret
end loops_to_start

function calls_the_loop
	call loops_to_start
	lea loops_and_is_pointed_at(%rip), %rax
	call loops_and_is_pointed_at
	jmp loops_to_start
end calls_the_loop

function loops_and_is_pointed_at
	dec %edi
	jne loops_and_is_pointed_at
	ret
end loops_and_is_pointed_at

function locks
	lock incl (%rdi)
	ret
end locks

function vector_first
	vpor %ymm0, %ymm1, %ymm2
	mov (%rdi), %eax
	ret
end vector_first

function skips_lock
	test %edi, %edi
	je 1f
	lock
1:	incl (%rsi)
	ret
end skips_lock

function tail_local
	test %edi, %edi
	jne pushes
	jmp guarded
end tail_local

function tail_free
	push %rbx
	call *%rsi
	pop %rbx
	jmp free@PLT
end tail_free

function tail_library
	jmp library_function@PLT
end tail_library

function tail_pointer
	jmp *%rdi
end tail_pointer

function tail_dlsym
	jmp dlsym@PLT
end tail_dlsym

function tail_setjmp
	jmp _setjmp@PLT
end tail_setjmp

function has_cold
	push %rbx
	test %edi, %edi
	je has_cold.cold
	call *%rsi
	pop %rbx
	ret
end has_cold

function has_cold.cold
	call *%rdx
	pop %rbx
	ret
end has_cold.cold

function selects
	cmp $1, %edi
	ja 3f
	lea .Lcases(%rip), %rdx
	mov %edi, %edi
	movslq (%rdx, %rdi, 4), %rax
	add %rdx, %rax
	jmp *%rax
1:	mov (%rsi), %eax
	ret
2:	mov %eax, (%rsi)
	ret
3:	ud2
end selects
	.section .rodata
.Lcases:
	.long 1b - .Lcases, 2b - .Lcases
	.text

/* 0xc3 is `ret`, and a breakpoint there would change what the function reads. */
function keeps_data
	push %rbx
	movzbl 1f(%rip), %eax
	pop %rbx
	ret
1:	.byte 0xc3
end keeps_data

/* Its data reads as `call *%rax; ret`. */
function keeps_call
	lea 1f(%rip), %rax
	ret
1:	.byte 0xff, 0xd0, 0xc3
end keeps_call

function hides_data
	push %rbx
	lea 1f(%rip), %rax
	jmp *%rdi
1:	.byte 0xc3, 0xc3
end hides_data

function dies_deep
	test %edi, %edi
	je 1f
	push %rbx
	call *%rsi
1:	xor %eax, %eax
	ret
end dies_deep

function restores_from_copy
	push %rbx
	mov %rsp, %rbx
	push %rdi
	push %rdi
	call *%rsi
	mov %rbx, %rsp
	pop %rbx
	jmp pushes
end restores_from_copy

function switches
	push %rbx
	mov %rsp, (%rdi)
	mov %rsi, %rsp
	pop %rbx
	ret
end switches

function pops_caller
	pop %rdi
	push %rdi
	ret
end pops_caller

function side_door
	lea (%rdi, %rdx), %rax
	jmp 1f
end side_door

function shared_start
	mov %rdi, %rax
1:	cmp $32, %rdx
	jb 2f
	mov %rax, (%rsi)
2:	ret
end shared_start

function many_exits
.rept 3000
	je 1f
	ret
1:
.endr
	ret
end many_exits

function loses_its_depth
	sub %rdi, %rsp
	add %rdi, %rsp
	jmp *%rsi
end loses_its_depth

function ends_in_sizeless_code
	jmp 1f
end ends_in_sizeless_code
1:	ret

function never_called
	ret
end never_called

function marks
	nop
	nop
	ret
end marks

	.section .note.GNU-stack, "", @progbits
