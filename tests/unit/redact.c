#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "viewer/redact.h"

/* The second is NULL if the first must stay. */
typedef const char *const example[2];

static void paths_in_prose_keep_their_last_part(void **state)
{
    (void)state;
    static example examples[] = {
        {"in /srv/private/a.cl:3", "in a.cl:3"},
        {"in /srv/Acme Secret Work/a.cl:3", "in a.cl:3"},
        {"/mnt/OneDrive - Acme/build (old)/a.cl", "a.cl"},
        {"/Our Clients/acme/a.cl", "a.cl"},
        {"/home/Jo Smith/a.cl", "a.cl"},
        {"/home/someone by someone", "user by user"},
        {"copy /srv/a to /srv/b", "copy a to b"},
        {"/srv/a.cl has a read/write image", "a.cl has a read/write image"},
        {"-I /srv/a -I b/c", "-I a -I b/c"},
        {"/srv/a\tb/c\x1e/srv/d\x1e", "a\tb/c\x1e"
                                      "d\x1e"},
        {"see https://example.org/a/b and x / y or z/w", NULL},
    };
    struct redactor redactor = {0};
    for (size_t i = 0; i < LENGTH_OF(examples); i++)
        assert_string_equal(redact_text(&redactor, examples[i][0]),
                            examples[i][examples[i][1] != NULL]);
    redactor_free(&redactor);
}

static void sources_lose_paths_and_keep_divisions(void **state)
{
    (void)state;
    static example examples[] = {
        {"#define DATA /srv/private/a.bin\n", "#define DATA a.bin\n"},
        {"# define DATA \\\n  /srv/Acme Work/a.bin\n", "# define DATA \\\n  a.bin\n"},
        {"#define DATA TEXT(/srv/private/a.bin)", "#define DATA TEXT(a.bin)"},
        {"#define BY(x) x in /home/someone", "#define BY(x) x in user"},
        {"#pragma source file /srv/private/a.cl\nx /b/c", "#pragma source file a.cl\nx /b/c"},
        {"#error see /srv/private/notes", "#error see notes"},
        {"#define R a /b/c\n#define F(x) (x) /b/c\n#define G a-b/c/d", NULL},
        {"#define R a \\\n /b/c\n#define S a /**/ /b/c", NULL},
        {"f(\"no \\\"/srv/private/a.bin\\\" here\");", "f(\"no \\\"a.bin\\\" here\");"},
        {"f(\"\\\"\"); y = x /b/c; f(\"\\\\\"); y = x /b/c;", NULL},
        {"f(\"in:\\n/srv/private/a.bin\");", "f(\"in:\\na.bin\");"},
        {"q = '\\\"'; y = x /b/c; q = '\"'; y = x /b/c;", NULL},
        {"q = 'a'/* /srv/private/a.cl */;", "q = 'a'/* a.cl */;"},
        {"#if 0\n12\" wide\n#endif\ny = x /b/c; f(\"/srv/private/a.cl\");",
         "#if 0\n12\" wide\n#endif\ny = x /b/c; f(\"a.cl\");"},
        {"// see \\\n /srv/private/a.cl\ny = x /b/c;", "// see \\\n a.cl\ny = x /b/c;"},
        {"#pragma unroll N /b/c\n#if N /b/c\ny = x /b/c;", NULL},
    };
    struct redactor redactor = {0};
    for (size_t i = 0; i < LENGTH_OF(examples); i++) {
        text_buffer out = {0};
        redact_put_source(&redactor, &out, examples[i][0], strlen(examples[i][0]),
                          &(struct source_scan){0});
        ARRAY_PUSH(&out, '\0');
        assert_string_equal(out.items, examples[i][examples[i][1] != NULL]);
        ARRAY_FREE(&out);
    }
    redactor_free(&redactor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_in_prose_keep_their_last_part),
        cmocka_unit_test(sources_lose_paths_and_keep_divisions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
