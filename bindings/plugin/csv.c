// An example plug-in: nodes and their clips as CSV, in both directions. It needs only keyferry.h.
//
//     keyferry clips
//     node,NAME,PARENT,tx,ty,tz,qx,qy,qz,qw,sx,sy,sz     nodes count from 0; or 16 numbers of a matrix
//     clip,NAME
//     track,NODE,rotation,LINEAR                         as glTF names them
//     key,TIME,x,y,z,w
//
// It expects the "C" locale for numbers, which is every program's until it calls setlocale.
#include <math.h>

#include <keyferry.h>

#include "json.h"
#include "text.h"

#define SIGNATURE "keyferry clips"
// A spreadsheet would run a name that starts with one of these as a formula, so it gets a ' in front.
#define FORMULA_STARTS "=+-@'"

static bool say(const kf_plugin_call *call, const char *code, const char *severity, const char *message) {
    char json[400];
    snprintf(json, sizeof json, "{\"code\":\"%s\",\"severity\":\"%s\",\"message\":\"%s\"}", code, severity, message);
    call->report(call->host, json);
    return false;
}

static bool emit(const kf_plugin_call *call, text *file, bool is_complete) {
    if (is_complete && !file->spoilt) call->emit(call->host, call->name, (const uint8_t *)file->bytes, file->length);
    free(file->bytes);
    return is_complete && !file->spoilt;
}

// ---- Writing: GLB to CSV

static void print_name(text *csv, const char *name) {
    print(csv, name && strchr(FORMULA_STARTS, name[1]) ? ",\"'" : ",\"");
    for (const char *at = name ? name + 1 : "\""; *at != '"'; at++) {
        // Keyferry escapes only quotes, backslashes and control characters. The last become spaces.
        bool is_escaped = *at == '\\';
        at += is_escaped;
        if (*at == '"') print(csv, "\"");
        append(csv, !is_escaped || strchr("\"\\/", *at) ? at : " ", 1);
        if (is_escaped && *at == 'u') at += 4;
    }
    print(csv, "\"");
}

static void print_numbers(text *csv, const char *array, const char *otherwise) {
    if (!array) print(csv, otherwise);
    for (const char *item = json_first(array); item; item = json_next(item)) print(csv, ",%.9g", strtod(item, NULL));
}

static void print_nodes(text *csv, const char *nodes) {
    size_t count = 0, index = 0;
    for (const char *node = json_first(nodes); node; node = json_next(node)) count++;
    // Each holds its parent's number plus 1.
    size_t *parents = calloc(count + 1, sizeof *parents);
    csv->spoilt |= !parents;
    for (const char *node = json_first(nodes); node && parents; node = json_next(node)) {
        const char *child = json_first(json_member(node, "children"));
        for (index++; child; child = json_next(child)) parents[json_size(child)] = index;
    }
    index = 0;
    for (const char *node = json_first(nodes); node && parents; node = json_next(node), index++) {
        print(csv, "node");
        print_name(csv, json_member(node, "name"));
        print(csv, parents[index] ? ",%zu" : ",", parents[index] - 1);
        if (json_member(node, "matrix")) {
            print_numbers(csv, json_member(node, "matrix"), "");
        } else {
            print_numbers(csv, json_member(node, "translation"), ",0,0,0");
            print_numbers(csv, json_member(node, "rotation"), ",0,0,0,1");
            print_numbers(csv, json_member(node, "scale"), ",1,1,1");
        }
        print(csv, "\n");
    }
    free(parents);
}

// The numbers of an accessor, or NULL unless they are plain floats that lie in a row.
static const uint8_t *floats(const char *gltf, const uint8_t *binary, const char *index, size_t *count) {
    const char *accessor = json_item(json_member(gltf, "accessors"), index);
    const char *view = json_item(json_member(gltf, "bufferViews"), json_member(accessor, "bufferView"));
    bool is_packed = json_member(accessor, "sparse") || json_member(view, "byteStride") || json_member(view, "extensions");
    if (!view || is_packed || json_size(json_member(accessor, "componentType")) != 5126) return NULL;
    *count = json_size(json_member(accessor, "count"));
    return binary + json_size(json_member(view, "byteOffset")) + json_size(json_member(accessor, "byteOffset"));
}

static float float_at(const uint8_t *numbers, size_t index) {
    float number;
    memcpy(&number, numbers + 4 * index, 4);
    return number;
}

static bool print_track(text *csv, const kf_plugin_call *call, const char *gltf, const uint8_t *binary,
                        const char *clip, const char *channel) {
    const char *target = json_member(channel, "target"), *path = json_member(target, "path");
    const char *property = json_is(path, "rotation") ? "rotation" : json_is(path, "scale") ? "scale" : "translation";
    if (!json_member(target, "node") || !json_is(path, property)) {
        return !say(call, "not-carried", "warning", "CSV holds only tracks of translation, rotation and scale");
    }
    const char *sampler = json_item(json_member(clip, "samplers"), json_member(channel, "sampler"));
    const char *how = json_member(sampler, "interpolation"), *digits = json_member(call->options, "digits");
    size_t keys = 0, values = 0, width = json_is(path, "rotation") ? 4 : 3;
    const uint8_t *times = floats(gltf, binary, json_member(sampler, "input"), &keys);
    const uint8_t *numbers = floats(gltf, binary, json_member(sampler, "output"), &values);
    if (!times || !numbers) return say(call, "csv-packed-keys", "error", "the keys are quantised or compressed");

    how = json_is(how, "STEP") ? "STEP" : json_is(how, "CUBICSPLINE") ? "CUBICSPLINE" : "LINEAR";
    print(csv, "track,%zu,%s,%s\n", json_size(json_member(target, "node")), property, how);
    for (size_t key = 0, each = keys ? width * values / keys : 0; key < keys; key++) {
        print(csv, "key,%.9g", float_at(times, key));
        for (size_t i = key * each; i < (key + 1) * each; i++) {
            print(csv, ",%.*g", digits ? (int)json_size(digits) : 9, float_at(numbers, i));
        }
        print(csv, "\n");
    }
    return true;
}

static bool write_csv(const kf_plugin_call *call) {
    const char *digits = json_member(call->options, "digits");
    if (digits && (json_size(digits) < 1 || json_size(digits) > 9)) {
        return say(call, "bad-option", "error", "the option digits must be from 1 to 9");
    }
    // A GLB file is a header of 12 bytes and two chunks, each after 8 bytes that start with its length.
    uint32_t json_length;
    memcpy(&json_length, call->bytes + 12, 4);
    const char *gltf = (const char *)call->bytes + 20;
    const uint8_t *binary = call->bytes_len > 28 + (size_t)json_length ? call->bytes + 28 + json_length : NULL;
    if (json_member(gltf, "meshes")) say(call, "not-carried", "warning", "CSV holds nodes and clips, but no meshes");

    text csv = {0};
    bool ok = true;
    print(&csv, SIGNATURE "\n");
    print_nodes(&csv, json_member(gltf, "nodes"));
    for (const char *clip = json_first(json_member(gltf, "animations")); clip; clip = json_next(clip)) {
        print(&csv, "clip");
        print_name(&csv, json_member(clip, "name"));
        print(&csv, "\n");
        const char *channel = json_first(json_member(clip, "channels"));
        for (; ok && channel; channel = json_next(channel)) ok = print_track(&csv, call, gltf, binary, clip, channel);
    }
    return emit(call, &csv, ok);
}

// ---- Reading: CSV to GLB. Keyferry checks the result, so only the syntax is checked here.

enum { MOST_FIELDS = 19 };

typedef struct {
    char *fields[MOST_FIELDS];
    size_t count;
} record;

typedef struct {
    text nodes, parents;     // JSON objects left open, each ended by a zero; and a long for each
    text clips, channels, samplers, accessors; // JSON
    text binary, times, values;
    size_t width, accessor_count, track_count;
    bool has_clip;
} document;

// Cuts a line into fields in place, and returns the start of the next. Empty fields at the end are dropped.
static char *split(char *at, record *row) {
    size_t count = row->count = 0;
    for (char end = ','; end == ','; at += end != 0) {
        char *field = at, *to = at;
        for (bool is_quoted = false; *at && (is_quoted || !strchr(",\n", *at)); at++) {
            if (*at == '"' && is_quoted && at[1] == '"') *to++ = *at++;
            else if (*at == '"') is_quoted = !is_quoted;
            else if (*at != '\r') *to++ = *at;
        }
        end = *at;
        *to = 0;
        if (count < MOST_FIELDS) row->fields[count] = field;
        count++;
        if (*field) row->count = count;
    }
    return at;
}

static bool parse(const char *field, double *number) {
    char *end;
    *number = strtod(field, &end);
    return end != field && end[strspn(end, " ")] == 0 && fabs(*number) < 1e30;
}

static bool parse_index(const char *field, long *index) {
    double number;
    return parse(field, &number) && number >= 0 && number < 1e9 && (double)(*index = (long)number) == number;
}

static void open_named(text *json, const char *name) {
    print(json, "{\"name\":\"");
    for (name += *name == '\''; *name; name++) {
        print(json, (unsigned char)*name < ' ' || strchr("\"\\", *name) ? "\\u%04x" : "%c", *name);
    }
    print(json, "\"");
}

static bool add_node(document *doc, const record *row) {
    long parent = -1;
    if ((row->count != 13 && row->count != 19) || (*row->fields[2] && !parse_index(row->fields[2], &parent))) return false;
    append(&doc->parents, &parent, sizeof parent);
    open_named(&doc->nodes, row->fields[1]);
    const char *parts[MOST_FIELDS] = {[3] = ",\"translation\":[", [6] = "],\"rotation\":[", [10] = "],\"scale\":["};
    for (size_t i = 3; i < row->count; i++) {
        double number;
        if (!parse(row->fields[i], &number)) return false;
        const char *before = row->count == 13 ? parts[i] : i == 3 ? ",\"matrix\":[" : NULL;
        print(&doc->nodes, "%s%.9g", before ? before : ",", number);
    }
    append(&doc->nodes, "]", 2);
    return true;
}

static void add_accessor(document *doc, text *numbers, size_t width) {
    separate(&doc->accessors);
    print(&doc->accessors, "{\"bufferView\":0,\"byteOffset\":%zu,\"componentType\":5126,\"count\":%zu,\"type\":\"%s\"",
          doc->binary.length, numbers->length / 4 / width, width == 1 ? "SCALAR" : width == 3 ? "VEC3" : "VEC4");
    if (width == 1 && numbers->length > 0) {
        const uint8_t *times = (const uint8_t *)numbers->bytes;
        float first = float_at(times, 0), last = float_at(times, numbers->length / 4 - 1);
        print(&doc->accessors, ",\"min\":[%.9g],\"max\":[%.9g]", first, last);
    }
    print(&doc->accessors, "}");
    drain(&doc->binary, numbers);
}

static void end_track(document *doc) {
    if (doc->width == 0) return;
    add_accessor(doc, &doc->times, 1);
    add_accessor(doc, &doc->values, doc->width);
    doc->width = 0;
}

static void end_clip(document *doc) {
    end_track(doc);
    if (!doc->has_clip) return;
    print(&doc->clips, ",\"channels\":[");
    drain(&doc->clips, &doc->channels);
    print(&doc->clips, "],\"samplers\":[");
    drain(&doc->clips, &doc->samplers);
    print(&doc->clips, "]}");
    doc->track_count = 0;
}

static bool add_track(document *doc, const record *row) {
    long node;
    if (!doc->has_clip || row->count != 4 || !parse_index(row->fields[1], &node)) return false;
    const char *path = row->fields[2], *how = row->fields[3];
    if (strcmp(path, "translation") && strcmp(path, "rotation") && strcmp(path, "scale")) return false;
    if (strcmp(how, "STEP") && strcmp(how, "LINEAR") && strcmp(how, "CUBICSPLINE")) return false;
    end_track(doc);
    doc->width = strcmp(path, "rotation") ? 3 : 4;
    separate(&doc->channels);
    separate(&doc->samplers);
    print(&doc->channels, "{\"sampler\":%zu,\"target\":{\"node\":%ld,\"path\":\"%s\"}}", doc->track_count++, node, path);
    print(&doc->samplers, "{\"input\":%zu,\"output\":%zu,\"interpolation\":\"%s\"}", doc->accessor_count,
          doc->accessor_count + 1, how);
    doc->accessor_count += 2;
    return true;
}

static bool add_key(document *doc, const record *row) {
    if (doc->width == 0 || (row->count != 2 + doc->width && row->count != 2 + 3 * doc->width)) return false;
    for (size_t i = 1; i < row->count; i++) {
        double number;
        if (!parse(row->fields[i], &number)) return false;
        append(i == 1 ? &doc->times : &doc->values, &(float){(float)number}, 4);
    }
    return true;
}

static bool add_row(document *doc, const record *row) {
    if (row->count == 0) return true;
    const char *kind = row->fields[0];
    if (!strcmp(kind, "node")) return add_node(doc, row);
    if (!strcmp(kind, "track")) return add_track(doc, row);
    if (!strcmp(kind, "key")) return add_key(doc, row);
    if (strcmp(kind, "clip")) return strstr(kind, SIGNATURE) != NULL;
    end_clip(doc);
    separate(&doc->clips);
    open_named(&doc->clips, row->count > 1 ? row->fields[1] : "");
    return doc->has_clip = true;
}

// Lists the nodes whose parent is `parent`, as a member called `name`.
static void print_children(text *json, const document *doc, long parent, const char *name) {
    const long *parents = (const long *)(const void *)doc->parents.bytes;
    bool is_open = false;
    for (size_t node = 0; node < doc->parents.length / sizeof(long); node++) {
        if (parents[node] != parent) continue;
        is_open ? print(json, ",%zu", node) : print(json, ",\"%s\":[%zu", name, node);
        is_open = true;
    }
    print(json, is_open ? "]}" : "}");
}

// Empties `doc`.
static text glb_of(document *doc) {
    text json = {.spoilt = doc->nodes.spoilt || doc->parents.spoilt}, glb = {0};
    end_clip(doc);
    print(&json, "{\"asset\":{\"version\":\"2.0\"},\"scenes\":[{\"name\":\"Scene\"");
    print_children(&json, doc, -1, "nodes");
    print(&json, "],\"nodes\":[");
    long index = 0;
    for (size_t at = 0; at < doc->nodes.length; at += strlen(doc->nodes.bytes + at) + 1) {
        separate(&json);
        append(&json, doc->nodes.bytes + at, strlen(doc->nodes.bytes + at));
        print_children(&json, doc, index++, "children");
    }
    print(&json, "],\"animations\":[");
    drain(&json, &doc->clips);
    print(&json, "],\"accessors\":[");
    drain(&json, &doc->accessors);
    // One more number, since a buffer may not be empty.
    append(&doc->binary, &(float){0}, 4);
    size_t size = doc->binary.length;
    print(&json, "],\"bufferViews\":[{\"buffer\":0,\"byteLength\":%zu}],\"buffers\":[{\"byteLength\":%zu}]}", size, size);
    append(&json, "   ", (4 - json.length % 4) % 4);

    append(&glb, (uint32_t[]){0x46546C67, 2, (uint32_t)(28 + json.length + size), (uint32_t)json.length, 0x4E4F534A}, 20);
    drain(&glb, &json);
    append(&glb, (uint32_t[]){(uint32_t)size, 0x004E4942}, 8);
    drain(&glb, &doc->binary);
    free(doc->nodes.bytes);
    free(doc->parents.bytes);
    return glb;
}

static bool read_csv(const kf_plugin_call *call) {
    text csv = {0};
    append(&csv, call->bytes, call->bytes_len);
    bool ok = !csv.spoilt;
    document doc = {0};
    size_t line = 1;
    for (char *at = csv.bytes; at && *at; line++) {
        record row;
        at = split(at, &row);
        if (add_row(&doc, &row)) continue;
        char message[80];
        snprintf(message, sizeof message, "row %zu is no node, clip, track or key that fits there", line);
        ok = say(call, "csv-syntax", "error", message);
    }
    free(csv.bytes);
    const long *parents = (const long *)(const void *)doc.parents.bytes;
    for (size_t node = 0, count = doc.parents.length / sizeof(long); node < count; node++) {
        if (parents[node] >= (long)count) ok = say(call, "csv-syntax", "error", "a node's parent does not exist");
    }
    text glb = glb_of(&doc);
    return emit(call, &glb, ok);
}

static bool sniff_csv(const char *name, const uint8_t *bytes, size_t length) {
    (void)name;
    // The signature may follow a byte order mark and a quote.
    for (size_t start = 0; start <= 4 && start + strlen(SIGNATURE) <= length; start++) {
        if (!memcmp(bytes + start, SIGNATURE, strlen(SIGNATURE))) return true;
    }
    return false;
}

KF_PLUGIN_EXPORT const kf_plugin keyferry_plugin = {
    .size = sizeof(kf_plugin),
    .version = KF_PLUGIN_VERSION,
    .description =
        "{\"name\": \"csv\", \"title\": \"Clips as CSV\", \"extensions\": [\"csv\"],"
        " \"write_options\": {\"type\": \"object\", \"properties\": {\"digits\":"
        "   {\"type\": \"integer\", \"default\": 9, \"description\": \"Significant digits of a key's value.\"}}},"
        " \"codes\": ["
        "   {\"name\": \"csv-syntax\", \"severity\": \"error\", \"explanation\": \"A row cannot be read.\"},"
        "   {\"name\": \"csv-packed-keys\", \"severity\": \"error\", \"explanation\": \"Only float keys are written.\"}]}",
    .sniff = sniff_csv,
    .read = read_csv,
    .write = write_csv,
};
