/* An entry point for each function, 16 bytes apart. Its number goes to null_call() in the last
 * register for floats, so that the integer arguments stay where they are. */
    .text
    .globl null_entries
    .balign 16
null_entries:
    .set number, 0
    .rept 8192
    mov $number, %eax
    movd %eax, %xmm7
    jmp null_call
    .balign 16
    .set number, number + 1
    .endr

    .section .note.GNU-stack, "", @progbits
