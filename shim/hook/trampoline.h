/* Entry points that ask a handler where to go, and then jump there with the caller's registers and
 * return address untouched. That serves functions whose signature we do not know, and dlsym, whose
 * answer depends on who calls it. trampoline.S includes this file too. */
#pragma once

#define UNKNOWN_STUB_COUNT 2048
#define SIGNAL_STUB_COUNT 256
#define STUB_SIZE 32

/* From a handler's `args` to the return address. */
#define FORWARD_FRAME_SIZE 184

/* The functions after which no exit handler of ours will run. */
#define PROCESS_ENDINGS(X) \
    X(_exit)               \
    X(_Exit)               \
    X(quick_exit)          \
    X(execl) X(execle) X(execlp) X(execv) X(execve) X(execveat) X(execvp) X(execvpe) X(fexecve)

#define JUMPS(X) X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk)

#ifndef __ASSEMBLER__

/* A handler gets its entry's index, the first six integer arguments, which it may change, and the
 * return address. It returns the code to run. */
void *dlsym_handler(unsigned is_versioned, void **args, const void *caller);
void *dlopen_handler(unsigned index, void **args, const void *caller);
void *dlclose_handler(unsigned index, void **args, const void *caller);
void *process_ending_handler(unsigned index, void **args, const void *caller);
void *jump_handler(unsigned index, void **args, const void *caller);
void *signal_stub_handler(unsigned index, void **args, const void *caller);
void *unknown_stub_handler(unsigned index, void **args, const void *caller);

extern const char unknown_stubs[UNKNOWN_STUB_COUNT][STUB_SIZE];
extern const char signal_stubs[SIGNAL_STUB_COUNT][STUB_SIZE];

#endif
