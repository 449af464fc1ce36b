/* What a shader or kernel does with each resource or argument: see proto/schema/analysis.proto for
 * the messages, and facts_cache_get() for how to get them. */
#pragma once

#include "generated/analysis.pb-c.h"

enum language { LANGUAGE_GLSL, LANGUAGE_SPIRV, LANGUAGE_OPENCL_C };

enum resource_kind {
    RESOURCE_VALUE, /* a kernel argument that is passed by value */
    RESOURCE_STORAGE_BLOCK,
    RESOURCE_UNIFORM_BLOCK,
    RESOURCE_IMAGE,
    RESOURCE_SAMPLER,
    RESOURCE_ATOMIC_COUNTER,
    RESOURCE_GLOBAL_POINTER,
    RESOURCE_CONSTANT_POINTER,
    RESOURCE_LOCAL_POINTER,
    RESOURCE_PIPE,
};

/* Zero for a resource whose contents are never touched, as when only its size is asked. */
enum resource_use {
    USE_READ = 1 << 0,          /* a plain or atomic load */
    USE_WRITE = 1 << 1,         /* a plain or atomic store */
    USE_ATOMIC = 1 << 2,        /* an atomic update, which sets neither of the above */
    USE_ATOMIC_RESULT = 1 << 3, /* the value that such an update returns is used */
    USE_ANY = USE_READ | USE_WRITE | USE_ATOMIC | USE_ATOMIC_RESULT,
};

/* Updates commute if they are all of one operation, unless that is ATOMIC_OTHER. */
enum atomic_operation {
    ATOMIC_ADD = 1 << 0, /* of integers; also subtraction, increment and decrement */
    ATOMIC_MIN = 1 << 1,
    ATOMIC_MAX = 1 << 2,
    ATOMIC_AND = 1 << 3,
    ATOMIC_OR = 1 << 4,
    ATOMIC_XOR = 1 << 5,
    ATOMIC_OTHER = 1 << 6, /* exchanges, floating point, or not known */
};

enum qualifier {
    QUALIFIER_READONLY = 1 << 0,  /* also read_only, and a pointer to const or constant */
    QUALIFIER_WRITEONLY = 1 << 1, /* also write_only */
    QUALIFIER_COHERENT = 1 << 2,  /* also volatile */
};

/* A kernel has cases only for its first arguments, and their smallest values. */
enum { CASE_ARGUMENTS = 16, CASE_VALUES = 4 };

/* `name` is as the driver's reflection gives it: subscripts are ignored. NULL if nothing is known,
 * and then the shader may do anything with it. */
const Pb__Resource *facts_resource(const Pb__SourceFacts *facts, enum resource_kind kind,
                                   const char *name);

/* The same, for a SPIR-V shader, which need not have names. */
const Pb__Resource *facts_resource_at(const Pb__SourceFacts *facts, enum resource_kind kind,
                                      uint32_t binding);

/* NULL if nothing is known. Its arguments may be fewer than a trace sets. */
const Pb__Kernel *facts_kernel(const Pb__SourceFacts *facts, const char *name);

/* For code that builds facts. Everything added is freed with the facts. */

Pb__SourceFacts *facts_create(void);
void facts_destroy(Pb__SourceFacts *facts); /* accepts NULL */

/* The name need not end with a NUL. */
Pb__Resource *facts_add_resource(Pb__SourceFacts *facts, const char *name, size_t length);
Pb__Kernel *facts_add_kernel(Pb__SourceFacts *facts, const char *name, size_t length);
Pb__Resource *facts_add_argument(Pb__Kernel *kernel, const char *name, size_t length);
Pb__Kernel *facts_add_case(Pb__Kernel *kernel, uint32_t argument, uint32_t value);
void facts_add_switch(Pb__SourceFacts *facts, const char *name, size_t length);
/* Copies the uses of `element`. */
void facts_add_element(Pb__Resource *array, const Pb__Resource *element);

/* Sets `uses` and `atomics` to all that the resource's kind and qualifiers allow. */
void facts_assume_uses(Pb__Resource *resource);

/* GL_R32UI and the like, from GLSL's "r32ui" or SPIR-V's number for it; 0 if there is none. */
uint32_t facts_image_format_named(const char *name, size_t length);
uint32_t facts_image_format_numbered(uint32_t number);
