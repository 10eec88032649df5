// A client of the first header, which lies beside it. Neither may ever change: each later library must pass with them.
// It calls every function, rightly and wrongly: client GNOME.glb PLUGIN FOLDER
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "keyferry.h"

static kf_result *result;

#define CHECK(fact) ((fact) ? (void)0 : fail(__LINE__))
// The call gives this status, and a result whose JSON holds these words. Then the result is freed.
#define SAYS(status, words, call) (CHECK((call) == (status) && strstr(kf_result_json(result), words)), forget())
#define OK(call) SAYS(KF_OK, "", call)
#define INVALID(words, call) (CHECK((call) == KF_INVALID && strstr(kf_result_message(result), words)), forget())
#define BLANK(type, name) type name = {.size = sizeof(type)}

static void fail(int line) {
    fprintf(stderr, "line %d: %s\n", line, kf_result_json(result));
    exit(1);
}

static void forget(void) {
    kf_result_free(result);
    result = NULL;
}

// Hands every part of a scene to a builder.
static kf_scene *rebuilt(const kf_scene *scene) {
    kf_builder *builder;
    BLANK(kf_summary, all);
    OK(kf_builder_new(KF_UP_Z, 0.01, "1mm", &builder, &result));
    OK(kf_scene_summary(scene, &all, &result));
    CHECK(all.image_count == 1 && all.skin_count == 1 && all.mesh_count == 1 && all.clip_count == 4 && !all.timeline);
    BLANK(kf_image, image);
    BLANK(kf_skin, skin);
    BLANK(kf_mesh, mesh);
    BLANK(kf_geometry, geometry);
    OK(kf_scene_image(scene, 0, &image, &result));
    OK(kf_builder_add_image(builder, &image, NULL, &result));
    OK(kf_scene_skin(scene, 0, &skin, &result));
    OK(kf_builder_add_skin(builder, &skin, NULL, &result));
    OK(kf_scene_mesh(scene, 0, &mesh, &result));
    OK(kf_scene_primitive(scene, 0, mesh.primitive_count - 1, &geometry, &result));
    for (int32_t i = 0, added; i < all.material_count; i++) {
        BLANK(kf_material, material);
        OK(kf_scene_material(scene, i, &material, &result));
        OK(kf_builder_add_material(builder, &material, &added, &result));
        CHECK(added == i);
    }
    OK(kf_builder_add_mesh(builder, mesh.name, &geometry, NULL, &result));
    for (int32_t i = 0; i < all.node_count; i++) {
        BLANK(kf_node, node);
        OK(kf_scene_node(scene, i, &node, &result));
        OK(kf_builder_add_node(builder, &node, NULL, &result));
    }
    BLANK(kf_clip, clip);
    OK(kf_scene_clip(scene, 1, &clip, &result));
    OK(kf_builder_add_clip(builder, &clip, &result));
    for (int32_t i = 0; i < clip.track_count; i++) {
        BLANK(kf_track, track);
        OK(kf_scene_track(scene, 1, i, &track, &result));
        OK(kf_builder_add_track(builder, &track, &result));
    }
    kf_scene *copy;
    OK(kf_builder_finish(builder, &copy, &result));
    kf_builder_free(builder);
    return copy;
}

static void scenes(const char *gnome) {
    kf_scene *scene;
    SAYS(KF_OK, "Walk_Fwd", kf_scene_load(NULL, gnome, NULL, &scene, &result));
    OK(kf_scene_set_space(scene, KF_UP_Z, 0.01, &result));
    kf_scene *copy = rebuilt(scene);
    BLANK(kf_summary, all);
    OK(kf_scene_summary(scene, &all, &result));
    size_t length = 16 * (size_t)all.node_count;
    double *poses = calloc(2 * length, sizeof *poses);
    OK(kf_scene_sample(scene, 1, 0.3, poses, length, NULL, 0, NULL, 0, &result));
    OK(kf_scene_sample(copy, 0, 0.3, poses + length, length, NULL, 0, NULL, 0, &result));
    for (size_t i = 0; i < length; i++) CHECK(fabs(poses[i] - poses[length + i]) < 1e-3);
    CHECK(poses[16 + 14] > 10);
    INVALID("world_out has a length of 16", kf_scene_sample(scene, 0, 0, poses, 16, NULL, 0, NULL, 0, &result));
    INVALID("world_out is NULL", kf_scene_sample(scene, 0, 0, NULL, length, NULL, 0, NULL, 0, &result));
    INVALID("no clip 4, only 4", kf_scene_sample(scene, 4, 0, NULL, 0, NULL, 0, NULL, 0, &result));
    free(poses);
    kf_scene_free(copy);

    BLANK(kf_node, node);
    BLANK(kf_segment, segment);
    OK(kf_scene_node(scene, 0, &node, &result));
    OK(kf_scene_set_extras(scene, KF_OWNER_NODE, 0, "{\"mine\": 7}", &result));
    OK(kf_scene_node(scene, 0, &node, &result));
    CHECK(!strcmp(node.extras, "{\"mine\":7}"));
    INVALID("extras cannot be read as JSON", kf_scene_set_extras(scene, KF_OWNER_CLIP, 0, "[]", &result));
    INVALID("9 is no kf_owner", kf_scene_set_extras(scene, 9, 0, NULL, &result));
    INVALID("no node -2", kf_scene_node(scene, -2, &node, &result));
    INVALID("no segment 0", kf_scene_segment(scene, 0, 0, &segment, &result));
    INVALID("scene is NULL", kf_scene_node(NULL, 0, &node, &result));
    INVALID("kf_node is NULL", kf_scene_node(scene, 0, NULL, &result));
    INVALID("not a number above 0", kf_scene_set_space(scene, KF_UP_Y, 0, &result));
    node.size = 8;
    INVALID("sizeof(kf_node)", kf_scene_node(scene, 0, &node, &result));
    CHECK(kf_scene_node(scene, 0, &node, NULL) == KF_INVALID);

    // A struct of a later version: what the library does not know becomes 0.
    struct { kf_mesh mesh; size_t later; } larger = {{.size = sizeof larger}, 7};
    OK(kf_scene_mesh(scene, 0, &larger.mesh, &result));
    CHECK(larger.mesh.size == sizeof larger && larger.later == 0 && larger.mesh.primitive_count > 0);

    CHECK(kf_scene_check(NULL, scene, "{\"rules\": \"sc2\"}", NULL) == KF_FAILED);
    OK(kf_scene_fix(NULL, scene, "{\"rules\": \"sc2\"}", &result));
    OK(kf_scene_check(NULL, scene, "{\"rules\": \"sc2\"}", &result));
    kf_scene_free(scene);
    SAYS(KF_FAILED, "unreadable-file", kf_scene_load(NULL, "no such file.glb", NULL, &scene, &result));
    CHECK(!scene);
}

// An empty that slides along X, exported to memory. Returns the result that holds its two files.
static kf_result *slide(void) {
    kf_builder *builder;
    kf_scene *scene;
    kf_node node = KF_NODE_INIT;
    kf_material material = KF_MATERIAL_INIT;
    kf_clip clip = {.size = sizeof clip, .name = "Slide", .duration = 1};
    int32_t index;
    INVALID("is not a length", kf_builder_new(KF_UP_Y, 1, "3km", &builder, &result));
    OK(kf_builder_new(KF_UP_Y, 1, NULL, &builder, &result));
    OK(kf_builder_add_material(builder, &material, NULL, &result));
    node.name = "caf\xe9";
    INVALID("not UTF-8", kf_builder_add_node(builder, &node, NULL, &result));
    node.name = "Slider";
    OK(kf_builder_add_node(builder, &node, &index, &result));
    OK(kf_builder_add_sampled_clip(builder, &clip, &index, 1, (double[]){0.5}, 1, 30, &result));
    SAYS(KF_FAILED, "still wants samples", kf_builder_finish(builder, &scene, &result));
    const double *times;
    size_t count;
    for (OK(kf_builder_times(builder, &times, &count, &result)); count; OK(kf_builder_times(builder, &times, &count, &result))) {
        float *world = calloc(16 * count, sizeof *world);
        for (size_t i = 0; i < count; i++) {
            for (size_t axis = 0; axis < 4; axis++) world[16 * i + 5 * axis] = 1;
            world[16 * i + 12] = (float)times[i];
        }
        INVALID("world has 16 numbers", kf_builder_add_samples(builder, world, 16, NULL, 0, NULL, 0, &result));
        OK(kf_builder_add_samples(builder, world, 16 * count, NULL, 0, NULL, 0, &result));
        free(world);
    }
    kf_clip spare = {.size = sizeof spare, .name = "Spare"};
    OK(kf_builder_add_clip(builder, &spare, &result));
    OK(kf_builder_remove_clip(builder, &result));
    OK(kf_builder_set_timeline(builder, NULL, &result));
    OK(kf_builder_finish(builder, &scene, &result));
    kf_builder_free(builder);

    kf_context *memory;
    kf_result *files;
    OK(kf_context_new(&memory, &result));
    OK(kf_context_set_resolver(memory, NULL, NULL, &result));
    CHECK(kf_scene_write(memory, scene, NULL, "slide.gltf", NULL, &files) == KF_OK && kf_result_file_count(files) == 2);
    kf_context_free(memory);
    kf_scene_free(scene);
    return files;
}

static kf_status resolve(void *user, const char *path, const uint8_t **bytes, size_t *length) {
    const kf_file *file = user;
    if (!file) return KF_FAILED;
    if (!strcmp(path, file->path)) *bytes = file->bytes, *length = file->bytes_len;
    return KF_OK;
}

static void in_memory(const char *plugin) {
    kf_result *files = slide();
    BLANK(kf_file, main_file);
    BLANK(kf_file, side_file);
    OK(kf_result_file(files, 0, &main_file, &result));
    OK(kf_result_file(files, 1, &side_file, &result));
    INVALID("no file 2", kf_result_file(files, 2, &side_file, &result));

    kf_context *context;
    OK(kf_context_new(&context, &result));
    OK(kf_context_add_file(context, main_file.path, main_file.bytes, main_file.bytes_len, &result));
    SAYS(KF_FAILED, "slide.bin", kf_check(context, &main_file.path, 1, NULL, &result));
    OK(kf_context_set_resolver(context, resolve, NULL, &result));
    SAYS(KF_FAILED, "the resolver failed", kf_check(context, &main_file.path, 1, NULL, &result));
    OK(kf_context_set_resolver(context, resolve, &side_file, &result));
    INVALID("cannot be opened", kf_context_load_plugin(context, "no such plug-in", &result));
    OK(kf_context_load_plugin(context, plugin, &result));
    SAYS(KF_OK, "\"name\":\"csv\"", kf_catalog(context, &result));

    kf_result *converted;
    BLANK(kf_file, csv);
    CHECK(kf_convert(context, &main_file.path, 1, "slide.csv", NULL, &converted) == KF_OK);
    OK(kf_result_file(converted, 0, &csv, &result));
    OK(kf_context_add_file(context, csv.path, csv.bytes, csv.bytes_len, &result));
    SAYS(KF_OK, "Slide", kf_diff(context, main_file.path, csv.path, NULL, &result));
    kf_result_free(converted);
    kf_context_free(context);
    kf_result_free(files);
}

static void cancel(void *context, size_t done, size_t total, const char *input) {
    CHECK(done <= total && input);
    kf_context_cancel(context);
}

static void on_disk(const char *gnome, const char *folder) {
    char output[4096];
    snprintf(output, sizeof output, "%s/gnome.glb", folder);
    kf_context *context;
    OK(kf_context_new(&context, &result));
    OK(kf_context_set_progress(context, cancel, context, &result));
    SAYS(KF_CANCELLED, "cancelled", kf_convert(context, &gnome, 1, output, NULL, &result));
    CHECK(!fopen(output, "rb"));
    kf_context_free(context);
    SAYS(KF_OK, "\"keys_out\"", kf_convert(NULL, &gnome, 1, output, "{\"clips\": [\"die\"]}", &result));
    INVALID("inputs is NULL", kf_convert(NULL, NULL, 1, output, NULL, &result));
    INVALID("output is NULL", kf_convert(NULL, &gnome, 1, NULL, NULL, &result));
    INVALID("no format called", kf_convert(NULL, &gnome, 1, output, "{\"to\": \"no such format\"}", &result));
}

int main(int argc, char **argv) {
    CHECK(argc == 4 && kf_abi_version() == KF_ABI_VERSION && strchr(kf_version(), '.'));
    scenes(argv[1]);
    in_memory(argv[2]);
    on_disk(argv[1], argv[3]);
    SAYS(KF_OK, "\"clips\":[\"Attack\"]", kf_name_match("[\"Stand\", \"Attack\"]", "{\"text\": \"Attack Left\"}", &result));
    SAYS(KF_OK, "Stand 01", kf_name_describe("idle_01", &result));
    INVALID("name is NULL", kf_name_describe(NULL, &result));
    CHECK(!*kf_result_message(NULL) && kf_result_file_count(NULL) == 0);
    kf_context_cancel(NULL);
    kf_context_free(NULL);
    kf_builder_free(NULL);
    kf_scene_free(NULL);
    return 0;
}
