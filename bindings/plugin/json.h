// Just enough JSON to walk the GLB files and options that Keyferry gives a plug-in, which are always well formed.
// A value is a pointer to its first character, and NULL stands for one that is not there.
#include <stdlib.h>
#include <string.h>

static const char *json_space(const char *at) { return at + strspn(at, " \t\r\n,:"); }

// Where a value ends.
static const char *json_end(const char *at) {
    if (*at == '"') {
        for (at++; *at != '"'; at++) at += *at == '\\';
        return at + 1;
    }
    if (*at != '{' && *at != '[') return at + strcspn(at, " \t\r\n,]}");
    for (at = json_space(at + 1); *at != '}' && *at != ']';) at = json_space(json_end(at));
    return at + 1;
}

static const char *json_unless_closed(const char *at) { return *at == '}' || *at == ']' ? NULL : at; }

// The items of an array, or the keys and values of an object, in turn.
static const char *json_first(const char *list) { return list ? json_unless_closed(json_space(list + 1)) : NULL; }
static const char *json_next(const char *item) { return json_unless_closed(json_space(json_end(item))); }

static int json_is(const char *value, const char *text) {
    return value && *value == '"' && !strncmp(value + 1, text, strlen(text)) && value[strlen(text) + 1] == '"';
}

static const char *json_member(const char *object, const char *name) {
    for (const char *key = json_first(object); key; key = json_next(json_next(key))) {
        if (json_is(key, name)) return json_next(key);
    }
    return NULL;
}

// A whole number, or 0.
static size_t json_size(const char *value) { return value ? (size_t)strtoull(value, NULL, 10) : 0; }

static const char *json_item(const char *array, const char *index) {
    const char *item = index ? json_first(array) : NULL;
    for (size_t left = json_size(index); item && left > 0; left--) item = json_next(item);
    return item;
}
