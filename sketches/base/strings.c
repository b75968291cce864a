#include "sketches/base/strings.h"

#include "sketches/base/array.h"
#include "sketches/base/numbers.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void sf_strings_free(sf_strings *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (sf_strings){0};
}

static bool adopt(sf_strings *list, char *string) {
    char **slot = string ? SF_APPEND(list->items, list->count) : NULL;
    if (slot)
        *slot = string;
    else
        free(string);
    return slot != NULL;
}

sf_status sf_strings_add(sf_strings *list, const char *string, sf_error *error) {
    return adopt(list, strdup(string)) ? SF_OK : sf_out_of_memory(error);
}

sf_status sf_strings_addf(sf_strings *list, sf_error *error, const char *format, ...) {
    char *string = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return length >= 0 && adopt(list, string) ? SF_OK : sf_out_of_memory(error);
}

bool sf_strings_contain(const sf_strings *list, const char *string) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], string) == 0)
            return true;
    return false;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void sf_strings_sort(sf_strings *list) {
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_strings);
}

sf_status sf_strings_split(sf_strings *list, const char *string, sf_error *error) {
    for (const char *at = string;; at++) {
        if (at[0] == '\\' && at[1]) {
            at++;
        } else if (*at == ',' || !*at) {
            if (!adopt(list, strndup(string, (size_t)(at - string))))
                return sf_out_of_memory(error);
            if (!*at)
                return SF_OK;
            string = at + 1;
        }
    }
}

static const char special[] = ":[*=,\\";

bool sf_starts_escape(const char *at) {
    return at[0] == '\\' && at[1] && strchr(special, at[1]);
}

const char *sf_find_unescaped(const char *text, const char *marks) {
    while (*text && (sf_starts_escape(text) || !strchr(marks, *text)))
        text += 1 + sf_starts_escape(text);
    return text;
}

char *sf_escape(const char *name) {
    char *escaped = malloc(2 * strlen(name) + 1), *to = escaped;
    for (; to && *name; *to++ = *name++)
        if (strchr(special, *name))
            *to++ = '\\';
    if (to)
        *to = '\0';
    return escaped;
}

char *sf_unescape(char *string) {
    char *to = string;
    for (const char *from = string; *from; from++) {
        if (sf_starts_escape(from))
            from++;
        *to++ = *from;
    }
    *to = '\0';
    return string;
}

void sf_put_strings(sf_buffer *buffer, const sf_strings *list) {
    sf_put_varint(buffer, list->count);
    for (size_t i = 0; i < list->count; i++)
        sf_put_string(buffer, list->items[i]);
}

void sf_get_strings(sf_cursor *cursor, sf_strings *list) {
    for (size_t left = sf_get_count(cursor, 1); left && !cursor->failed; left--)
        sf_cursor_require(cursor, adopt(list, sf_get_string(cursor)));
}

/* Levenshtein distance, blind to case, over the first 255 bytes of each. */
static size_t edit_distance(const char *a, const char *b) {
    enum { LONGEST = 255 };
    size_t row[LONGEST + 1], width = strnlen(b, LONGEST);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; i < LONGEST && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < width; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = sf_min(replaced, sf_min(row[j], row[j + 1]) + 1);
        }
    }
    return row[width];
}

void sf_nearest_offer(sf_nearest *search, const char *name) {
    size_t distance = edit_distance(search->typed, name + (*name == '/' && *search->typed != '/'));
    if (!search->nearest || distance < search->distance) {
        search->nearest = name;
        search->distance = distance;
    }
}
