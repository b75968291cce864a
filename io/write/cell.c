#include "io/write/cell.h"

#include "io/write/table.h"
#include "io/write/text.h"
#include "sketches/answer/questions.h"
#include "sketches/base/numbers.h"
#include "sketches/base/tuple.h"

#include <math.h>

/* A value from the data may take the terminal's width, but for the room of a label before it. */
enum { LABEL_ROOM = 16, NARROWEST_VALUE = 48 };

static sf_cell real_cell(sf_cell_kind kind, double real) {
    return isnan(real) ? sf_cell_null() : (sf_cell){kind, sf_real(real), NULL};
}

sf_cell sf_cell_real(double real) {
    return real_cell(SF_CELL_REAL, real);
}

sf_cell sf_cell_share(double share) {
    return real_cell(SF_CELL_SHARE, share);
}

sf_cell sf_cell_seconds(double seconds) {
    return real_cell(SF_CELL_SECONDS, seconds);
}

sf_cell sf_cell_estimate(double count) {
    if (count == 0x1p64) // What the largest counts round to as doubles.
        return sf_cell_count(UINT64_MAX);
    return count >= 0 && count < 0x1p64 ? sf_cell_count((uint64_t)round(count)) : sf_cell_real(count);
}

static void put_grouped(sf_buffer *out, sf_value count) {
    sf_digits digits = sf_number_format(count);
    size_t length = strlen(digits.text);
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            sf_put_u8(out, ',');
        sf_put_u8(out, (uint8_t)digits.text[i]);
    }
}

/* No fewer digits than stand before the point, so that everyday numbers need no exponent. */
static void put_rounded(sf_buffer *out, double real, int digits) {
    bool wide = fabs(real) >= pow(10, digits) - 0.5 && fabs(real) < 1e15;
    sf_put_format(out, wide ? "%.*f" : "%.*g", wide ? 0 : digits, real);
}

/* Three digits tell a share from 0, and as many more as tell it from 1. */
static void put_share(sf_buffer *out, double share) {
    int nines = share > 0.99 && share < 1 ? (int)-log10(1 - share) - 1 : 0;
    put_rounded(out, 100 * share, 3 + nines);
    sf_put_u8(out, '%');
}

static void put_size(sf_buffer *out, double bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < SF_COUNT_OF(units); unit++)
        bytes /= 1000;
    sf_put_format(out, "%.3g %s", bytes, units[unit]);
}

static void put_seconds(sf_buffer *out, double seconds) {
    if (seconds < 0.9995) {
        sf_put_format(out, "%.*f ms", seconds < 0.00995, 1000 * seconds);
    } else {
        put_rounded(out, seconds, 3);
        sf_put_words(out, " s");
    }
}

void sf_put_number(sf_buffer *out, sf_cell cell) {
    if (sf_cell_is_time(cell)) {
        sf_put_words(out, sf_time_format(cell.meaning->calendar, cell.value.int64).text);
        return;
    }
    const bool as_float32 = cell.value.type == SF_FLOAT64 && cell.meaning && sf_meaning_is_float32(cell.meaning);
    char *at = sf_put_space(out, sizeof(sf_digits));
    if (at)
        out->length = (size_t)((uint8_t *)sf_write_number(at, cell.value, as_float32) - out->bytes);
}

bool sf_cell_next_part(sf_cell_parts *parts, sf_cell *part) {
    const sf_text tuple = parts->tuple.value.text;
    if (parts->offset == tuple.length) {
        sf_buffer_free(&parts->scratch);
        return false;
    }
    sf_cursor rest = sf_cursor_over(tuple.bytes + parts->offset, tuple.length - parts->offset);
    parts->meaning.calendar = sf_tuple_part_kind(parts->tuple.meaning, parts->taken++).calendar;
    *part = (sf_cell){.kind = SF_CELL_VALUE, .meaning = &parts->meaning};
    if (!sf_tuple_get(&rest, &parts->scratch, &part->value))
        *part = sf_cell_null();
    parts->offset = tuple.length - sf_cursor_left(&rest);
    return true;
}

/* Quotes show where text begins and ends, when nothing else would. */
static void put_plain_value(sf_buffer *out, sf_cell cell, bool quoted, size_t widest, size_t alike) {
    if (sf_type_is_number(cell.value.type)) {
        sf_put_number(out, cell);
        return;
    }
    const sf_text text = cell.value.text;
    quoted |= !text.length || text.bytes[0] == ' ' || text.bytes[text.length - 1] == ' ';
    sf_put_words(out, quoted ? "\"" : "");
    sf_put_telling(out, text, widest, alike);
    sf_put_words(out, quoted ? "\"" : "");
}

size_t sf_cells_alike(sf_cell a, sf_cell b) {
    return a.value.type == SF_TEXT && b.value.type == SF_TEXT ? sf_common_start(a.value.text, b.value.text) : 0;
}

size_t sf_widest_value(void) {
    return sf_max(sf_terminal_width(), NARROWEST_VALUE + LABEL_ROOM) - LABEL_ROOM;
}

void sf_put_value_cell(sf_buffer *out, sf_cell cell, size_t widest, size_t alike) {
    if (cell.value.type != SF_TUPLE) {
        put_plain_value(out, cell, false, widest, alike);
        return;
    }
    sf_cell part;
    sf_put_u8(out, '(');
    for (sf_cell_parts parts = {.tuple = cell}; sf_cell_next_part(&parts, &part);) {
        sf_put_words(out, parts.taken > 1 ? ", " : "");
        if (part.kind == SF_CELL_NULL)
            sf_put_words(out, "missing");
        else
            put_plain_value(out, part, true, widest, 0);
    }
    sf_put_u8(out, ')');
}

void sf_put_cell(sf_buffer *out, sf_cell cell) {
    switch (cell.kind) {
    case SF_CELL_NULL:
        sf_put_u8(out, '-');
        break;
    case SF_CELL_BOOL:
        sf_put_words(out, cell.value.uint64 ? "yes" : "no");
        break;
    case SF_CELL_TEXT:
        sf_put_visible(out, cell.value.text, SIZE_MAX);
        break;
    case SF_CELL_VALUE:
        sf_put_value_cell(out, cell, sf_type_is_number(cell.value.type) ? 0 : sf_widest_value(), 0);
        break;
    case SF_CELL_COUNT:
        if (cell.value.type != SF_FLOAT64 ||
            (cell.value.float64 == floor(cell.value.float64) && cell.value.float64 < 1e15))
            put_grouped(out, cell.value);
        else
            put_rounded(out, cell.value.float64, 6);
        break;
    case SF_CELL_REAL:
        put_rounded(out, cell.value.float64, 6);
        break;
    case SF_CELL_SHARE:
        put_share(out, cell.value.float64);
        break;
    case SF_CELL_BYTES:
        put_size(out, (double)cell.value.uint64);
        break;
    case SF_CELL_SECONDS:
        put_seconds(out, cell.value.float64);
        break;
    }
}
