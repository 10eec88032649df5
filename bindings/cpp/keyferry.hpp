// Keyferry for C++11: handles that free themselves, and failures as exceptions.
// keyferry.h documents each function; `get()` gives the handle for any that has no method here.
#ifndef KEYFERRY_HPP
#define KEYFERRY_HPP

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <keyferry.h>

namespace keyferry {

// A struct of keyferry.h with its defaults and its size set.
template <class T> T blank() {
    T value = T();
    value.size = sizeof(T);
    return value;
}
template <> inline kf_node blank<kf_node>() { return KF_NODE_INIT; }
template <> inline kf_material_maps blank<kf_material_maps>() { return KF_MATERIAL_MAPS_INIT; }
template <> inline kf_material blank<kf_material>() { return KF_MATERIAL_INIT; }

// A report or an answer. Copies share it.
class Result {
public:
    Result(kf_status status, kf_result *result) : status_(status), result_(result, kf_result_free) {}
    const kf_result *get() const { return result_.get(); }
    kf_status status() const { return status_; }
    bool ok() const { return status_ == KF_OK; }
    std::string json() const { return kf_result_json(get()); }
    std::string message() const { return kf_result_message(get()); }

    // What these structs point to lasts as long as this result.
    std::vector<kf_diagnostic> diagnostics() const {
        return all<kf_diagnostic>(kf_result_diagnostic_count(get()), kf_result_diagnostic);
    }
    std::vector<kf_advice> advice(size_t diagnostic) const {
        return all<kf_advice>(diagnostics().at(diagnostic).advice_count, kf_result_advice, diagnostic);
    }
    std::vector<kf_clip_report> clips() const {
        return all<kf_clip_report>(kf_result_clip_count(get()), kf_result_clip);
    }
    std::vector<kf_budget> budgets(size_t clip) const {
        return all<kf_budget>(clips().at(clip).budget_count, kf_result_budget, clip);
    }
    // The files of an export to memory.
    std::vector<kf_file> files() const { return all<kf_file>(kf_result_file_count(get()), kf_result_file); }

private:
    template <class T, class Function, class... Indices>
    std::vector<T> all(size_t count, Function function, Indices... indices) const {
        std::vector<T> items(count, blank<T>());
        for (size_t i = 0; i < count; i++) function(get(), indices..., i, &items[i], nullptr);
        return items;
    }

    kf_status status_;
    std::shared_ptr<kf_result> result_;
};

// A call that failed, with its report.
class Error : public std::runtime_error {
public:
    explicit Error(Result result) : std::runtime_error(result.message()), result_(std::move(result)) {}
    const Result &result() const { return result_; }

private:
    Result result_;
};

// Calls any function of keyferry.h without its last argument, and throws unless it succeeds.
template <class Function, class... Arguments> Result call(Function function, Arguments... arguments) {
    kf_result *raw = nullptr;
    kf_status status = function(arguments..., &raw);
    Result result(status, raw);
    if (!result.ok()) throw Error(std::move(result));
    return result;
}

namespace detail {

// For `check` and `diff`, whose findings are an answer and no failure.
template <class Function, class... Arguments> Result judge(Function function, Arguments... arguments) {
    try {
        return call(function, arguments...);
    } catch (const Error &error) {
        if (error.result().status() != KF_FAILED) throw;
        return error.result();
    }
}

inline std::vector<const char *> texts(const std::vector<std::string> &strings) {
    std::vector<const char *> texts;
    for (const std::string &string : strings) texts.push_back(string.c_str());
    return texts;
}

template <class T, void (*Free)(T *)> class Handle {
public:
    T *get() { return pointer_.get(); }
    const T *get() const { return pointer_.get(); }

protected:
    // Calls a function whose last argument but one receives the handle.
    template <class Function, class... Arguments> Result make(Function function, Arguments... arguments) {
        T *raw = nullptr;
        Result result = call(function, arguments..., &raw);
        pointer_.reset(raw);
        return result;
    }

private:
    std::unique_ptr<T, void (*)(T *)> pointer_{nullptr, Free};
};

} // namespace detail

class Context : public detail::Handle<kf_context, kf_context_free> {
public:
    Context() { make(kf_context_new); }
    void load_plugin(const std::string &path) { call(kf_context_load_plugin, get(), path.c_str()); }
    void add_file(const std::string &path, const void *bytes, size_t length) {
        call(kf_context_add_file, get(), path.c_str(), static_cast<const uint8_t *>(bytes), length);
    }
    void set_resolver(kf_resolver resolver, void *user) { call(kf_context_set_resolver, get(), resolver, user); }
    void set_progress(kf_progress progress, void *user) { call(kf_context_set_progress, get(), progress, user); }
    void cancel() const { kf_context_cancel(get()); }
    Result catalog() const { return call(kf_catalog, get()); }

    Result convert(const std::vector<std::string> &inputs, const std::string &output,
                   const std::string &settings = "") const {
        return call(kf_convert, get(), detail::texts(inputs).data(), inputs.size(), output.c_str(), settings.c_str());
    }
    // Findings do not throw: see `ok()`.
    Result check(const std::vector<std::string> &inputs, const std::string &settings = "") const {
        return detail::judge(kf_check, get(), detail::texts(inputs).data(), inputs.size(), settings.c_str());
    }
    // A difference does not throw: see `ok()`.
    Result diff(const std::string &first, const std::string &second, const std::string &settings = "") const {
        return detail::judge(kf_diff, get(), first.c_str(), second.c_str(), settings.c_str());
    }
    Result info(const std::string &input, const std::string &settings = "") const {
        return call(kf_info, get(), input.c_str(), settings.c_str());
    }
    Result remove(const std::string &destination, const std::string &name,
                  const std::string &settings = "") const {
        return call(kf_remove, get(), destination.c_str(), name.c_str(), settings.c_str());
    }
    Result preview(const std::string &input, const std::string &output,
                   const std::string &settings = "") const {
        return call(kf_preview, get(), input.c_str(), output.c_str(), settings.c_str());
    }
};

// Time after time and node after node: 16 numbers of a world matrix, 1 or 0, and the 10 numbers of a translation, a
// quaternion and a scale in the parent's space.
struct Pose {
    std::vector<double> world;
    std::vector<uint8_t> visible;
    std::vector<double> local;
};

class Scene : public detail::Handle<kf_scene, kf_scene_free> {
public:
    Scene(const Context &context, const std::string &input, const std::string &settings = "") {
        report_ = make(kf_scene_load, context.get(), input.c_str(), settings.c_str());
    }
    explicit Scene(const kf_builder *builder) { report_ = make(kf_builder_finish, builder); }

    // That of loading or building it.
    const Result &report() const { return report_; }
    kf_summary summary() const { return query<kf_summary>(kf_scene_summary); }
    kf_node node(int32_t i) const { return query<kf_node>(kf_scene_node, i); }
    kf_mesh mesh(int32_t i) const { return query<kf_mesh>(kf_scene_mesh, i); }
    kf_geometry primitive(int32_t mesh, int32_t i) const { return query<kf_geometry>(kf_scene_primitive, mesh, i); }
    kf_material material(int32_t i) const { return query<kf_material>(kf_scene_material, i); }
    kf_material_maps material_maps(int32_t i) const { return query<kf_material_maps>(kf_scene_material_maps, i); }
    kf_image image(int32_t i) const { return query<kf_image>(kf_scene_image, i); }
    kf_skin skin(int32_t i) const { return query<kf_skin>(kf_scene_skin, i); }
    kf_clip clip(int32_t i) const { return query<kf_clip>(kf_scene_clip, i); }
    kf_track track(int32_t clip, int32_t i) const { return query<kf_track>(kf_scene_track, clip, i); }
    std::vector<kf_material_track> material_tracks(int32_t clip) const {
        int32_t count = 0;
        call(kf_scene_material_track_count, get(), clip, &count);
        std::vector<kf_material_track> tracks;
        for (int32_t i = 0; i < count; i++) tracks.push_back(query<kf_material_track>(kf_scene_material_track, clip, i));
        return tracks;
    }
    kf_segment segment(int32_t clip, int32_t i) const { return query<kf_segment>(kf_scene_segment, clip, i); }

    Pose sample(int32_t clip, double time) const { return sample_poses(clip, {time}); }
    Pose sample_poses(int32_t clip, const std::vector<double> &times) const {
        size_t count = times.size() * static_cast<size_t>(summary().node_count);
        Pose pose{std::vector<double>(16 * count), std::vector<uint8_t>(count), std::vector<double>(10 * count)};
        call(kf_scene_sample_poses, get(), clip, times.data(), times.size(), pose.local.data(), 10 * count,
             pose.world.data(), 16 * count, pose.visible.data(), count, nullptr, size_t(0));
        return pose;
    }
    // Time after time, x, y, z in the world of each vertex of a node's mesh.
    std::vector<float> sample_vertices(int32_t clip, int32_t i, const std::vector<double> &times) const {
        int32_t shown = node(i).mesh;
        size_t count = 0;
        for (int32_t part = 0; shown != KF_NONE && part < mesh(shown).primitive_count; part++) {
            count += primitive(shown, part).positions_len;
        }
        std::vector<float> positions(times.size() * count);
        call(kf_scene_sample_vertices, get(), clip, i, times.data(), times.size(), positions.data(), positions.size());
        return positions;
    }
    void set_space(kf_up up, double metres_per_unit) { call(kf_scene_set_space, get(), up, metres_per_unit); }
    void set_extras(kf_owner owner, int32_t i, const std::string &extras) {
        call(kf_scene_set_extras, get(), owner, i, extras.c_str());
    }
    // Findings do not throw: see `ok()`.
    Result check(const Context &context, const std::string &settings) const {
        return detail::judge(kf_scene_check, context.get(), get(), settings.c_str());
    }
    Result fix(const Context &context, const std::string &settings) {
        return call(kf_scene_fix, context.get(), get(), settings.c_str());
    }
    Result write(const Context &context, const std::string &output, const std::string &settings = "",
                 const char *name = nullptr) const {
        return call(kf_scene_write, context.get(), get(), name, output.c_str(), settings.c_str());
    }

private:
    template <class T, class Function, class... Indices> T query(Function function, Indices... indices) const {
        T value = blank<T>();
        call(function, get(), indices..., &value);
        return value;
    }

    Result report_{KF_OK, nullptr};
};

// What a host appends to for each wanted time, node after node. `visible` and `weights` may stay empty.
struct Samples {
    std::vector<float> world;
    std::vector<uint8_t> visible;
    std::vector<float> weights;
};

class Builder : public detail::Handle<kf_builder, kf_builder_free> {
public:
    explicit Builder(kf_up up = KF_UP_Y, double metres_per_unit = 1, const char *tolerance = nullptr) {
        make(kf_builder_new, up, metres_per_unit, tolerance);
    }
    int32_t add_image(const kf_image &image) { return add(kf_builder_add_image, &image); }
    int32_t add_material(const kf_material &material) { return add(kf_builder_add_material, &material); }
    int32_t add_material(const kf_material &material, const kf_material_maps &maps) {
        return add(kf_builder_add_material_with_maps, &material, &maps);
    }
    int32_t add_mesh(const std::string &name, const kf_geometry &geometry) {
        return add(kf_builder_add_mesh, name.c_str(), &geometry);
    }
    int32_t add_skin(const kf_skin &skin) { return add(kf_builder_add_skin, &skin); }
    int32_t add_node(const kf_node &node) { return add(kf_builder_add_node, &node); }
    void add_clip(const kf_clip &clip, const std::vector<kf_track> &tracks) {
        call(kf_builder_add_clip, get(), &clip);
        for (const kf_track &track : tracks) call(kf_builder_add_track, get(), &track);
    }
    void add_material_track(const kf_material_track &track) { call(kf_builder_add_material_track, get(), &track); }
    void set_sampling(const kf_sampling &sampling) { call(kf_builder_set_sampling, get(), &sampling); }
    // For `evaluate` to call.
    void add_shape(int32_t node, const std::string &name, const kf_geometry &geometry) {
        call(kf_builder_add_shape, get(), node, name.c_str(), &geometry);
    }

    // Calls `evaluate(double seconds, Samples &)` for every time that the clip needs. After an exception from that,
    // `remove_clip` takes the unfinished clip back.
    template <class Evaluate>
    void add_sampled_clip(const kf_clip &clip, const std::vector<int32_t> &nodes, const std::vector<double> &hints,
                          double fps, Evaluate evaluate, const std::vector<kf_track> &keyed = {}) {
        call(kf_builder_add_sampled_clip, get(), &clip, nodes.data(), nodes.size(), hints.data(), hints.size(), fps);
        for (const kf_track &track : keyed) call(kf_builder_add_track, get(), &track);
        for (;;) {
            const double *times = nullptr;
            size_t count = 0;
            call(kf_builder_times, get(), &times, &count);
            if (count == 0) return;
            Samples all;
            for (size_t i = 0; i < count; i++) evaluate(times[i], all);
            call(kf_builder_add_samples, get(), all.world.data(), all.world.size(), all.visible.data(),
                 all.visible.size(), all.weights.data(), all.weights.size());
        }
    }
    void remove_clip() { call(kf_builder_remove_clip, get()); }
    void set_timeline(const std::string &timeline) { call(kf_builder_set_timeline, get(), timeline.c_str()); }
    Scene finish() const { return Scene(get()); }

private:
    template <class Function, class... Arguments> int32_t add(Function function, Arguments... arguments) {
        int32_t index = KF_NONE;
        call(function, get(), arguments..., &index);
        return index;
    }
};

} // namespace keyferry

#endif
