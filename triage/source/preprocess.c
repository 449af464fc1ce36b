#include "triage/source/preprocess.h"

#include "shader/facts.h"
#include "triage/source/outline.h"

/* Without them a shader keeps the spacing that its author gave it. */
static bool has_macros(const char *text)
{
    struct lexer lexer = lexer_of_string(text);
    for (struct token token; (token = lexer_next(&lexer)).length;) {
        if (token_is(token, "__LINE__"))
            return true;
        struct token name = token.kind == TOKEN_DIRECTIVE ? lexer_next(&lexer) : token;
        if (token.kind == TOKEN_DIRECTIVE && !token_is(name, "version") &&
            !token_is(name, "extension") && !token_is(name, "pragma") && !token_is(name, "line"))
            return true;
    }
    return strchr(text, '\\');
}

static bool is_operator(const struct outline *outline, size_t index)
{
    return outline_token(outline, index).kind == TOKEN_PUNCTUATOR &&
           !outline_token_is(outline, index, "( ) [ ] { } , ; .");
}

static bool ends_operand(const struct outline *outline, size_t index)
{
    return outline_token_is(outline, index, ") ]") ||
           (token_is_word(outline_token(outline, index)) &&
            !outline_token_is(outline, index, "if for while switch return else case"));
}

/* glslang puts a space inside `a.x` and `-a`, and none after `)`. It keeps an operator together. */
static void space_as_usual(struct outline *outline)
{
    bool follows_prefix = false;
    bool follows_operand = false;
    for (size_t i = 0, end; i < outline->tokens.count; i = end) {
        struct source_token *token = &outline->tokens.items[i];
        for (end = i + 1; is_operator(outline, i) && is_operator(outline, end) &&
                          !outline->tokens.items[end].follows_space;)
            end++;
        bool steps = end - i == 2 && outline_token_is(outline, i, "+ -") &&
                     token->token.text[1] == token->token.text[0];
        bool is_attached = outline_token_is(outline, i, ") ] , ; .") ||
                           outline_token_is(outline, i - 1, "( [ .") ||
                           (follows_operand && (steps || outline_token_is(outline, i, "( ["))) ||
                           (follows_prefix && !is_operator(outline, i));
        token->follows_space = !is_attached;
        follows_prefix = is_operator(outline, i) && !follows_operand;
        follows_operand = ends_operand(outline, i) || (steps && follows_operand);
    }
}

static char *laid_out(const char *text, bool respaces)
{
    struct outline outline = outline_read(text);
    if (respaces)
        space_as_usual(&outline);
    char *result = outline_print(&outline);
    outline_free(&outline);
    return result;
}

struct preprocessed source_preprocessed(struct analysis *analysis, const Pb__Source *source,
                                        const Pb__Driver *driver)
{
    bool is_glsl = source->language == LANGUAGE_GLSL;
    char *text = memory_copy(source->files[0]->contents.data, source->files[0]->contents.len);
    struct preprocessed result = {0};
    if (is_glsl && !has_macros(text)) {
        result.text = laid_out(text, false);
        free(text);
        return result;
    }
    free(text);
    Pb__Target target = analysis_target(driver);
    Pb__Source targeted = *source;
    targeted.target = &target;
    Pb__Preprocessed *answer = analysis ? analysis_preprocess(analysis, &targeted) : NULL;
    if (!answer || *answer->error) {
        result.reaches_outside = answer && answer->reaches_outside;
    } else {
        text = memory_copy(answer->text.data, answer->text.len);
        result.text = laid_out(text, is_glsl);
        free(text);
    }
    pb__preprocessed__free_unpacked(answer, NULL);
    return result;
}
