#include "triage/verdict/code_properties.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/array.h"
#include "base/lexer.h"

enum { LOOKAHEAD = 16 };

/* Words, numbers and single marks. LOOKAHEAD empty ones lie before and after them. */
typedef ARRAY(const char *) token_list;
typedef const char *const *cursor;

/* Patterns are those of the shell, with its extensions. */
#define FLOAT_LITERALS "[0-9]*.*|.[0-9]*|+([0-9])[eE]*|0[xX]*[pP]*"
#define FLOAT_WORDS                                                                            \
    "@(@(float|double|half)*([0-9])|?(d)vec[2-4]|?(d)mat[2-4]*|read_image[fh]|convert_float*|" \
    "as_float*|*BitsToFloat|unpack*|imageLoad|texture*|" FLOAT_LITERALS ")"
#define UNSPECIFIED_WORDS \
    "@(*sub_group*|*[sS]ub[gG]roup*|clock*|ballot*|*InvocationARB|m@(ul|ad)24)"
#define INTEGER_TYPES "?(u)@(char|short|int|long)"
#define UNPADDED_TYPES "@(" INTEGER_TYPES "|float|double|half)?(2|4|8|16)"
#define GROUP_WORDS "get_@(local_id|local_size|group_id|num_groups|local_linear_id)"
#define DRIVER_MACROS "@(__*|cl_*|CL_*|GL_*|FP_FAST*|POCL*)"
#define ATOMIC_WORDS "@(atom?(ic)_*|atomic[A-Z]*|imageAtomic*)"
#define EXCHANGE_WORDS "*@(xchg|[eE]xchange|CompSwap)*"

static bool is(const char *token, const char *pattern)
{
    return fnmatch(pattern, token, FNM_EXTMATCH) == 0;
}

static bool is_mark(const char *token, const char *marks)
{
    return *token && !token[1] && strchr(marks, *token);
}

/* Strings and splices count too, since a property too many can only prevent blame. */
static void add_tokens(token_list *tokens, struct arena *arena, ProtobufCBinaryData file)
{
    struct lexer lexer = lexer_of((const char *)file.data, file.len);
    lexer.keeps_all_marks = true;
    for (struct token token; (token = lexer_next(&lexer)).length;)
        ARRAY_PUSH(tokens, arena_copy(arena, token.text, token.length));
}

/* From a `kernel`: whether `name` comes before the parameters end. */
static bool declares(cursor at, const char *name)
{
    for (; **at && !is_mark(*at, "{;"); at++) {
        if (strcmp(*at, name) == 0)
            return true;
    }
    return false;
}

static cursor end_of_function(cursor at)
{
    for (int depth = 0; *at[1]; at++) {
        depth += is_mark(*at, "{") - is_mark(*at, "}");
        if (depth <= 0 && is_mark(*at, "};"))
            break;
    }
    return at;
}

/* A name that a macro puts together is in no declaration. */
static bool finds_kernel(cursor at, const char *name)
{
    for (; name && **at; at++) {
        if (is(*at, "?(__)kernel") && declares(at, name))
            return true;
    }
    return false;
}

/* Past gl_GlobalInvocationID with enough components to tell invocations apart; NULL if that is not
 * there. */
static cursor skip_bare_id(cursor at, unsigned dimensions)
{
    if (!is(at[0], "gl_GlobalInvocationID"))
        return NULL;
    if (!is_mark(at[1], "."))
        return at + 1;
    return is(at[2], "x?(y|yz)") && strlen(at[2]) >= dimensions ? at + 3 : NULL;
}

/* The same, perhaps converted. */
static cursor skip_own_id(cursor at, unsigned dimensions)
{
    if (!is(at[0], "@(?(u)int|[iu]vec[23])") || !is_mark(at[1], "("))
        return skip_bare_id(at, dimensions);
    bool keeps_all = is(at[0], "*3") || dimensions <= (is(at[0], "*2") ? 2 : 1);
    cursor end = keeps_all ? skip_bare_id(at + 2, dimensions) : NULL;
    return end && is_mark(*end, ")") ? end + 1 : NULL;
}

static bool is_assigned(cursor at)
{
    cursor next = at + (is_mark(at[1], ".") ? 3 : 1);
    cursor last =
        next + is_mark(next[0], "+-*/%&|^") + 2 * (is_mark(next[0], "<>") && *next[0] == *next[1]);
    bool steps = (is_mark(next[0], "+-") && *next[0] == *next[1]) ||
                 (is_mark(at[-1], "+-") && *at[-1] == *at[-2]);
    return steps || (is_mark(last[0], "=") && !is_mark(last[1], "="));
}

/* Whether the index at `at` is the invocation's id, or a variable that only holds that id. */
static bool is_own_index(cursor first, cursor at, unsigned dimensions)
{
    cursor end = skip_own_id(at, dimensions);
    if (end || !is_mark(at[1], "],)"))
        return end && is_mark(*end, "],)");
    bool holds_id = false;
    for (cursor use = first; **use; use++) {
        if (strcmp(*use, *at) != 0)
            continue;
        end = is_mark(use[1], "=") ? skip_own_id(use + 2, dimensions) : NULL;
        if (end && is_mark(*end, ";"))
            holds_id = true;
        else if (is_assigned(use) || is(use[-1], "@(?(u)int|[iu]vec[23])"))
            return false;
    }
    return holds_id;
}

static bool may_race_at(cursor first, cursor at, unsigned dimensions)
{
    if (is_mark(at[0], "[") && !is_mark(at[1], "]"))
        return !is_own_index(first, at + 1, dimensions);
    if (is(at[0], "image@(Load|Store)"))
        return !is_mark(at[3], ",") || !is_own_index(first, at + 4, dimensions);
    return is(at[0], "@(shared|barrier)");
}

/* Not counted if the conditional only enables an extension. */
static bool tests_driver_macro(cursor at)
{
    if (!is_mark(at[0], "#") || !is(at[1], "?(el)if?(def|ndef)"))
        return false;
    bool tests = false;
    for (int i = 2; i < LOOKAHEAD - 1; i++) {
        if (is_mark(at[i], "#"))
            return tests && !is(at[i + 1], "@(pragma|extension)");
        tests |= is(at[i], DRIVER_MACROS) && !is(at[i], "__@(kernel|global|local|constant)");
    }
    return tests;
}

/* From a member's name, or any other. */
static bool is_in_structure(cursor at)
{
    while (**at && !is_mark(*at, "{}"))
        at--;
    return is_mark(*at, "{") && (is(at[-1], "struct") || is(at[-2], "struct"));
}

static bool declares_array(cursor at)
{
    return is_mark(at[1], "[") && is(at[0], "[_[:alpha:]]*") && is(at[-1], "[_[:alpha:]]*") &&
           !is(at[-1], "@(return|else)") && !is_in_structure(at);
}

/* A float that is out of an integer's range becomes any value. */
static bool converts_to_integer(cursor at)
{
    if (is(*at, "convert_" INTEGER_TYPES "*"))
        return !is(*at, "*_sat*");
    return is_mark(at[-1], "(") && is(*at, INTEGER_TYPES) && is_mark(at[1], ")") &&
           !is(at[2], "get_*");
}

static unsigned kernel_properties_at(cursor at)
{
    /* Padding is left out of comparisons only if the argument's own type shows it. */
    if (is_mark(at[0], "*") && is_mark(at[1], ")") && !is(at[-1], UNPADDED_TYPES))
        return CODE_UNSPECIFIED;
    return is(*at, "?(__)local") || declares_array(at) ? CODE_SCRATCH : 0;
}

static unsigned properties_at(cursor at, struct launch_shape launch)
{
    unsigned properties = launch.kernel ? kernel_properties_at(at) : 0;
    if (is(*at, FLOAT_WORDS))
        properties |= CODE_ROUNDS;
    if (is(*at, "@(for|while|goto)"))
        properties |= CODE_LOOPS;
    /* Dividing by zero, or in GLSL shifting too far, gives any value. */
    bool divides =
        is_mark(*at, "/%") || (!launch.kernel && is_mark(*at, "<>") && *at[0] == *at[-1]);
    if (is(*at, UNSPECIFIED_WORDS) || tests_driver_macro(at) ||
        (launch.has_chosen_group && is(*at, GROUP_WORDS)) ||
        (divides && !isdigit((unsigned char)*at[1 + is_mark(at[1], "=")])))
        properties |= CODE_UNSPECIFIED;
    return properties;
}

static unsigned properties_of_tokens(cursor first, struct launch_shape launch)
{
    unsigned properties = launch.kernel ? CODE_MAY_RACE : 0;
    bool skips_other_kernels = finds_kernel(first, launch.kernel);
    const char *first_atomic = NULL;
    bool converts = false;
    for (cursor at = first; **at; at++) {
        if (skips_other_kernels && is(*at, "?(__)kernel") && !declares(at, launch.kernel)) {
            at = end_of_function(at);
            continue;
        }
        properties |= properties_at(at, launch);
        converts |= launch.kernel && converts_to_integer(at);
        if (!(properties & CODE_MAY_RACE) && may_race_at(first, at, launch.dimensions))
            properties |= CODE_MAY_RACE;
        if (!is(*at, ATOMIC_WORDS) || !is_mark(at[1], "("))
            continue;
        /* Updates commute if they are all alike and nothing uses what they return. */
        first_atomic = first_atomic ? first_atomic : *at;
        if (!is_mark(at[-1], ";{}") || is(*at, EXCHANGE_WORDS) || strcmp(*at, first_atomic) != 0)
            properties |= CODE_ATOMIC_ORDER;
    }
    return properties | (converts && properties & CODE_ROUNDS ? CODE_UNSPECIFIED : 0);
}

unsigned code_properties_of(const ProtobufCBinaryData *files, size_t count,
                            struct launch_shape launch)
{
    struct arena arena = {0};
    token_list tokens = {0};
    for (int i = 0; i < LOOKAHEAD; i++)
        ARRAY_PUSH(&tokens, "");
    for (size_t i = 0; i < count; i++)
        add_tokens(&tokens, &arena, files[i]);
    for (int i = 0; i < LOOKAHEAD; i++)
        ARRAY_PUSH(&tokens, "");
    unsigned properties = properties_of_tokens(tokens.items + LOOKAHEAD, launch);
    ARRAY_FREE(&tokens);
    arena_clear(&arena);
    return properties;
}
