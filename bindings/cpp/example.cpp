// Lists a file's clips, repairs it for StarCraft II and writes it: example INPUT OUTPUT
#include <iostream>

#include <keyferry.hpp>

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    try {
        keyferry::Context context;
        keyferry::Scene scene(context, argv[1]);
        for (int32_t i = 0; i < scene.summary().clip_count; i++) {
            std::cout << scene.clip(i).name << ": " << scene.clip(i).duration << " s\n";
        }
        scene.fix(context, R"({"rules": "sc2"})");
        scene.write(context, argv[2], R"({"tolerance": "1mm"})");
    } catch (const keyferry::Error &error) {
        std::cerr << error.what() << '\n';
        return error.result().status();
    }
}
