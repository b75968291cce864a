#include "job/expression/condition.h"

#include "job/filter/file.h"
#include "job/parallel/gather.h"
#include "sketches/base/numbers.h"
#include "sketches/base/text_key.h"
#include "sketchfold/filter.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

static const char *const symbols[] = {"=", "!=", "<", "<=", ">", ">=", "in"};

static char *trimmed_copy(const char *start, const char *end) {
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return strndup(start, (size_t)(end - start));
}

/* The first symbol that no backslash escapes, and its length; the end of the text if there is none. */
static const char *find_symbol(const char *at, sf_relation *relation, size_t *length) {
    for (*length = 0; *at; at += at[0] == '\\' && at[1] ? 2 : 1) {
        if (strncmp(at, "<>", 2) == 0) { // SQL's spelling, which would otherwise compare text with ">...".
            *relation = SF_UNEQUAL;
            *length = 2;
            break;
        }
        for (sf_relation candidate = SF_EQUAL; candidate < SF_IN_FILTER; candidate++) {
            size_t width = strlen(symbols[candidate]);
            if (width > *length && strncmp(at, symbols[candidate], width) == 0) {
                *relation = candidate;
                *length = width;
            }
        }
        if (*length) {
            *length += strncmp(at, "==", 2) == 0;
            break;
        }
    }
    return at;
}

/* The word "in" may as well be part of a column's name, so a file that exists after it decides. */
static const char *find_in(const char *text) {
    const char *symbol = find_symbol(text, &(sf_relation){0}, &(size_t){0}), *first = strstr(text, " in ");
    for (const char *at = first; at && at < symbol; at = strstr(at + 1, " in "))
        if (access(at + 3 + strspn(at + 3, " "), F_OK) == 0)
            return at;
    return *symbol ? NULL : first;
}

/* Only a condition needs < and > escaped; the other escapes belong to the selector. */
static void unescape_angles(char *column) {
    for (char *at = column; (at = strchr(at, '\\')) && at[1]; at += 1 + (*at == '\\'))
        if (at[1] == '<' || at[1] == '>')
            memmove(at, at + 1, strlen(at));
}

/* Only rank 0 need see the file, and all must read the condition alike. Counts from 1, with 0 for none. */
static size_t find_in_all(sf_team *team, const char *text) {
    const char *found = sf_team_rank(team) == 0 ? find_in(text) : NULL;
    uint64_t place = found ? (uint64_t)(found - text) + 1 : 0;
    sf_max_all(team, &place, 1);
    return place;
}

static sf_status parse(const char *text, size_t in, sf_condition *condition, sf_error *error) {
    *condition = (sf_condition){0};
    size_t length;
    const char *at = find_symbol(text, &condition->relation, &length);
    if (in) {
        at = text + in - 1;
        length = strlen(" in ");
        condition->relation = SF_IN_FILTER;
    }
    if (!length)
        return sf_misuse(error,
                         "--where takes 'COLUMN OP VALUE', with one of = != < <= > >=, or 'COLUMN in FILTER.sk', "
                         "not '%s'; quote it, so that the shell leaves < and > alone",
                         text);
    condition->column = trimmed_copy(text, at);
    condition->operand = trimmed_copy(at + length, text + strlen(text));
    if (!condition->column || !condition->operand)
        return sf_out_of_memory(error);
    unescape_angles(condition->column);
    if (!*condition->column)
        return sf_misuse(error, "--where '%s' names no column", text);
    return SF_OK;
}

sf_status sf_condition_parse_all(sf_team *team, const char *text, sf_condition *condition, sf_error *error) {
    return sf_agree_all(team, parse(text, find_in_all(team, text), condition, error), error);
}

static sf_status identify_filter(sf_condition *condition, sf_error *error) {
    if (sf_summary_false_negative_rate(condition->filter) > 0)
        return sf_fail(error, "%s is a %s filter, which would drop rows that are in the set; build another kind",
                       condition->operand, condition->filter->sketches[SF_FILTER]->algorithm->name);
    condition->false_positive_rate = sf_summary_false_positive_rate(condition->filter);
    sf_buffer bytes = {0};
    sf_status status = sf_summary_encode(condition->filter, &bytes, error);
    condition->filter_hash = XXH3_64bits(bytes.bytes, bytes.length);
    sf_buffer_free(&bytes);
    return status;
}

sf_status sf_condition_load_all(sf_team *team, sf_condition *condition, sf_error *error) {
    if (condition->relation != SF_IN_FILTER)
        return SF_OK;
    sf_result saved = {0};
    sf_status status =
        sf_filter_load_all(team, condition->operand, NULL, &saved, &condition->filter, &(sf_job){0}, error);
    sf_buffer facts = {0};
    if (status == SF_OK && sf_team_rank(team) == 0) {
        status = identify_filter(condition, error);
        sf_put_u64(&facts, condition->filter_hash);
        sf_put_f64(&facts, condition->false_positive_rate);
        sf_put_string(&facts, sf_result_meaning(&saved, 0)->unit);
    }
    sf_result_free(&saved);
    status = sf_share_all(team, status, &facts, error);
    sf_cursor in = sf_cursor_over(facts.bytes, facts.length);
    condition->filter_hash = sf_get_u64(&in);
    condition->false_positive_rate = sf_get_f64(&in);
    condition->unit = sf_get_string(&in);
    sf_buffer_free(&facts);
    return sf_agree_all(team, status == SF_OK ? sf_cursor_status(&in, error) : status, error);
}

void sf_condition_free(sf_condition *condition) {
    free(condition->column);
    free(condition->operand);
    free(condition->unit);
    sf_summary_destroy(condition->filter);
}

sf_status sf_condition_spell(const sf_condition *condition, const char *selector, sf_type type, sf_strings *list,
                             sf_error *error) {
    if (condition->filter)
        return sf_strings_addf(list, error, "%s in filter %016" PRIx64, selector, condition->filter_hash);
    const char *symbol = symbols[condition->relation];
    sf_value number, whole;
    if (!sf_type_is_number(type) || !sf_number_or_truth_parse(condition->operand, &number))
        return sf_strings_addf(list, error, "%s %s %s", selector, symbol, condition->operand);
    if (sf_value_convert(number, SF_INT64, &whole) || sf_value_convert(number, SF_UINT64, &whole))
        number = whole;
    return sf_strings_addf(list, error, "%s %s %s", selector, symbol, sf_number_format(number).text);
}

/* The first key from `low` to `high` whose value compares with `number` as at least `order`; past `high` if none. */
static sf_uint128 first_key(sf_type type, sf_uint128 low, uint64_t high, sf_value number, int order) {
    for (sf_uint128 end = (sf_uint128)high + 1; low < end;) {
        sf_uint128 middle = (low + end) / 2;
        if (sf_value_compare(sf_value_of_key(type, (uint64_t)middle), number) >= order)
            end = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Searching the column's own keys makes the comparison exact, whatever the type of the number. */
static sf_key_range keys_that_pass(sf_type type, sf_relation relation, sf_value number) {
    uint64_t least = 0, greatest = UINT64_MAX;
    if (type == SF_FLOAT64) {
        least = sf_key_of(type, (sf_value){.float64 = -INFINITY}.uint64);
        greatest = sf_key_of(type, (sf_value){.float64 = INFINITY}.uint64);
    }
    sf_uint128 equal = first_key(type, least, greatest, number, 0), above = first_key(type, least, greatest, number, 1);
    sf_uint128 start = relation == SF_BELOW || relation == SF_AT_MOST ? least : relation == SF_ABOVE ? above : equal;
    sf_uint128 end = relation == SF_ABOVE || relation == SF_AT_LEAST ? (sf_uint128)greatest + 1
                     : relation == SF_BELOW                          ? equal
                                                                     : above;
    return start < end ? (sf_key_range){(uint64_t)start, (uint64_t)(end - 1), relation == SF_UNEQUAL}
                       : (sf_key_range){0, UINT64_MAX, relation != SF_UNEQUAL};
}

sf_status sf_test_prepare(const sf_condition *condition, sf_type type, bool is_float32, sf_isa isa, sf_test *test,
                          sf_error *error) {
    *test = (sf_test){.condition = condition, .isa = isa};
    if (condition->filter) {
        sf_type held = condition->filter->type;
        if (held == type || (sf_type_is_number(held) && sf_type_is_number(type)))
            return SF_OK;
        return sf_fail(error, "%s holds %s values, but the filter %s holds %s values", condition->column,
                       sf_type_name(type), condition->operand, sf_type_name(held));
    }
    if (!sf_type_is_number(type))
        return SF_OK;
    sf_value number;
    if (!sf_number_or_truth_parse(condition->operand, &number))
        return sf_fail(error, "%s holds numbers, and --where compares it with '%s', which is not one",
                       condition->column, condition->operand);
    test->keys = keys_that_pass(type, condition->relation, is_float32 ? sf_typed_as_float32(number) : number);
    return SF_OK;
}

/* Keys decide for all texts but those that begin as a long operand does. */
static void keep_texts(const sf_test *test, const sf_text *texts, size_t count, const void *next, sf_row_set *kept) {
    // For each relation, bits 0, 1 and 2 say whether below, equal and above pass.
    static const unsigned passing[] = {2, 5, 1, 3, 4, 6};
    const sf_slice_kernels *kernels = SF_KERNELS(sf_slice_kernels, test->isa);
    const sf_relation relation = test->condition->relation;
    const sf_text operand = sf_text_of(test->condition->operand);
    const uint64_t key = sf_text_key(operand);
    const bool outside = !(passing[relation] & 2);
    const unsigned inside = outside ? ~passing[relation] : passing[relation];
    uint64_t keys[SF_BATCH_ROWS];
    kernels->text_keys(texts, count, keys);
    sf_row_set ties = operand.length >= sizeof key ? *kept : (sf_row_set){0};
    if (operand.length >= sizeof key)
        kernels->keep_in_range(SF_UINT64, keys, count, keys, (sf_key_range){key, key, false}, &ties);
    kernels->keep_in_range(SF_UINT64, keys, count, next,
                           (sf_key_range){inside & 1 ? 0 : key, inside & 4 ? UINT64_MAX : key, outside}, kept);
    uint16_t list[SF_BATCH_ROWS];
    for (size_t i = 0, tied = sf_row_set_list(&ties, list); i < tied; i++) {
        const sf_text text = texts[list[i]];
        const int order = relation <= SF_UNEQUAL ? !sf_text_equal(text, operand) : sf_text_compare(text, operand);
        const bool passes = passing[relation] >> (SF_COMPARE(order, 0) + 1) & 1;
        kept->words[list[i] / 64] ^= (uint64_t)(passes == outside) << list[i] % 64;
    }
}

sf_status sf_test_apply(const sf_test *test, const sf_vector *slice, sf_row_set *kept, sf_error *error) {
    const sf_slice_kernels *kernels = SF_KERNELS(sf_slice_kernels, test->isa);
    sf_slice_drop_missing(slice, test->isa, kept);
    if (sf_type_is_number(slice->type) && !test->condition->filter) {
        kernels->keep_in_range(slice->type, slice->values, slice->count, slice->upcoming.bytes, test->keys, kept);
        return SF_OK;
    }
    sf_slice_room room;
    sf_array all = {.type = slice->type, .count = slice->count, .values = sf_slice_readable(slice, &room)};
    if (!test->condition->filter) {
        keep_texts(test, all.values, all.count, slice->upcoming.bytes, kept);
        return SF_OK;
    }
    uint8_t passed[SF_BATCH_ROWS];
    SF_TRY(sf_summary_probe(test->condition->filter, &all, passed, error));
    kernels->keep_flagged(passed, slice->count, true, kept);
    return SF_OK;
}
