/* Hints for the hot paths. Vector code is chosen at run time, beside a portable path, so that one
 * binary runs anywhere. */
#pragma once

#include <stdbool.h>

#define INLINE static inline __attribute__((always_inline))
#define COLD __attribute__((cold, noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), true)
#define UNLIKELY(condition) __builtin_expect(!!(condition), false)

/* For a function that may be called only if cpu_has_avx2(). */
#define AVX2 __attribute__((target("avx2")))

/* Compiles a function's loops for each width of vector. A sanitizer's runtime is not ready when the
 * loader chooses among the copies. */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__ || defined __clang__
#define VECTOR_CLONES
#else
#define VECTOR_CLONES __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif

/* Before a loop whose rounds do not depend on each other through memory. */
#ifdef __clang__
#define VECTOR_LOOP
#else
#define VECTOR_LOOP _Pragma("GCC ivdep")
#endif

/* What __builtin_frame_address(0) points at. The caller's part of the stack starts right after it.
 */
struct frame_record {
    const void *caller_frame_pointer;
    const void *return_address;
};

static inline void cpu_pause(void)
{
    __builtin_ia32_pause();
}

/* Orders earlier stores, to write-combining memory too, before later ones. */
static inline void cpu_fence_stores(void)
{
    __builtin_ia32_sfence();
}

/* __builtin_prefetch() asks for a shared line unless the build names a processor. */
static inline void cpu_prefetch_to_write(const void *address)
{
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
}

/* Set by the tests of the portable paths. */
extern bool cpu_avoids_avx2;

static inline bool cpu_has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && !cpu_avoids_avx2;
}
