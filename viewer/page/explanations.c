#include "viewer/page/parts.h"

void page_add_explanations(struct page *page)
{
    const struct page_options *options = page->options;
    page->explained = findings_explain(
        page->trace, page->report,
        &(struct explained_findings_options){options->verdict, page->calls, options->is_public});
    json_t *blobs = json_array();
    size_t budget = SOURCES_BUDGET;
    ARRAY_FOREACH (source, &page->explained.sources) {
        const char *text = (const char *)(*source)->contents.data;
        const char *end = text + (*source)->contents.len;
        text_buffer lines = {0};
        for (const char *stop; text < end; text = stop + 1) {
            stop = memchr(text, '\n', end - text) ?: end;
            put_source_line(&lines, text, stop - text);
        }
        json_array_append_new(blobs, json_integer(page_add_blob(page, &lines, &budget)));
        ARRAY_FREE(&lines);
    }
    json_t *wrong_value = page->explained.wrong_value;
    page_cite(page, (uint64_t)json_integer_value(json_object_get(wrong_value, "call")));
    json_object_set_new(page->data, "stepSources", blobs);
    json_object_set_new(page->data, "launchesLeftOut",
                        json_integer((json_int_t)page->explained.launches_left_out));
    json_object_set(page->data, "wrongValue", wrong_value ? wrong_value : json_null());
}
