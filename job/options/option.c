#include "job/options/option.h"

#include "sketches/base/value.h"

#include <inttypes.h>
#include <stdlib.h>

/* Cuts a suffix such as k, MB or GiB off `text`, and returns what it multiplies by. */
static double cut_multiplier(char *text) {
    static const char letters[] = "KMGT";
    char *suffix = text + strcspn(text, "kKMGTB"), *rest = suffix;
    const char *letter = *rest ? strchr(letters, *rest == 'k' ? 'K' : *rest) : NULL;
    rest += letter != NULL;
    double base = letter && *rest == 'i' ? 1024 : 1000, multiplier = 1;
    rest += base == 1024;
    if (*rest && strcmp(rest, "B") != 0)
        return 1;
    for (const char *power = letters; letter && power <= letter; power++)
        multiplier *= base;
    *suffix = '\0';
    return multiplier;
}

sf_status sf_parse_count(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *count,
                         sf_error *error) {
    char digits[64];
    bool fits = snprintf(digits, sizeof digits, "%s", text) < (int)sizeof digits;
    double multiplier = cut_multiplier(digits);
    sf_value number;
    bool parsed = fits && sf_number_parse(digits, &number);
    if (parsed && multiplier != 1)
        number = sf_real(__builtin_round(sf_value_to_double(number) * multiplier));
    if (!parsed || !sf_value_convert(number, SF_UINT64, &number) || number.uint64 < min || number.uint64 > max)
        return sf_misuse(error, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, min, max,
                         text);
    *count = number.uint64;
    return SF_OK;
}

sf_status sf_parse_real(const char *option, const char *text, double min, double max, double *real, sf_error *error) {
    sf_value number;
    if (!sf_number_parse(text, &number) || sf_value_to_double(number) < min || sf_value_to_double(number) > max)
        return sf_misuse(error, "%s takes a number from %.15g to %.15g, not '%s'", option, min, max, text);
    *real = sf_value_to_double(number);
    return SF_OK;
}

sf_status sf_set_once(const char **setting, const char *option, const char *argument, sf_error *error) {
    if (*setting)
        return sf_misuse(error, "%s can be given only once", option);
    *setting = argument;
    return SF_OK;
}

sf_status sf_parse_confidence(const char *text, double *confidence, sf_error *error) {
    return sf_parse_real("--confidence", text, 0.01, 0.999999999, confidence, error);
}

sf_status sf_parse_choice(const char *option, const char *text, const char *const *choices, int *choice,
                          sf_error *error) {
    sf_error_set(error, "%s takes", option);
    for (*choice = 0; choices[*choice]; ++*choice) {
        if (strcmp(text, choices[*choice]) == 0)
            return SF_OK;
        const char *joint = *choice == 0 ? "" : choices[*choice + 1] ? "," : " or";
        sf_error_set(error, "%s%s %s", error->message, joint, choices[*choice]);
    }
    return sf_misuse(error, "%s, not '%s'", error->message, text);
}

sf_status sf_choose_isa(sf_isa *isa, sf_error *error) {
    const char *wanted = getenv("SKETCHFOLD_ISA"), *names[SF_ISA_COUNT + 1] = {0};
    *isa = sf_isa_best();
    if (!wanted || !*wanted)
        return SF_OK;
    for (sf_isa usable = 0; usable <= *isa; usable++)
        names[usable] = sf_isa_name(usable);
    int choice;
    SF_TRY(sf_parse_choice("on this processor, SKETCHFOLD_ISA", wanted, names, &choice, error));
    *isa = (sf_isa)choice;
    return SF_OK;
}
