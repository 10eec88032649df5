// A growing buffer that stays a C string. Once memory runs out it is `spoilt`, and takes no more.
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *bytes;
    size_t length, capacity;
    bool spoilt;
} text;

static void append(text *to, const void *bytes, size_t length) {
    if (!to->spoilt && to->length + length >= to->capacity) {
        char *grown = realloc(to->bytes, to->capacity = 2 * (to->length + length) + 64);
        if (grown) to->bytes = grown;
        to->spoilt = !grown;
    }
    if (to->spoilt) return;
    if (length > 0) memcpy(to->bytes + to->length, bytes, length);
    to->bytes[to->length += length] = 0;
}

// For short pieces only.
static void print(text *to, const char *format, ...) {
    char piece[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    append(to, piece, strlen(piece));
}

// Puts a comma before any item of a JSON list but the first.
static void separate(text *json) {
    if (json->length > 0 && json->bytes[json->length - 1] != '[') print(json, ",");
}

// Moves the content of `from` to the end of `to`.
static void drain(text *to, text *from) {
    append(to, from->bytes, from->length);
    to->spoilt |= from->spoilt;
    free(from->bytes);
    *from = (text){0};
}
