// Converts a file and prints its report, with no JSON parser: report INPUT OUTPUT [SETTINGS]
#include <stdio.h>

#include <keyferry.h>

static void print_diagnostics(const kf_result *result) {
    for (size_t i = 0; i < kf_result_diagnostic_count(result); i++) {
        kf_diagnostic found = {.size = sizeof found};
        kf_result_diagnostic(result, i, &found, NULL);
        printf("%s %s: %s\n", found.severity == KF_SEVERITY_ERROR ? "stop" : "mind", found.code, found.message);
        if (found.file) printf("  in %s, line %zu\n", found.file, found.line);
        for (size_t way = 0; way < found.advice_count; way++) {
            kf_advice advice = {.size = sizeof advice};
            kf_result_advice(result, i, way, &advice, NULL);
            if (advice.option) printf("  %s: set %s to %s\n", advice.action, advice.option, advice.value);
        }
    }
}

static void print_clips(const kf_result *result) {
    for (size_t i = 0; i < kf_result_clip_count(result); i++) {
        kf_clip_report clip = {.size = sizeof clip};
        kf_result_clip(result, i, &clip, NULL);
        printf("clip %s: %zu keys, within %.6f m\n", clip.name, clip.keys_out, clip.max_error);
        for (size_t kind = 0; kind < clip.budget_count; kind++) {
            kf_budget budget = {.size = sizeof budget};
            kf_result_budget(result, i, kind, &budget, NULL);
            printf("  %zu of %zu %s\n", budget.used, budget.limit, budget.name);
        }
    }
}

int main(int argc, char **argv) {
    if (argc < 3) return KF_INVALID;
    const char *input = argv[1];
    kf_result *result;
    kf_status status = kf_convert(NULL, &input, 1, argv[2], argc > 3 ? argv[3] : NULL, &result);
    print_diagnostics(result);
    print_clips(result);
    kf_result_free(result);
    return status;
}
