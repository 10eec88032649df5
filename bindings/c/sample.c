// Prints where each node is halfway through the first clip: sample INPUT
#include <stdio.h>
#include <stdlib.h>

#include <keyferry.h>

// Each call stores NULL in `result` while all goes well, and the reason once it does not.
static kf_status print_pose(const kf_scene *scene, kf_result **result) {
    kf_summary summary = {.size = sizeof summary};
    kf_clip clip = {.size = sizeof clip};
    kf_status status = kf_scene_summary(scene, &summary, result);
    if (status == KF_OK) status = kf_scene_clip(scene, 0, &clip, result);
    if (status != KF_OK) return status;

    size_t world_len = 16 * (size_t)summary.node_count;
    double *world = malloc(world_len * sizeof *world);
    status = kf_scene_sample(scene, 0, clip.duration / 2, world, world_len, NULL, 0, NULL, 0, result);
    for (int32_t i = 0; status == KF_OK && i < summary.node_count; i++) {
        kf_node node = {.size = sizeof node};
        const double *origin = &world[16 * i + 12];
        status = kf_scene_node(scene, i, &node, result);
        if (status == KF_OK) printf("%s %.4f %.4f %.4f\n", node.name, origin[0], origin[1], origin[2]);
    }
    free(world);
    return status;
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    kf_scene *scene;
    kf_result *result;
    kf_status status = kf_scene_load(NULL, argv[1], NULL, &scene, &result);
    if (status == KF_OK) {
        kf_result_free(result);
        status = print_pose(scene, &result);
    }
    if (status != KF_OK) fprintf(stderr, "%s\n", kf_result_message(result));
    kf_result_free(result);
    kf_scene_free(scene);
    return status;
}
