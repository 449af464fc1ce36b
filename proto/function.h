/* Descriptors of the API functions. The tables are generated from proto/api and never change at
 * run time, so everything here is thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "generated/identifiers.h"
#include "proto/word.h"

enum api { API_GL, API_EGL, API_GLX, API_CL, API_COUNT };

/* TYPE_VOID is no value, or plain bytes behind a pointer. Traces store these numbers. */
enum type {
    TYPE_VOID,
    TYPE_CHAR,
    TYPE_I8,
    TYPE_U8,
    TYPE_I16,
    TYPE_U16,
    TYPE_I32,
    TYPE_U32,
    TYPE_I64,
    TYPE_U64,
    TYPE_F32,
    TYPE_F64,
    TYPE_POINTER,
    TYPE_COUNT
};

/* All but PASS_VALUE are pointers. Their word is the address that the program gave. */
enum passing {
    PASS_VALUE,
    PASS_IN,       /* counted elements that the driver reads */
    PASS_OUT,      /* counted elements that the driver writes; text ends at its NUL */
    PASS_UPLOAD,   /* as PASS_IN, for contents of storage: read from a trace only on request */
    PASS_READBACK, /* as PASS_OUT, for contents of storage: a replay compares them */
    PASS_STRING,   /* ends at its NUL, unless it has a count that is not negative */
    PASS_STRINGS,  /* counted strings, with optional lengths; one payload each */
    PASS_LIST,     /* keys and values, up to a key of zero (EGL_NONE in EGL) */
    PASS_OPAQUE,   /* never followed; a replay passes NULL */
    PASS_CUSTOM,   /* left to the API's own code in shim/ and replay/ */
};

enum { NO_ARG = 0xff };

struct param {
    uint16_t name;  /* enum arg_key: the specification's name, an index into arg_names */
    uint16_t key;   /* enum arg_key: what call_arg() finds it by; usually the name */
    uint16_t group; /* enum constant_group that names its values */
    /* A pointer's count is `scale` times argument `count_arg`, or `scale` alone, or by `rule`. */
    uint16_t scale;
    uint8_t count_arg;
    uint8_t rule;        /* enum count_rule */
    uint8_t lengths_arg; /* of PASS_STRINGS; for PASS_OUT, how many elements were written */
    uint8_t type;        /* enum type: of the value, or of the elements pointed at */
    uint8_t passing;     /* enum passing */
    uint8_t object;      /* enum object_kind that the value or each element names */
    bool bits;           /* a mask of `group` */
};

/* The tags of proto/api, which are the only way to class a function. Traces store none of them. */
enum function_flags {
    FUNCTION_UNSUPPORTED = 1 << 0, /* passed through; only its argument words are recorded */
    FUNCTION_WORK = 1 << 1,        /* a dispatch, draw or enqueue: GPUSYNC_SYNC acts after it */
    FUNCTION_QUERY = 1 << 2,       /* changes nothing, so a replay leaves it out by default */
    FUNCTION_BLOCKS = 1 << 3,      /* may wait for the device */
    FUNCTION_CREATES = 1 << 4,     /* the objects in its result and outputs are new */
    FUNCTION_OBSERVATION = 1 << 5, /* no real function: something seen, such as a callback */
    FUNCTION_HAS_OUTPUTS = 1 << 6,
    FUNCTION_LOOKS_UP = 1 << 7,    /* returns the function that its last argument names */
    FUNCTION_RETAINS = 1 << 8,     /* adds a reference to the object in its first argument */
    FUNCTION_RELEASES = 1 << 9,    /* drops such a reference */
    FUNCTION_FREES = 1 << 10,      /* the driver may reuse a name or an address before it returns */
    FUNCTION_BUILDS = 1 << 11,     /* runs the driver's compiler on source text */
    FUNCTION_DISPATCHES = 1 << 12, /* compute work, other than one OpenCL kernel */
    FUNCTION_TAKES_CONSTANT = 1 << 13, /* its integer `param` is usually a named constant */

    /* What a call can do to a mapped OpenGL buffer that the model and other tags do not tell. */
    FUNCTION_READS_MAPPINGS = 1 << 14,     /* the driver may need what the host has written */
    FUNCTION_WRITES_MAPPINGS = 1 << 15,    /* the device may write where the model sees no access */
    FUNCTION_REPORTS_COMPLETION = 1 << 16, /* the program may learn that commands have ended */
    FUNCTION_MAPS = 1 << 17,               /* returns a mapping, even if it is unsupported */
    FUNCTION_SHARES_WITH_GL = 1 << 18,     /* lets OpenCL use the objects of OpenGL */

    /* Not roles, since the recorder treats a function with a role more slowly. */
    FUNCTION_FILLS = 1 << 19, /* an OpenGL buffer or texture, with one texel */
    FUNCTION_SETS_UNIFORM = 1 << 20,

    FUNCTION_KEEPS_STACK = 1 << 21, /* a finding may name the call, so its callers are recorded */

    FUNCTION_BINDS_SEVERAL = 1 << 22, /* if it fails for one object, it still binds the others */
    /* The buffers and the texture that it names need not have been bound, and then begin here. */
    FUNCTION_INITIALISES = 1 << 23,

    /* A function of command buffers, and the plain calls that the recorder writes beside it, which
     * no driver saw. The second have all the effects of the first, so the model follows only them.
     */
    FUNCTION_EXPANDED = 1 << 24,
    FUNCTION_IMPLIED = 1 << 25,

    FUNCTION_NEEDS_VERSION_2 = 1 << 26, /* of the trace format: see proto/api/digests.txt */
};

/* How a call relates to the calls around it, where the flags do not tell. */
enum function_effect {
    EFFECT_NONE,
    EFFECT_SETS,         /* replaces a piece of state */
    EFFECT_BINDS,        /* replaces the object at a binding point */
    EFFECT_SELECTS,      /* chooses the unit or the container that later calls bind to */
    EFFECT_SYNCHRONISES, /* a wait, flush, barrier or swap */
    EFFECT_MOVES_DATA,
    EFFECT_AWAITS_OR_ENDS, /* means nothing without the object or the command that it names */
    EFFECT_TRANSIENT,      /* leaves nothing behind but the contents of storage or a window */
};

/* The kind of object that an OpenGL call changes, which may be a bound one that it does not name.
 */
enum function_bound {
    BOUND_NONE,
    BOUND_BUFFER,
    BOUND_TEXTURE,
    BOUND_PROGRAM,
    BOUND_RENDERBUFFER,
    BOUND_VERTEX_ARRAY,
    BOUND_DRAW_FRAMEBUFFER,
    BOUND_READ_FRAMEBUFFER,
    BOUND_VERTEX, /* the current values of its attributes */
    BOUND_UNIT,   /* the active texture unit */
    BOUND_MATRIX, /* of the matrix mode */
};

struct function {
    const char *name;
    const struct param *params; /* param_count of them, then the result */
    /* Both are FUNCTION_COUNT for a function that only a trace describes. */
    uint16_t id;
    /* What it is an alias or a variant of, or its own id: switch on this, and find arguments by
     * their keys. FUNCTION_COUNT too if it was unsupported when the trace was recorded. */
    uint16_t canonical;
    uint16_t signature;
    uint8_t api;
    uint8_t param_count;
    uint32_t flags;
    uint32_t inputs; /* a bit for each argument whose described contents the driver reads */
    uint8_t role;    /* enum gl_role */
    uint8_t effect;  /* enum function_effect */
    uint8_t bound;   /* enum function_bound */
};

/* Of the gap that names an unsupported function. Readers look for these very words. */
#define UNSUPPORTED_REASON "is not supported, so a replay cannot repeat it"
/* The same for a function that the program calls past the wrappers. */
#define UNKNOWN_REASON "is unknown to gpusync: its calls reach the driver but not the trace"

typedef uint64_t (*signature_caller)(void *address, const uint64_t *args);

extern const struct function functions[FUNCTION_COUNT]; /* sorted by name */
extern const char *const arg_names[ARG_KEY_COUNT];
extern const char *const object_names[OBJECT_KIND_COUNT];
extern const signature_caller signature_callers[];

/* NULL if the tables lack it. */
const struct function *function_find(const char *name);

/* All that its name tells of a function that the tables lack. It has no parameters and no result,
 * and borrows `name`. */
struct function function_unknown(const char *name);

/* Whether the name has the prefix of one of the APIs. Calls no function of libc. */
static inline bool function_name_has_api_prefix(const char *name)
{
    if (name[0] == 'e' && name[1] == 'g')
        name++;
    return (name[0] == 'g' || name[0] == 'c') && name[1] == 'l' && name[2] >= 'A' && name[2] <= 'Z';
}

static inline const struct param *function_result(const struct function *function)
{
    return &function->params[function->param_count];
}

/* The position of a parameter, or -1. */
static inline int function_param_index(const struct function *function, enum arg_key key)
{
    for (int i = 0; i < function->param_count; i++) {
        if (function->params[i].key == key)
            return i;
    }
    return -1;
}

/* Calls the code at `address`, which must have this function's signature. */
static inline uint64_t function_invoke(const struct function *function, void *address,
                                       const uint64_t *args)
{
    return signature_callers[function->signature](address, args);
}

/* The key that ends a PASS_LIST argument. */
static inline uint64_t function_list_end(const struct function *function)
{
    enum { EGL_LIST_END = 0x3038 };
    return function->api == API_EGL ? EGL_LIST_END : 0;
}

/* The type of the argument word itself. */
static inline enum type param_word_type(const struct param *param)
{
    return param->passing == PASS_VALUE ? param->type : TYPE_POINTER;
}

/* One for TYPE_VOID. */
static inline size_t type_size(enum type type)
{
    static const uint8_t sizes[TYPE_COUNT] = {
        [TYPE_VOID] = 1, [TYPE_CHAR] = 1, [TYPE_I8] = 1,      [TYPE_U8] = 1,  [TYPE_I16] = 2,
        [TYPE_U16] = 2,  [TYPE_I32] = 4,  [TYPE_U32] = 4,     [TYPE_F32] = 4, [TYPE_I64] = 8,
        [TYPE_U64] = 8,  [TYPE_F64] = 8,  [TYPE_POINTER] = 8,
    };
    return sizes[type];
}

/* Element `index` of an array, as a word, and the reverse. The array need not be aligned. */
static inline uint64_t type_load(enum type type, const void *array, size_t index)
{
    size_t size = type_size(type);
    bool is_signed = type == TYPE_I8 || type == TYPE_I16 || type == TYPE_I32;
    uint64_t sign = (uint64_t)is_signed << (8 * size - 1);
    return (word_load((const char *)array + index * size, size) ^ sign) - sign;
}

void type_store(enum type type, void *array, size_t index, uint64_t word);
