#include "check/gl/state.h"

static void destroy_timeline_data(struct observer_data *data)
{
    free(data);
}

struct gl_timeline_data *gl_timeline_data(struct gl_timeline *timeline)
{
    if (!timeline->observed) {
        timeline->observed = memory_zeroed(sizeof(struct gl_timeline_data));
        timeline->observed->destroy = destroy_timeline_data;
    }
    return (struct gl_timeline_data *)timeline->observed;
}

static void destroy_mapping_data(struct observer_data *data)
{
    spans_free(&((struct gl_mapping_data *)data)->unflushed);
    free(data);
}

struct gl_mapping_data *gl_mapping_data(struct gl_mapping *mapping)
{
    if (!mapping->observed) {
        mapping->observed = memory_zeroed(sizeof(struct gl_mapping_data));
        mapping->observed->destroy = destroy_mapping_data;
    }
    return (struct gl_mapping_data *)mapping->observed;
}
