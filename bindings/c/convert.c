// Converts a file, and prints the report: convert INPUT OUTPUT [SETTINGS]
#include <stdio.h>

#include <keyferry.h>

int main(int argc, char **argv) {
    if (argc < 3 || kf_abi_version() != KF_ABI_VERSION) return 2;
    const char *input = argv[1], *output = argv[2], *settings = argc > 3 ? argv[3] : NULL;

    kf_result *result;
    kf_status status = kf_convert(NULL, &input, 1, output, settings, &result);
    if (status != KF_OK) fprintf(stderr, "%s\n", kf_result_message(result));
    puts(kf_result_json(result));
    kf_result_free(result);
    return status;
}
