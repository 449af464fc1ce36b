/* The OpenCL objects that a model follows, as others may see them. The model owns them all. A
 * pointer to one is good until the model's next step. Addresses are the recorded program's. */
#pragma once

#include "base/map.h"
#include "base/range/tree.h"
#include "base/region.h"
#include "generated/analysis.pb-c.h"
#include "model/cl/order.h"
#include "proto/call.h"

/* The first member of each kind of object. */
struct cl_object {
    enum object_kind kind; /* OBJECT_cl_mem for an allocation too */
    uint64_t handle;       /* or an allocation's address */
    uint64_t number;       /* from 1 within its kind, and never reused */
    struct call_mark created;
    uint64_t references; /* the program's */
    uint64_t holds;      /* other objects', which keep the handle valid */
};

struct cl_queue {
    struct cl_object object;
    uint64_t device;
    struct cl_timeline timeline;
};

struct cl_event {
    struct cl_object object;
    struct cl_queue *queue; /* NULL for a user event */
    struct cl_stamp stamp;
    cl_clock ancestors;
    bool is_user;
};

enum cl_memory_kind {
    CL_KIND_BUFFER,
    CL_KIND_SUB_BUFFER,
    CL_KIND_IMAGE,
    CL_KIND_PIPE,
    CL_KIND_SVM /* an allocation of any type */
};

/* See allocations.h. */
enum cl_allocation_type {
    CL_NO_ALLOCATION,
    CL_COARSE_SVM,
    CL_FINE_SVM,
    CL_HOST_USM,
    CL_DEVICE_USM,
    CL_SHARED_USM,
    CL_ALLOCATION_TYPE_COUNT
};

struct cl_image {
    uint32_t type; /* CL_MEM_OBJECT_IMAGE2D and so on */
    uint32_t channel_order;
    uint32_t channel_type;
    uint32_t pixel_size; /* 0 for a format that the model does not know */
    uint64_t extent[3];  /* as the `region` of a call that covers all of it */
    uint64_t row_pitch;  /* in its storage; for a 1D array, from one image to the next */
    uint64_t slice_pitch;
};

/* Outlasts a memory object or allocation that a command buffer's kernel has as an argument. */
struct cl_lifetime {
    uint64_t references;
    const char *noun;
    uint64_t number;
    struct call_mark ended; /* zero while it exists */
};

struct cl_memory {
    struct cl_object object;
    enum cl_memory_kind kind;
    enum cl_allocation_type allocation;
    uint64_t flags;           /* with those that it inherits */
    struct cl_memory *parent; /* what it was made from, or NULL */
    struct cl_memory *root;   /* what owns its storage: itself if it has no parent */
    uint64_t offset;          /* in the root */
    uint64_t size;
    uint64_t host_address; /* of its first byte under CL_MEM_USE_HOST_PTR and for SVM, or 0 */
    uint64_t context;      /* of an allocation */
    struct cl_image image;
    struct cl_storage *storage;   /* the root's */
    struct cl_lifetime *lifetime; /* may be NULL */
};

/* All of an object, in its root. */
static inline struct range cl_memory_range(const struct cl_memory *memory)
{
    return (struct range){memory->offset, memory->offset + memory->size};
}

struct cl_program {
    struct cl_object object;
    struct cl_build *build;
};

/* One kernel function of one program. */
struct cl_routine {
    char *name;
    struct cl_program *program;
    uint64_t name_hash;
    const Pb__Kernel *facts; /* see cl_routine_facts() */
    bool analysed;
    uint64_t numbers; /* a bit for each parameter that has a handle's size but is a number */
    /* Known only of SPIR-V: see shader/module/kernel_traits.h. */
    bool keeps_to_arguments;
    uint64_t read_only_arguments;
};

enum { CL_KNOWN_PARAMETERS = 64 };

static inline bool cl_routine_takes_number(const struct cl_routine *routine, uint64_t index)
{
    return index < CL_KNOWN_PARAMETERS && routine->numbers >> index & 1;
}

struct cl_argument {
    uint64_t value; /* if it has the size of a handle, and 0 otherwise */
    bool is_svm;
    bool is_set;
};

/* Four bits for each of a kernel's first arguments: its value plus one, or 0 if the kernel can have
 * no case for that value. */
typedef uint64_t cl_switches;
enum { CL_SWITCH_BITS = 4, CL_SWITCH_MASK = (1 << CL_SWITCH_BITS) - 1 };

typedef ARRAY(uint64_t) cl_pointer_list;

/* A word of an argument that is passed by value, which pointed into an allocation when it was set.
 */
struct cl_embedded_pointer {
    uint64_t argument;
    uint64_t pointer;
};

struct cl_kernel {
    struct cl_object object;
    cl_switches switches;
    struct cl_routine *routine;
    ARRAY(struct cl_argument) arguments;
    ARRAY(struct cl_lifetime *) lifetimes; /* by argument, in a command buffer; each may be NULL */
    ARRAY(struct cl_embedded_pointer) embedded;
    /* What clSetKernelExecInfo lets it reach through pointers in data. */
    cl_pointer_list listed[2]; /* SVM, then USM */
    unsigned indirect_types;   /* a bit for each enum cl_allocation_type */
};

/* From the return of a map call to that of its unmap. */
struct cl_mapping {
    struct call_mark call;
    struct cl_memory *memory;
    uint64_t address; /* what the program got */
    uint64_t flags;
    struct region host;   /* from `address` */
    struct region stored; /* from the start of the root */
    struct cl_stamp stamp;
    uint64_t queue_number;
    struct range_node addresses;
    struct range_node extent;
};

enum cl_access_mode {
    CL_ACCESS_READS = 1 << 0,
    CL_ACCESS_WRITES = 1 << 1,
};

/* What a command does to one memory object. A kernel may do whatever the object's flags allow. */
struct cl_access {
    struct cl_memory *memory;
    struct region stored; /* from the start of the root */
    enum cl_access_mode mode;
    uint32_t argument; /* a kernel's, or CL_NO_ARGUMENT */
    bool is_unnamed; /* the kernel may reach any allocation of this type, and nothing names this */
};

enum { CL_NO_ARGUMENT = 0xffff };
