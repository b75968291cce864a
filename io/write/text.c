#include "io/write/text.h"

#include "io/saved/files.h"
#include "sketches/base/numbers.h"

#include <locale.h>
#include <stdarg.h>
#include <wchar.h>

void sf_put_format(sf_buffer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *space = sf_put_space(out, length + 1);
    if (!space)
        return;
    va_start(arguments, format);
    vsnprintf(space, length + 1, format, arguments);
    va_end(arguments);
    out->length--;
}

void sf_put_repeated(sf_buffer *out, const char *words, size_t times) {
    while (times--)
        sf_put_words(out, words);
}

typedef struct {
    size_t length; /* in bytes */
    int width;     /* negative if it does not print */
    bool valid;
    unsigned code;
} character;

static character decode_wide(const char *bytes, size_t left) {
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(utf8);
    wchar_t code = 0;
    size_t length = mbrtowc(&code, bytes, left, &(mbstate_t){0});
    int width = wcwidth(code);
    uselocale(before);
    if (length > left || code > 0x10ffff)
        return (character){1, -1, false, (uint8_t)*bytes};
    bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return (character){length, reorders ? -1 : width, true, (unsigned)code};
}

static inline character character_at(sf_text text, size_t at) {
    uint8_t byte = (uint8_t)text.bytes[at];
    if (byte >= 0x80)
        return decode_wide(text.bytes + at, text.length - at);
    return (character){1, byte < ' ' || byte == 0x7f ? -1 : 1, true, byte};
}

typedef struct {
    char text[12];
} escape;

static escape escape_of(character unprintable) {
    static const char *const named[] = {['\t'] = "\\t", ['\n'] = "\\n", ['\r'] = "\\r"};
    escape written;
    unsigned code = unprintable.code;
    if (code < SF_COUNT_OF(named) && named[code])
        snprintf(written.text, sizeof written.text, "%s", named[code]);
    else
        snprintf(written.text, sizeof written.text,
                 unprintable.length == 1 ? "\\x%02x"
                 : code <= 0xffff        ? "\\u%04x"
                                         : "\\U%08x",
                 code);
    return written;
}

static size_t width_of(character shown) {
    return shown.width < 0 ? strlen(escape_of(shown).text) : (size_t)shown.width;
}

void sf_put_utf8(sf_buffer *out, sf_text text) {
    size_t kept = 0;
    for (size_t at = 0; at < text.length;) {
        character next = character_at(text, at);
        if (!next.valid) {
            sf_put_bytes(out, text.bytes + kept, at - kept);
            sf_put_words(out, escape_of(next).text);
            kept = at + 1;
        }
        at += next.length;
    }
    if (kept < text.length)
        sf_put_bytes(out, text.bytes + kept, text.length - kept);
}

void sf_put_c_string(sf_buffer *out, sf_text text) {
    for (const char *nul; text.length && (nul = memchr(text.bytes, 0, text.length));) {
        const size_t before = (size_t)(nul - text.bytes);
        sf_put_utf8(out, (sf_text){text.bytes, before});
        sf_put_words(out, "\\x00");
        text = (sf_text){nul + 1, text.length - before - 1};
    }
    sf_put_utf8(out, text);
}

size_t sf_text_width(sf_text text) {
    size_t width = 0;
    for (size_t at = 0; at < text.length;) {
        character next = character_at(text, at);
        width += width_of(next);
        at += next.length;
    }
    return width;
}

void sf_put_visible(sf_buffer *out, sf_text text, size_t widest) {
    size_t width = sf_text_width(text), column = 0;
    size_t cut_from = width > widest ? widest / 2 : width, cut_to = width > widest ? width - (widest - 1) / 2 : 0;
    bool cut = false;
    for (size_t at = 0; at < text.length;) {
        character next = character_at(text, at);
        size_t end = column + width_of(next);
        if (end > cut_from && column < cut_to) {
            sf_put_words(out, cut ? "" : "…");
            cut = true;
        } else if (next.width < 0) {
            sf_put_words(out, escape_of(next).text);
        } else {
            sf_put_bytes(out, text.bytes + at, next.length);
        }
        column = end;
        at += next.length;
    }
}

size_t sf_common_start(sf_text a, sf_text b) {
    size_t same = 0;
    while (same < a.length && same < b.length && a.bytes[same] == b.bytes[same])
        same++;
    return same;
}

void sf_put_telling(sf_buffer *out, sf_text text, size_t widest, size_t alike) {
    enum { TELLING = 12 };
    const size_t width = sf_text_width(text),
                 differs = alike < text.length ? sf_text_width((sf_text){text.bytes, alike}) : width;
    if (width > widest && differs + TELLING > widest / 2 && differs + widest / 2 < width) {
        size_t start = alike - sf_min(alike, widest / 6);
        while (start && (text.bytes[start] & 0xc0) == 0x80)
            start--;
        sf_put_words(out, start ? "…" : "");
        text = (sf_text){text.bytes + start, text.length - start};
        widest -= start > 0;
    }
    sf_put_visible(out, text, widest);
}

sf_status sf_buffer_print(sf_buffer *buffer, FILE *file, sf_error *error) {
    SF_TRY(sf_buffer_status(buffer, error));
    sf_text text = sf_buffer_text(buffer);
    buffer->length = 0;
    return sf_within(sf_file_put(file, text.bytes, text.length, error), error, "cannot write the result");
}
