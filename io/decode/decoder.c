#include "io/decode/decoder.h"

#include "sketches/base/numbers.h"

#include <stdlib.h>

/* A block of wide texts is cut short, so that they are still in the cache when they are hashed. */
enum { CACHED_BYTES = 128 << 10 };

struct sf_decoder_room {
    uint8_t missing[SF_BATCH_ROOM];
    _Alignas(64) sf_loaded loaded;
    _Alignas(64) sf_loaded labelled; /* or times */
};

/* Most fill values of times are no times at all. A block that converts then has none, and needs no pass to find them.
 */
static bool clock_screens(const sf_decoder *decoder) {
    const sf_rules *rules = &decoder->rules;
    bool screens = rules->clock.calendar && !rules->unpacks && !rules->has_range;
    for (size_t i = 0; screens && i < rules->screen.sentinel_count; i++) {
        sf_bits time[SF_BATCH_ROOM - SF_BATCH_ROWS];
        screens =
            !sf_clock_read_fast(&rules->clock, decoder->isa, rules->screen.type, &rules->screen.sentinels[i], 1, time);
    }
    return screens;
}

sf_status sf_decoder_start(sf_decoder *decoder, sf_error *error) {
    decoder->clock_screens = clock_screens(decoder);
    decoder->room = aligned_alloc(_Alignof(struct sf_decoder_room), sizeof *decoder->room);
    if (!decoder->room)
        return sf_out_of_memory(error);
    sf_loaded_start(&decoder->room->loaded);
    sf_loaded_start(&decoder->room->labelled);
    return SF_OK;
}

void sf_decoder_free(sf_decoder *decoder) {
    if (decoder->room) {
        sf_loaded_free(&decoder->room->loaded);
        sf_loaded_free(&decoder->room->labelled);
    }
    free(decoder->room);
    sf_rules_free(&decoder->rules);
}

sf_status sf_decoder_load(sf_decoder *decoder, sf_elements elements, sf_stored_values *stored, sf_error *error) {
    const sf_rules *rules = &decoder->rules;
    bool in_place = sf_layout_in_place(&rules->layout, elements);
    if (!in_place || rules->screens || rules->unpacks || rules->clock.calendar || decoder->labels)
        elements.count = sf_min(elements.count, SF_BATCH_ROWS);
    if (!in_place && rules->layout.size > CACHED_BYTES / SF_BATCH_ROWS)
        elements.count = sf_min(elements.count, sf_divide_up(CACHED_BYTES, rules->layout.size));
    if (!in_place)
        SF_TRY(sf_layout_load(&rules->layout, decoder->isa, &elements, &decoder->room->loaded, error));
    const void *values = in_place ? (const void *)elements.bytes : decoder->room->loaded.words;
    *stored = (sf_stored_values){.values = values, .count = elements.count};
    return SF_OK;
}

static bool mark_texts(const sf_labels *sentinels, const sf_text *texts, size_t count, uint8_t *missing) {
    bool any = false;
    memset(missing, 0, count);
    for (size_t sentinel = 0; sentinel < sentinels->count; sentinel++)
        for (size_t i = 0; i < count; i++) {
            missing[i] |= sf_text_equal(texts[i], sentinels->items[sentinel].value.text);
            any |= missing[i];
        }
    return any;
}

/* NULL if no value is missing. */
static const uint8_t *find_missing(const sf_decoder *decoder, const sf_stored_values *stored) {
    const sf_rules *rules = &decoder->rules;
    uint8_t *missing = decoder->room->missing;
    bool any = false;
    if (rules->all_missing)
        return memset(missing, 1, stored->count);
    if (rules->missing_texts.count)
        any = mark_texts(&rules->missing_texts, stored->values, stored->count, missing);
    else if (rules->screens || (stored->repeats && rules->screen.type == SF_FLOAT64))
        any = SF_KERNELS(sf_screen_kernels, decoder->isa)->mark(&rules->screen, stored->values, stored->count, missing);
    for (size_t i = 0; any && stored->masked && i < stored->count; i++)
        missing[i] |= stored->masked[i];
    return any ? missing : stored->masked;
}

static void drop_marked(sf_decoder *decoder, const uint8_t *missing, sf_stored_values *stored) {
    sf_loaded *kept = &decoder->room->loaded;
    size_t count = 0;
    for (size_t i = 0; i < stored->count; i++) {
        if (decoder->rules.screen.type == SF_TEXT)
            kept->texts[count] = ((const sf_text *)stored->values)[i];
        else
            kept->words[count] = ((const sf_bits *)stored->values)[i];
        if (stored->repeats)
            stored->repeats[count] = stored->repeats[i];
        count += !missing[i];
    }
    stored->values = kept->words;
    stored->count = count;
}

static void drop_missing(sf_decoder *decoder, sf_stored_values *stored) {
    const sf_rules *rules = &decoder->rules;
    if (rules->screens && !rules->all_missing && !stored->repeats && !stored->masked) {
        uint64_t *kept = decoder->room->loaded.words;
        stored->count =
            SF_KERNELS(sf_screen_kernels, decoder->isa)->keep(&rules->screen, stored->values, stored->count, kept);
        stored->values = kept;
        return;
    }
    const uint8_t *missing = find_missing(decoder, stored);
    if (missing)
        drop_marked(decoder, missing, stored);
}

/* An enum's value without a label goes by its number. */
static sf_status stand_in_label(sf_decoder *decoder, uint64_t code, sf_value *label, sf_error *error) {
    sf_digits digits = sf_number_format(sf_number(decoder->rules.screen.type, code));
    if (!decoder->rules.is_enum)
        return sf_fail(error, "it has %zu categories but holds the code %s; --raw reads the codes",
                       decoder->labels->count, digits.text);
    sf_buffer *text = &decoder->room->labelled.text;
    if (!text->length && !sf_buffer_reserve(text, SF_BATCH_ROOM * sizeof digits)) // So that it never moves.
        return sf_out_of_memory(error);
    label->text = (sf_text){(const char *)text->bytes + text->length, strlen(digits.text)};
    sf_put_bytes(text, digits.text, label->text.length);
    return SF_OK;
}

static sf_status apply_labels(sf_decoder *decoder, sf_vector *block, sf_error *error) {
    sf_loaded *labelled = &decoder->room->labelled;
    const sf_labels labels = *decoder->labels;
    const sf_bits *codes = block->values;
    labelled->text.length = 0;
    for (size_t i = 0; i < block->count; i++) {
        const sf_label *label = sf_labels_find(&labels, codes[i]);
        sf_value stand_in = {.text = {"", 0}};
        if (!label && !(block->missing && block->missing[i]))
            SF_TRY(stand_in_label(decoder, codes[i], &stand_in, error));
        if (block->type == SF_TEXT)
            labelled->texts[i] = label ? label->value.text : stand_in.text;
        else
            labelled->words[i] = label ? label->value.uint64 : 0;
    }
    block->values = labelled->words;
    return SF_OK;
}

static uint64_t rows_of(const sf_stored_values *stored) {
    uint64_t rows = stored->repeats ? 0 : stored->count;
    for (size_t i = 0; stored->repeats && i < stored->count; i++)
        rows += stored->repeats[i];
    return rows;
}

sf_status sf_decoder_finish(sf_decoder *decoder, sf_stored_values stored, sf_vector *block, sf_error *error) {
    const sf_rules *rules = &decoder->rules;
    *block = (sf_vector){.type = rules->type, .rows = rows_of(&stored), .repeats = stored.repeats};
    sf_bits *times = decoder->room->labelled.words;
    if (decoder->clock_screens && !stored.masked &&
        sf_clock_read_fast(&rules->clock, decoder->isa, rules->screen.type, stored.values, stored.count, times)) {
        block->values = times;
        block->count = stored.count;
        return SF_OK;
    }
    if (decoder->drops) {
        drop_missing(decoder, &stored);
        block->dropped = block->rows - rows_of(&stored);
    } else {
        block->missing = find_missing(decoder, &stored);
    }
    block->values = stored.values;
    block->count = stored.count;
    if (rules->unpacks) {
        uint64_t *numbers = decoder->room->loaded.words;
        const sf_screen_kernels *kernels = SF_KERNELS(sf_screen_kernels, decoder->isa);
        if (rules->unpacks_to_float32)
            kernels->unpack_float32(rules->screen.type, stored.values, stored.count, (float)rules->scale,
                                    (float)rules->offset, numbers);
        else
            kernels->unpack(rules->screen.type, rules->layout.size <= 4, stored.values, stored.count, rules->scale,
                            rules->offset, numbers);
        block->values = numbers;
    }
    if (rules->clock.calendar) {
        SF_TRY(sf_clock_read(&rules->clock, decoder->isa, rules->unpacks ? SF_FLOAT64 : rules->screen.type,
                             block->values, block->count, block->missing, times, error));
        block->values = times;
    }
    return decoder->labels ? apply_labels(decoder, block, error) : SF_OK;
}
