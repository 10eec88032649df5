// Uses each method of keyferry.hpp once: every_method GNOME.glb PLUGIN
#include <cassert>
#include <cmath>

#include <keyferry.hpp>

using namespace keyferry;

static Scene built(const Scene &gnome) {
    Builder builder(KF_UP_Y, 1, "1mm");
    builder.add_image(gnome.image(0));
    for (int32_t i = 0; i < gnome.summary().material_count; i++) builder.add_material(gnome.material(i));
    builder.add_mesh(gnome.mesh(0).name, gnome.primitive(0, 0));
    builder.add_skin(gnome.skin(0));
    for (int32_t i = 0; i < gnome.summary().node_count; i++) builder.add_node(gnome.node(i));
    builder.add_clip(gnome.clip(0), {gnome.track(0, 0)});
    assert(builder.add_material(blank<kf_material>()) == gnome.summary().material_count);
    int32_t lift = builder.add_node(blank<kf_node>());
    kf_material_track fade = blank<kf_material_track>();
    const float time = 0, red[4] = {1, 0, 0, 1};
    fade.material = builder.add_material(blank<kf_material>(), gnome.material_maps(0));
    fade.times = &time, fade.times_len = 1, fade.values = red, fade.values_len = 4;
    builder.add_material_track(fade);
    kf_sampling sampling = blank<kf_sampling>();
    sampling.frames_only = true;
    builder.set_sampling(sampling);
    builder.add_sampled_clip(gnome.clip(1), {lift}, {}, 24, [&](double seconds, Samples &samples) {
        kf_geometry shape = gnome.primitive(0, 0);
        shape.joints_len = shape.weights_len = 0;
        builder.add_shape(lift, "Lift", shape);
        const float world[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, static_cast<float>(seconds), 0, 1};
        samples.world.insert(samples.world.end(), world, world + 16);
    });
    builder.set_timeline("");
    keyferry::Builder().remove_clip();
    Scene scene = builder.finish();
    assert(std::fabs(scene.sample(1, 0.25).world[16 * static_cast<size_t>(lift) + 13] - 0.25) < 1e-6);
    assert(scene.material_tracks(0).size() == 1);
    return scene;
}

template <class Action> static kf_status failure(Action action) {
    try {
        action();
    } catch (const Error &error) {
        assert(*error.what() && !error.result().json().empty());
        return error.result().status();
    }
    return KF_OK;
}

int main(int, char **argv) {
    Context disk, memory;
    Scene scene = built(Scene(disk, argv[1]));
    scene.set_space(KF_UP_Z, 2);
    scene.set_extras(KF_OWNER_MATERIAL, 0, "{}");
    assert(scene.report().ok() && !scene.check(disk, R"({"rules": "sc2"})").ok());
    Result findings = scene.check(disk, R"({"rules": "sc2", "gap": 3, "timeline": "split"})");
    assert(findings.diagnostics()[0].severity == KF_SEVERITY_WARNING && findings.advice(0).size() == 1);
    assert(findings.clips().size() == 2 && findings.budgets(0).empty());
    assert(scene.sample_poses(0, {0, 0.5}).local.size() == 20 * static_cast<size_t>(scene.summary().node_count));
    for (int32_t i = 0; i < scene.summary().node_count; i++) {
        if (scene.node(i).mesh != 0) continue;
        assert(scene.sample_vertices(0, i, {0, 0.5}).size() == 2 * scene.primitive(0, 0).positions_len);
    }
    assert(failure([&] { scene.segment(0, 0); }) == KF_INVALID);
    assert(failure([&] { scene.check(disk, "{"); }) == KF_INVALID);

    memory.set_resolver(nullptr, nullptr);
    memory.load_plugin(argv[2]);
    assert(memory.catalog().json().find("csv-syntax") != std::string::npos);
    Result written = scene.write(memory, "a.glb");
    for (const kf_file &file : written.files()) memory.add_file(file.path, file.bytes, file.bytes_len);
    assert(memory.check({"a.glb"}).ok() && memory.diff("a.glb", "a.glb").ok() && !memory.check({"b.glb"}).ok());
    memory.set_progress([](void *user, size_t, size_t, const char *) { static_cast<Context *>(user)->cancel(); }, &memory);
    assert(failure([&] { memory.convert({"a.glb"}, "a.csv"); }) == KF_CANCELLED);
}
