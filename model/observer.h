/* What the observers of both APIs have in common: see model/gl/observer.h and model/cl/observer.h.
 */
#pragma once

/* Calls one of the callbacks of a model's observer, unless that callback is NULL. */
#define NOTIFY(model, callback, ...) \
    ((model)->observer.callback ? (model)->observer.callback(__VA_ARGS__) : (void)0)

/* The first member of the state that an observer attaches to one of the model's objects. The model
 * destroys it with the object, which may be after the observer itself. */
struct observer_data {
    void (*destroy)(struct observer_data *data);
};

/* Accepts NULL. */
static inline void observer_data_destroy(struct observer_data *data)
{
    if (data)
        data->destroy(data);
}
