// An exporter for a host with +Z up that works in centimetres: build OUTPUT [SETTINGS]
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <keyferry.h>

static kf_result *result;

static void check(kf_status status) {
    if (status != KF_OK) fprintf(stderr, "%s\n", kf_result_message(result));
    kf_result_free(result);
    if (status != KF_OK) exit(status);
}

// Stands in for the host's own evaluation: a blade 2 m up that turns once in every frame.
static void evaluate(double seconds, float world[16]) {
    double angle = 24 * seconds * 6.283185307179586;
    float c = (float)cos(angle), s = (float)sin(angle);
    const float columns[16] = {c, s, 0, 0, -s, c, 0, 0, 0, 0, 1, 0, 0, 0, 200, 1};
    memcpy(world, columns, sizeof columns);
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    kf_builder *builder;
    check(kf_builder_new(KF_UP_Z, 0.01, NULL, &builder, &result));

    const float positions[] = {0, 0, 0, 100, 0, 0, 100, 20, 0};
    const uint32_t triangles[] = {0, 1, 2};
    kf_geometry geometry = {.size = sizeof geometry,
                            .positions = positions, .positions_len = 9,
                            .triangles = triangles, .triangles_len = 3};
    kf_node node = KF_NODE_INIT;
    node.name = "Blade";
    node.translation[2] = 200;
    int32_t blade;
    check(kf_builder_add_mesh(builder, "Blade", &geometry, &node.mesh, &result));
    check(kf_builder_add_node(builder, &node, &blade, &result));

    kf_clip clip = {.size = sizeof clip, .name = "Spin", .duration = 1};
    check(kf_builder_add_sampled_clip(builder, &clip, &blade, 1, NULL, 0, 24, &result));
    for (;;) {
        const double *times;
        size_t count;
        check(kf_builder_times(builder, &times, &count, &result));
        if (count == 0) break;
        float *world = malloc(16 * count * sizeof *world);
        for (size_t i = 0; world && i < count; i++) evaluate(times[i], &world[16 * i]);
        check(kf_builder_add_samples(builder, world, 16 * count, NULL, 0, NULL, 0, &result));
        free(world);
    }

    kf_scene *scene;
    check(kf_builder_finish(builder, &scene, &result));
    check(kf_scene_write(NULL, scene, "fan", argv[1], argc > 2 ? argv[2] : NULL, &result));
    kf_scene_free(scene);
    kf_builder_free(builder);
    return 0;
}
