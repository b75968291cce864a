#include "io/write/table.h"

#include "io/write/text.h"
#include "sketches/base/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A key needs more room than other text, to tell the rows apart. */
enum { NARROWEST_KEY = 32, NARROWEST_CUT = 17 };
/* Text is cut once the table knows its room, and until then only to bound the memory. */
enum { WIDEST_KEPT = 2000 };
enum { GAP = 2, NARROWEST_FOLD = 20, DEFAULT_WIDTH = 120, SHORTEST_BAR = 10, LONGEST_BAR = 40 };

size_t sf_terminal_width(void) {
    const char *setting = getenv("COLUMNS");
    size_t width = setting ? strtoul(setting, NULL, 10) : 0;
    struct winsize window;
    if (!width && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0)
        width = window.ws_col;
    return width ? width : DEFAULT_WIDTH;
}

void sf_table_next(sf_table *table) {
    sf_put_u8(&table->text, 0);
    table->cells++;
}

void sf_table_add(sf_table *table, sf_cell cell) {
    if (table->columns > 2 && cell.kind == SF_CELL_VALUE && !sf_type_is_number(cell.value.type)) {
        table->cuts |= 1U << table->cells % table->columns;
        sf_put_value_cell(&table->text, cell, WIDEST_KEPT, 0);
    } else {
        sf_put_cell(&table->text, cell);
    }
    sf_table_next(table);
}

void sf_table_end_row(sf_table *table) {
    while (table->cells % table->columns)
        sf_table_next(table);
}

static size_t widest_word(const char *cell) {
    size_t widest = 0;
    while (*cell) {
        size_t length = strcspn(cell, " ");
        widest = sf_max(widest, sf_text_width((sf_text){cell, length}));
        cell += length + (cell[length] == ' ');
    }
    return widest;
}

typedef struct {
    size_t width, least;
    size_t alike; /* for sf_put_telling */
} extent;

static size_t key_columns(const sf_table *table) {
    return sf_max(table->keys, 1);
}

static void measure(const sf_table *table, extent *extents) {
    const char *cell = (const char *)table->text.bytes;
    for (size_t i = 0; i < table->cells; i++, cell += strlen(cell) + 1) {
        extent *column = &extents[i % table->columns];
        size_t width = sf_text_width(sf_text_of(cell));
        bool folds = i % table->columns >= key_columns(table) && width > NARROWEST_FOLD;
        column->width = sf_max(column->width, width);
        column->least = sf_max(column->least, folds ? sf_max(widest_word(cell), NARROWEST_FOLD) : width);
    }
    for (size_t i = 0; i < table->columns; i++)
        if (table->cuts >> i & 1)
            extents[i].least = sf_min(extents[i].width, i < key_columns(table) ? NARROWEST_KEY : NARROWEST_FOLD);
    if (table->bars)
        extents[table->columns - 1] = (extent){LONGEST_BAR, SHORTEST_BAR, 0};
}

/* The widest column that can give way, or NULL. As a last resort, text from the data is cut shorter still. */
static extent *next_to_narrow(const sf_table *table, extent *extents) {
    extent *widest = NULL, *widest_text = NULL;
    for (size_t i = 0; i < table->columns; i++) {
        extent *column = &extents[i];
        if (column->width > column->least && table->bars && i + 1 == table->columns)
            return column;
        if (column->width > column->least && (!widest || column->width > widest->width))
            widest = column;
        if (table->cuts >> i & 1 && column->width > (widest_text ? widest_text->width : NARROWEST_CUT))
            widest_text = column;
    }
    return widest ? widest : widest_text;
}

static void fit(const sf_table *table, extent *extents) {
    size_t total = table->indent, room = sf_terminal_width() + GAP;
    for (size_t i = 0; i < table->columns; i++)
        total += extents[i].width ? extents[i].width + GAP : 0;
    for (extent *column; total > room && (column = next_to_narrow(table, extents)); total--)
        column->width--;
}

/* Takes as many words off `*cell` as fit. */
static sf_text take_line(const char **cell, size_t width) {
    const char *start = *cell;
    size_t length = strcspn(start, " "), used = sf_text_width((sf_text){start, length});
    while (start[length]) {
        size_t word = 1 + strcspn(start + length + 1, " ");
        used += sf_text_width((sf_text){start + length, word});
        if (used > width)
            break;
        length += word;
    }
    *cell += length + (start[length] == ' ');
    return (sf_text){start, length};
}

static void put_bar(sf_buffer *out, const char **cell, size_t spaces, size_t longest) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    size_t length = (size_t)ceil(strtod(*cell, NULL) * 8 * (double)longest);
    sf_put_repeated(out, " ", length ? spaces : 0);
    sf_put_repeated(out, "█", length / 8);
    sf_put_words(out, eighths[length % 8]);
    *cell = "";
}

/* A cut may fall short by a column, next to a wide character. */
static size_t width_since(const sf_buffer *out, size_t start) {
    return out->failed ? 0 : sf_text_width((sf_text){(const char *)out->bytes + start, out->length - start});
}

/* Returns whether any cell has more to show. */
static bool put_line(const sf_table *table, const extent *extents, const char **cells, sf_buffer *out) {
    size_t spaces = table->indent;
    bool more = false;
    for (size_t i = 0; i < table->columns; i++) {
        if (table->bars && i + 1 == table->columns)
            put_bar(out, &cells[i], spaces, extents[i].width);
        const bool cuts = table->cuts >> i & 1;
        sf_text line = take_line(&cells[i], cuts ? SIZE_MAX : extents[i].width);
        size_t slack = extents[i].width - sf_min(extents[i].width, sf_text_width(line));
        size_t before = table->right >> i & 1 ? slack : 0;
        spaces += before;
        if (line.length) {
            sf_put_repeated(out, " ", spaces);
            const size_t start = out->length;
            sf_put_telling(out, line, cuts ? extents[i].width : SIZE_MAX, extents[i].alike);
            slack = extents[i].width - sf_min(extents[i].width, width_since(out, start));
            spaces = 0;
        }
        spaces += extents[i].width ? slack - before + GAP : 0;
        more |= *cells[i] != '\0';
    }
    sf_put_u8(out, '\n');
    return more;
}

/* How many bytes all the different texts start with that are too wide, in the columns that have a bit. */
static size_t common_start(const sf_table *table, uint32_t columns, size_t width) {
    const char *cell = (const char *)table->text.bytes, *first = NULL;
    size_t alike = SIZE_MAX;
    for (size_t i = 0; i < table->cells; i++, cell += strlen(cell) + 1)
        if (columns >> i % table->columns & 1 && sf_text_width(sf_text_of(cell)) > width) {
            first = first ? first : cell;
            if (strcmp(first, cell) != 0)
                alike = sf_min(alike, sf_common_start(sf_text_of(first), sf_text_of(cell)));
        }
    return alike;
}

/* The keys, and the columns from `first` up to `end`. A later panel with only its headings is left out. */
static void put_panel(const sf_table *table, const extent *all, size_t first, size_t end, sf_buffer *out) {
    const size_t keys = key_columns(table);
    extent extents[SF_TABLE_MOST_COLUMNS] = {{0}};
    memcpy(extents, all, keys * sizeof *all);
    memcpy(extents + first, all + first, (end - first) * sizeof *all);
    fit(table, extents);
    for (size_t i = 0; i < table->columns; i++)
        if (table->cuts >> i & 1 && extents[i].width && extents[i].width < all[i].width) {
            extents[i].alike = common_start(table, 1U << i, extents[i].width);
            if (extents[i].alike == SIZE_MAX) // A minimum must still differ from the maximum beside it.
                extents[i].alike = common_start(table, table->cuts, extents[i].width);
        }
    const size_t start = out->length;
    size_t shown = 0;
    sf_put_words(out, first > keys ? "\n" : "");
    const char *cell = (const char *)table->text.bytes, *cells[SF_TABLE_MOST_COLUMNS];
    for (size_t row = 0; row < table->cells / table->columns; row++) {
        bool wanted = first == keys;
        for (size_t i = 0; i < table->columns; i++, cell += strlen(cell) + 1) {
            cells[i] = extents[i].width ? cell : "";
            wanted |= i >= keys && *cells[i];
        }
        while (wanted && put_line(table, extents, cells, out))
            ;
        shown += wanted;
    }
    if (first > keys && shown < 2)
        out->length = start;
}

/* The last break that fits. If none does, breaking would not help. */
static size_t panel_end(const sf_table *table, const extent *extents, size_t first) {
    size_t total = table->indent + extents[0].least, room = sf_terminal_width(), end = table->columns;
    for (size_t i = 1; i < key_columns(table); i++)
        total += extents[i].least + GAP;
    for (size_t i = first; i < table->columns; i++) {
        if (i > first && table->breaks >> i & 1)
            end = i;
        total += extents[i].least ? extents[i].least + GAP : 0;
        if (total > room)
            return end;
    }
    return table->columns;
}

static void put_rows(const sf_table *table, sf_buffer *out) {
    extent extents[SF_TABLE_MOST_COLUMNS] = {{0}};
    measure(table, extents);
    size_t first = key_columns(table);
    do {
        size_t end = panel_end(table, extents, first);
        put_panel(table, extents, first, end, out);
        first = end;
    } while (first < table->columns);
}

void sf_table_finish(sf_table *table, sf_buffer *out) {
    table->cells = 0; // A caller may have written whole cells into the text.
    for (size_t i = 0; i < table->text.length; i++)
        table->cells += !table->text.bytes[i];
    sf_table_end_row(table);
    if (table->text.failed)
        out->failed = true;
    else
        put_rows(table, out);
    sf_buffer_free(&table->text);
    table->cells = 0;
}
