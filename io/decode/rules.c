/* Follows the CF conventions (2.5.1 and 8.1) and the netCDF user guide. Every rule is turned into a test on the
 * stored numbers, so that one pass serves them all. */
#include "io/decode/rules.h"

#include "sketches/base/array.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

const char *const sf_convention_names[SF_CONVENTION_COUNT] = {
    "_FillValue",   "missing_value", "valid_range", "valid_min",   "valid_max",
    "scale_factor", "add_offset",    "_Unsigned",   "netCDF fill",
};

void sf_conventions_free(sf_conventions *conventions) {
    for (int i = 0; i < SF_CONVENTION_COUNT; i++)
        sf_labels_free(&conventions->values[i]);
    for (int axis = 0; axis < SF_MOST_AXES; axis++) {
        free(conventions->dimensions[axis].name);
        free(conventions->dimensions[axis].coordinate);
    }
    free(conventions->units);
}

void sf_rules_free(sf_rules *rules) {
    free(rules->screen.sentinels);
    sf_labels_free(&rules->missing_texts);
    *rules = (sf_rules){0};
}

typedef struct {
    const sf_conventions *conventions;
    sf_rules *rules;
    sf_strings *applied;
    bool resigned; /* _Unsigned changed the stored type */
    sf_error *error;
} making;

/* Some writers give numbers as text. NaN is no number. */
static bool as_number(sf_value value, sf_value *number) {
    *number = value;
    return value.type == SF_TEXT ? sf_number_parse(value.text.bytes, number)
                                 : value.type != SF_FLOAT64 || !isnan(value.float64);
}

/* As its writer typed it: a float32 in its own few digits. */
static sf_time_text typed_digits(sf_value number) {
    return sf_meaning_format(&(sf_meaning){.type_name = "float32"}, number);
}

static const char *name_of(const making *make, sf_convention convention) {
    const char *own = make->conventions->names[convention];
    return own ? own : sf_convention_names[convention];
}

static sf_status note(const making *make, sf_convention convention, sf_value value) {
    return sf_strings_addf(make->applied, make->error, "%s=%s", name_of(make, convention),
                           value.type == SF_TEXT ? value.text.bytes : typed_digits(value).text);
}

static sf_status add_sentinel(sf_rules *rules, uint64_t word, sf_error *error) {
    for (size_t i = 0; i < rules->screen.sentinel_count; i++)
        if (rules->screen.sentinels[i] == word)
            return SF_OK;
    uint64_t *sentinel = SF_APPEND(rules->screen.sentinels, rules->screen.sentinel_count);
    if (!sentinel)
        return sf_out_of_memory(error);
    *sentinel = word;
    rules->screens = true;
    return SF_OK;
}

/* A float column holds the nearest number that it can; an integer column holds only exact ones. */
static sf_status drop_stored(sf_rules *rules, sf_value number, sf_error *error) {
    if (rules->screen.type == SF_FLOAT64)
        number = sf_real(sf_layout_round(&rules->layout, sf_value_to_double(number)));
    return sf_value_convert(number, rules->screen.type, &number) ? add_sentinel(rules, number.uint64, error) : SF_OK;
}

/* The stored number that unpacks to `number`. It is made whole if it is so within float32's rounding, which is how
 * precise scales and offsets mostly are. */
static double packed(const sf_rules *rules, double number) {
    double stored = (number - rules->offset) / rules->scale;
    double slack = fmin(0.5, 0x1p-22 * (fabs(number) + fabs(rules->offset)) / fabs(rules->scale));
    return rules->screen.type != SF_FLOAT64 && fabs(stored - round(stored)) <= slack ? round(stored) : stored;
}

static sf_status drop_unpacked(sf_rules *rules, sf_value number, sf_error *error) {
    if (!rules->unpacks)
        return drop_stored(rules, number, error);
    double stored = packed(rules, sf_value_to_double(number));
    return isnan(stored) ? SF_OK : drop_stored(rules, sf_real(stored), error);
}

/* Attributes have the stored type, so _Unsigned changes them as it does the data. */
static sf_value resigned(const making *make, sf_value number) {
    const sf_layout *layout = &make->rules->layout;
    uint64_t half = UINT64_C(1) << (layout->bits ? layout->bits - 1 : 0);
    if (!make->resigned || number.type == SF_FLOAT64)
        return number;
    if (layout->kind == SF_STORED_UNSIGNED)
        return number.type == SF_INT64 && number.uint64 >= -half ? sf_number(SF_UINT64, number.uint64 + 2 * half)
                                                                 : number;
    return number.uint64 - half < half ? sf_number(SF_INT64, number.uint64 - 2 * half) : number;
}

static sf_status apply_unsigned(making *make) {
    const sf_labels *said = &make->conventions->values[SF_UNSIGNED];
    sf_layout *layout = &make->rules->layout;
    if (!said->count || layout->kind > SF_STORED_UNSIGNED)
        return SF_OK;
    sf_value value = said->items->value;
    bool is_unsigned = value.type == SF_TEXT ? strcasecmp(value.text.bytes, "true") == 0 : value.uint64 != 0;
    bool is_signed = value.type == SF_TEXT && strcasecmp(value.text.bytes, "false") == 0;
    make->resigned = layout->kind == SF_STORED_SIGNED ? is_unsigned : is_signed;
    if (!make->resigned)
        return SF_OK;
    layout->kind = is_unsigned ? SF_STORED_UNSIGNED : SF_STORED_SIGNED;
    return note(make, SF_UNSIGNED, value);
}

static sf_status take_factor(const making *make, sf_convention convention, double *factor) {
    const sf_labels *said = &make->conventions->values[convention];
    sf_value number;
    if (!said->count)
        return SF_OK;
    if (said->count > 1 || !as_number(said->items->value, &number) || isinf(sf_value_to_double(number)))
        return sf_fail(make->error, "its %s is not one finite number; --raw reads the values as stored",
                       name_of(make, convention));
    if (sf_value_to_double(number) == *factor)
        return SF_OK;
    *factor = sf_value_to_double(number);
    make->rules->unpacks = true;
    return note(make, convention, number);
}

static bool fits_stored(const sf_layout *layout, double number) {
    double span = ldexp(1, layout->bits), least = layout->kind == SF_STORED_SIGNED ? -span / 2 : 0;
    return layout->kind == SF_STORED_FLOAT || (number == floor(number) && number >= least && number < least + span);
}

static sf_status apply_sentinels(const making *make, sf_convention convention) {
    const sf_labels *said = &make->conventions->values[convention];
    sf_rules *rules = make->rules;
    for (size_t i = 0; i < said->count; i++) {
        sf_value value = said->items[i].value;
        if (rules->screen.type == SF_TEXT && value.type == SF_TEXT) {
            SF_TRY(sf_labels_add(&rules->missing_texts, 0, value, make->error));
        } else if (rules->screen.type != SF_TEXT && as_number(value, &value)) {
            value = resigned(make, value);
            bool is_stored = value.type != SF_FLOAT64 || fits_stored(&rules->layout, value.float64);
            SF_TRY((is_stored ? drop_stored : drop_unpacked)(rules, value, make->error));
        } else {
            continue;
        }
        SF_TRY(note(make, convention, value));
    }
    return SF_OK;
}

static void narrow_range(sf_rules *rules, sf_value limit, bool is_upper) {
    sf_screen *screen = &rules->screen;
    if (screen->type == SF_FLOAT64)
        limit = sf_real(sf_layout_round(&rules->layout, sf_value_to_double(limit)));
    else if (limit.type == SF_FLOAT64)
        limit = sf_real(is_upper ? floor(limit.float64) : ceil(limit.float64));
    uint64_t *near = is_upper ? &screen->high : &screen->low, far = is_upper ? screen->low : screen->high;
    int inward = is_upper ? -1 : 1;
    if (sf_value_compare(limit, sf_number(screen->type, far)) * inward > 0)
        rules->all_missing = true;
    else if (sf_value_compare(limit, sf_number(screen->type, *near)) * inward > 0 &&
             sf_value_convert(limit, screen->type, &limit))
        *near = limit.uint64;
    rules->screens = rules->has_range = true;
}

/* A float limit on packed integers is in the unpacked unit. */
static void apply_limit(const making *make, sf_value limit, bool is_upper) {
    sf_rules *rules = make->rules;
    if (!rules->unpacks || limit.type != SF_FLOAT64 || rules->screen.type == SF_FLOAT64)
        narrow_range(rules, limit, is_upper);
    else if (rules->scale != 0)
        narrow_range(rules, sf_real(packed(rules, limit.float64)), is_upper != (rules->scale < 0));
}

static sf_status apply_range(const making *make) {
    const sf_labels *said = make->conventions->values, *range = &said[SF_VALID_RANGE];
    sf_value low, high;
    if (range->count == 2 && as_number(range->items[0].value, &low) && as_number(range->items[1].value, &high)) {
        low = resigned(make, low);
        high = resigned(make, high);
        if (sf_value_compare(low, high) > 0)
            return sf_fail(make->error,
                           "its valid_range, from %s down to %s, holds no value; --raw reads the values as stored",
                           typed_digits(low).text, typed_digits(high).text);
        apply_limit(make, low, false);
        apply_limit(make, high, true);
        return sf_strings_addf(make->applied, make->error, "valid_range=%s..%s", typed_digits(low).text,
                               typed_digits(high).text);
    }
    for (sf_convention end = SF_VALID_MIN; end <= SF_VALID_MAX; end++)
        if (said[end].count == 1 && as_number(said[end].items->value, &low)) {
            apply_limit(make, resigned(make, low), end == SF_VALID_MAX);
            SF_TRY(note(make, end, resigned(make, low)));
        }
    return SF_OK;
}

static void open_screen(sf_rules *rules) {
    sf_type type = rules->type = rules->screen.type = sf_layout_type(&rules->layout);
    rules->screen.low = type == SF_FLOAT64 ? sf_real(-INFINITY).uint64 : sf_key_of(type, 0);
    rules->screen.high = type == SF_FLOAT64 ? sf_real(INFINITY).uint64 : sf_key_of(type, UINT64_MAX);
}

static sf_status apply_labels(const making *make, const sf_record_field *field) {
    sf_rules *rules = make->rules;
    if (field->labels.count) {
        rules->is_enum = true;
        rules->type = SF_TEXT;
        return sf_strings_add(make->applied, "enum labels", make->error);
    }
    rules->is_categorical = true;
    rules->type = sf_layout_type(&make->conventions->categories->layout);
    rules->calendar = sf_clock_of_dtype(make->conventions->categories->unit.text).calendar;
    SF_TRY(drop_stored(rules, (sf_value){.type = SF_INT64, .int64 = -1}, make->error));
    return sf_strings_add(make->applied, "categories", make->error);
}

static sf_status apply_packing(const making *make) {
    sf_rules *rules = make->rules;
    const sf_layout *layout = &rules->layout;
    SF_TRY(take_factor(make, SF_SCALE_FACTOR, &rules->scale));
    SF_TRY(take_factor(make, SF_ADD_OFFSET, &rules->offset));
    rules->type = rules->unpacks ? SF_FLOAT64 : rules->type;
    // As in NumPy, wider numbers than a float32 can hold give float64.
    rules->unpacks_to_float32 = rules->unpacks && make->conventions->packed_from_float32 &&
                                layout->size <= (layout->kind == SF_STORED_FLOAT ? 4 : 2);
    return SF_OK;
}

static sf_status apply_clock(const making *make, const sf_record_field *field) {
    sf_rules *rules = make->rules;
    const sf_conventions *conventions = make->conventions;
    if (conventions->has_nat && rules->screen.type == SF_INT64 && rules->layout.bits == 64)
        SF_TRY(add_sentinel(rules, SF_SIGN_BIT, make->error));
    rules->clock = *field->unit.text ? sf_clock_of_dtype(field->unit.text) : conventions->clock;
    if (!(rules->calendar = rules->clock.calendar))
        return SF_OK;
    rules->type = SF_INT64;
    rules->screens |= rules->screen.type == SF_FLOAT64; // A time cannot be NaN.
    return *field->unit.text || !conventions->units ? SF_OK
                                                    : sf_strings_add(make->applied, conventions->units, make->error);
}

static sf_status apply_conventions(making *make, const sf_record_field *field) {
    sf_rules *rules = make->rules;
    SF_TRY(apply_unsigned(make));
    open_screen(rules);
    if (field->labels.count || make->conventions->categories) {
        SF_TRY(apply_labels(make, field));
    } else if (rules->type != SF_TEXT) {
        SF_TRY(apply_packing(make));
        SF_TRY(apply_clock(make, field));
    } else if (make->conventions->null_text) {
        const sf_value null = {.type = SF_TEXT, .text = sf_text_of(make->conventions->null_text)};
        SF_TRY(sf_labels_add(&rules->missing_texts, 0, null, make->error));
    }
    bool has_own_fill = make->conventions->values[SF_FILL_VALUE].count || make->resigned;
    SF_TRY(apply_sentinels(make, has_own_fill ? SF_FILL_VALUE : SF_DEFAULT_FILL));
    SF_TRY(apply_sentinels(make, SF_MISSING_VALUE));
    if (make->conventions->masked)
        SF_TRY(sf_strings_add(make->applied, "mask", make->error));
    return rules->screen.type == SF_TEXT ? SF_OK : apply_range(make);
}

static sf_status apply_typed_missing(const making *make, const char *typed) {
    sf_rules *rules = make->rules;
    sf_value value = {.type = SF_TEXT, .text = sf_text_of(typed)};
    int64_t time;
    if (rules->clock.calendar && sf_time_parse(rules->calendar, typed, &time)) {
        if (!sf_clock_count(&rules->clock, time, rules->unpacks ? SF_FLOAT64 : rules->screen.type, &value))
            return SF_OK;
    } else if (rules->type != SF_TEXT && !as_number(value, &value)) {
        return SF_OK;
    }
    if (rules->screen.type == SF_TEXT)
        SF_TRY(sf_labels_add(&rules->missing_texts, 0, value, make->error));
    else if (!rules->is_enum && !rules->is_categorical)
        SF_TRY(drop_unpacked(rules, value, make->error));
    return sf_strings_addf(make->applied, make->error, "missing=%s", typed);
}

static const char *type_name(const sf_record_field *field, const sf_rules *rules, const sf_type_label *stored) {
    if (rules->is_enum || rules->is_categorical)
        return rules->is_enum ? "enum" : "categorical";
    if (*field->unit.text || rules->calendar)
        return *field->unit.text ? field->unit.text : "time";
    if (rules->unpacks)
        return rules->unpacks_to_float32 ? "float32" : "float64";
    return field->is_boolean ? "bool" : stored->text;
}

static sf_status state_meaning(const sf_record_field *field, const sf_conventions *conventions, const sf_rules *rules,
                               sf_meaning *meaning, sf_error *error) {
    const sf_type_label stored = sf_layout_name(&rules->layout);
    const char *unit = conventions->units && !*field->unit.text ? conventions->units : field->unit.text;
    meaning->type_name = strdup(type_name(field, rules, &stored));
    meaning->unit = strdup(rules->calendar || rules->type == SF_TEXT ? "" : unit);
    meaning->calendar = rules->calendar;
    meaning->reinterpreted = conventions->reinterpreted || rules->unpacks_to_float32;
    return meaning->type_name && meaning->unit ? SF_OK : sf_out_of_memory(error);
}

sf_status sf_rules_make(const sf_record_field *field, const sf_conventions *conventions,
                        const sf_source_options *options, sf_rules *rules, sf_meaning *meaning, sf_error *error) {
    *rules = (sf_rules){.layout = field->layout, .scale = 1};
    making make = {conventions, rules, &meaning->applied, false, error};
    if (options->raw)
        open_screen(rules);
    else
        SF_TRY(apply_conventions(&make, field));
    if (*field->unit.text) // NaT
        SF_TRY(add_sentinel(rules, SF_SIGN_BIT, error));
    for (size_t i = 0; i < options->missing.count; i++)
        SF_TRY(apply_typed_missing(&make, options->missing.items[i]));
    return state_meaning(field, options->raw ? &(sf_conventions){0} : conventions, rules, meaning, error);
}

sf_status sf_rules_drop_labels(sf_rules *rules, const sf_labels *labels, const sf_strings *missing, sf_error *error) {
    for (size_t i = 0; i < missing->count; i++) {
        sf_value typed = {.type = SF_TEXT, .text = sf_text_of(missing->items[i])}, number;
        bool is_number = as_number(typed, &number);
        if (rules->is_enum && is_number && number.type != SF_FLOAT64 && !sf_labels_find(labels, number.uint64))
            SF_TRY(drop_stored(rules, number, error));
        if (rules->type != SF_TEXT && is_number)
            typed = number;
        for (size_t label = 0; label < labels->count; label++)
            if (sf_value_compare(labels->items[label].value, typed) == 0)
                SF_TRY(add_sentinel(rules, labels->items[label].code, error));
    }
    return SF_OK;
}
