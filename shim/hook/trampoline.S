#include "shim/hook/trampoline.h"

#ifndef __x86_64__
#error "the shim's trampolines are written for x86-64 only"
#endif

    .text

/* %r10 is the handler and %r11d the index. %rax counts a variadic call's vector arguments. */
    .type forward, @function
forward:
    .cfi_startproc
    sub $(FORWARD_FRAME_SIZE), %rsp
    .cfi_adjust_cfa_offset FORWARD_FRAME_SIZE
    .set offset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    mov %\register, offset(%rsp)
    .set offset, offset + 8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\number, 56 + 16 * \number(%rsp)
    .endr

    mov %r11d, %edi
    mov %rsp, %rsi
    mov FORWARD_FRAME_SIZE(%rsp), %rdx
    call *%r10
    mov %rax, %r11

    .set offset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    mov offset(%rsp), %\register
    .set offset, offset + 8
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movups 56 + 16 * \number(%rsp), %xmm\number
    .endr
    add $(FORWARD_FRAME_SIZE), %rsp
    .cfi_adjust_cfa_offset -FORWARD_FRAME_SIZE
    jmp *%r11
    .cfi_endproc
    .size forward, . - forward

/* Each entry has the index after that of the one before it. */
    .macro entry handler
    endbr64
    lea \handler(%rip), %r10
    mov $index, %r11d
    jmp forward
    .set index, index + 1
    .endm

    .macro exported name, handler
    .globl \name
    .type \name, @function
\name:
    entry \handler
    .size \name, . - \name
    .endm

    .set index, 0
    exported dlsym, dlsym_handler
    exported dlvsym, dlsym_handler
    exported dlopen, dlopen_handler
    exported dlclose, dlclose_handler

    .set index, 0
#define ENDING(name) exported name, process_ending_handler;
    PROCESS_ENDINGS(ENDING)

    .set index, 0
#define JUMP(name) exported name, jump_handler;
    JUMPS(JUMP)

    .macro stubs name, count, handler
    .set index, 0
    .globl \name
    .hidden \name
    .balign STUB_SIZE
\name:
    .rept \count
    entry \handler
    .balign STUB_SIZE
    .endr
    .endm

    stubs unknown_stubs, UNKNOWN_STUB_COUNT, unknown_stub_handler
    stubs signal_stubs, SIGNAL_STUB_COUNT, signal_stub_handler

    .section .note.GNU-stack, "", @progbits
