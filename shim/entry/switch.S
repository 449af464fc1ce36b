/* See stack.h. Each register that the program keeps across a call is saved on its own stack, where
 * a garbage collector looks for it and where an unwinder finds it without visiting ours. */
#include "shim/entry/stack.h"

#define SAVED_SIZE 64 /* the return address, six registers, and padding */
#define RELATIVE 0x1b /* four signed bytes, relative to themselves */

    .text

    .macro describe_saved
    .set offset, -16
    .irp register, rbp, rbx, r12, r13, r14, r15
    .cfi_offset %\register, offset
    .set offset, offset - 8
    .endr
    .endm

    .macro function name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .endm

/* gdb follows a backtrace to another stack only through a function of this name. */
    .type __morestack, @function
    .globl stack_enter
    .hidden stack_enter
stack_enter:
    .cfi_startproc
    .cfi_personality RELATIVE, escape_from_recorder
    .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    describe_saved
    push %rax
    .cfi_adjust_cfa_offset 8
__morestack:
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    test %rcx, %rcx
    cmovnz %rcx, %rsp
    mov %rbx, %rcx
    call *%r9
    mov %rbx, %rsp
    .cfi_def_cfa_register %rsp
.Lleave:
    mov thread_stack@gottpoff(%rip), %rcx
    cmpq $0, %fs:THREAD_STACK_HELD_SIGNALS(%rcx)
    jne .Lrelease
    .cfi_remember_state
    .irp register, rcx, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    ret
    .cfi_restore_state
.Lrelease:
    mov %rax, %rbx
    call handlers_release_signals
    mov %rbx, %rax
    jmp .Lleave
    .cfi_endproc
    .size __morestack, . - __morestack

    function stack_leave
    mov %rsi, %rax
    mov %rdi, %rsp
    jmp .Lleave
    .size stack_leave, . - stack_leave

    function stack_call_driver
    .cfi_startproc
    .cfi_personality RELATIVE, escape_from_driver
    push %rbx
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbx, -16
    mov %rsp, %rbx
    mov %rsp, ENTRY_OWN_SP(%rcx)
    mov ENTRY_PROGRAM_SP(%rcx), %rsp
    .cfi_remember_state
    .cfi_def_cfa_offset SAVED_SIZE
    describe_saved
    mov thread_stack@gottpoff(%rip), %rcx
    cmpq $0, %fs:THREAD_STACK_HELD_SIGNALS(%rcx)
    jne .Lrelease_first
.Lcall:
    call *%rdx
    mov thread_stack@gottpoff(%rip), %rcx
    mov %fs:THREAD_STACK_ENTRY(%rcx), %rcx
    jrcxz .Lwas_ended
    cmp %rsp, ENTRY_PROGRAM_SP(%rcx)
    je .Lresume
.Lwas_ended:
    jmp .Lleave
.Lrelease_first:
    .irp register, rdi, rsi, rdx, rax
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    call handlers_release_signals
    .irp register, rax, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp .Lcall
.Lresume:
    mov %rbx, %rsp
    .cfi_restore_state
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .size stack_call_driver, . - stack_call_driver

    .section .note.GNU-stack, "", @progbits
